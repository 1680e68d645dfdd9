//! Parsing a path into components.
use super::Path;
use crate::common::*;
use crate::ffi::OsStr;
use core::cmp::Ordering;
use core::iter::FusedIterator;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Prefix<'a> {
    Verbatim(&'a OsStr),
    VerbatimUNC(&'a OsStr, &'a OsStr),
    VerbatimDisk(u8),
    DeviceNS(&'a OsStr),
    UNC(&'a OsStr, &'a OsStr),
    Disk(u8),
}

impl Prefix<'_> {
    #[must_use] pub fn is_verbatim(&self) -> bool {
        matches!(self, Prefix::Verbatim(_) | Prefix::VerbatimUNC(..) | Prefix::VerbatimDisk(_))
    }
}

/// Only Windows paths have one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PrefixComponent<'a> { raw: &'a OsStr, parsed: Prefix<'a> }

impl<'a> PrefixComponent<'a> {
    #[must_use] pub fn kind(&self) -> Prefix<'a> { self.parsed }
    #[must_use] pub fn as_os_str(&self) -> &'a OsStr { self.raw }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Component<'a> { Prefix(PrefixComponent<'a>), RootDir, CurDir, ParentDir, Normal(&'a OsStr) }

impl<'a> Component<'a> {
    #[must_use] pub fn as_os_str(self) -> &'a OsStr {
        match self {
            Component::Prefix(prefix) => prefix.raw,
            Component::RootDir => OsStr::of(b"/"),
            Component::CurDir => OsStr::of(b"."),
            Component::ParentDir => OsStr::of(b".."),
            Component::Normal(name) => name,
        }
    }
    /// The component for the text between two separators, if it denotes one.
    fn parse(text: &'a [u8]) -> Option<Component<'a>> {
        match text {
            [] | [b'.'] => None,
            [b'.', b'.'] => Some(Component::ParentDir),
            _ => Some(Component::Normal(OsStr::of(text))),
        }
    }
    pub(super) fn compare(self, other: Component<'_>) -> Ordering {
        let rank = |component| match component {
            Component::Prefix(_) => 0u8,
            Component::RootDir => 1,
            Component::CurDir => 2,
            Component::ParentDir => 3,
            Component::Normal(_) => 4,
        };
        rank(self).cmp(&rank(other)).then(self.as_os_str().cmp(other.as_os_str()))
    }
}

#[derive(Clone)]
pub struct Components<'a> { pub(super) rest: &'a [u8], pub(super) at_start: bool }

impl<'a> Components<'a> {
    /// The root or the `.` that the path begins with, which is one byte long.
    fn leading_component(&self) -> Option<Component<'a>> {
        match self.rest {
            [b'/', ..] if self.at_start => Some(Component::RootDir),
            [b'.'] | [b'.', b'/', ..] if self.at_start => Some(Component::CurDir),
            _ => None,
        }
    }
    /// The first segment, and the bytes after its separator.
    fn split_first(&self) -> (Option<Component<'a>>, &'a [u8]) {
        let mut end = 0;
        while end < self.rest.len() && self.rest[end] != b'/' { end += 1; }
        (Component::parse(&self.rest[..end]), &self.rest[self.rest.len().min(end + 1)..])
    }
    /// The last segment, and the bytes before its separator.
    fn split_last(&self) -> (Option<Component<'a>>, &'a [u8]) {
        let (body, mut start) = (self.leading_component().is_some() as usize, self.rest.len());
        if start == body { return (self.leading_component(), &self.rest[..0]); }
        while start > body && self.rest[start - 1] != b'/' { start -= 1; }
        (Component::parse(&self.rest[start..]), &self.rest[..if start > body { start - 1 } else { start }])
    }
    #[must_use] pub fn as_path(&self) -> &'a Path {
        let mut trimmed = self.clone();
        while !self.at_start && !trimmed.rest.is_empty() && let (None, rest) = trimmed.split_first() {
            trimmed.rest = rest;
        }
        while !trimmed.rest.is_empty() && let (None, rest) = trimmed.split_last() { trimmed.rest = rest; }
        Path::of(trimmed.rest)
    }
    pub(super) fn compare(mut self, mut other: Components<'_>) -> Ordering {
        loop {
            match (self.next(), other.next()) {
                (Some(a), Some(b)) => match a.compare(b) { Ordering::Equal => {} order => return order },
                (a, b) => return a.is_some().cmp(&b.is_some()),
            }
        }
    }
}

impl<'a> Iterator for Components<'a> {
    type Item = Component<'a>;
    fn next(&mut self) -> Option<Component<'a>> {
        let mut next_component = self.leading_component();
        self.at_start = false;
        if next_component.is_some() { self.rest = &self.rest[1..]; }
        while next_component.is_none() && !self.rest.is_empty() { (next_component, self.rest) = self.split_first(); }
        next_component
    }
}
impl<'a> DoubleEndedIterator for Components<'a> {
    fn next_back(&mut self) -> Option<Component<'a>> {
        let mut next_component = None;
        while next_component.is_none() && !self.rest.is_empty() { (next_component, self.rest) = self.split_last(); }
        next_component
    }
}
impl FusedIterator for Components<'_> {}
impl PartialEq for Components<'_> { fn eq(&self, other: &Self) -> bool { Ord::cmp(self, other).is_eq() } }
impl Eq for Components<'_> {}
impl PartialOrd for Components<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> { Some(Ord::cmp(self, other)) }
}
impl Ord for Components<'_> { fn cmp(&self, other: &Self) -> Ordering { self.clone().compare(other.clone()) } }

#[derive(Clone)]
pub struct Iter<'a>(pub(super) Components<'a>);

impl<'a> Iter<'a> {
    #[must_use] pub fn as_path(&self) -> &'a Path { self.0.as_path() }
}
impl<'a> Iterator for Iter<'a> {
    type Item = &'a OsStr;
    fn next(&mut self) -> Option<&'a OsStr> { self.0.next().map(Component::as_os_str) }
}
impl<'a> DoubleEndedIterator for Iter<'a> {
    fn next_back(&mut self) -> Option<&'a OsStr> { self.0.next_back().map(Component::as_os_str) }
}
impl FusedIterator for Iter<'_> {}

#[derive(Clone, Copy, Debug)]
pub struct Ancestors<'a> { pub(super) next: Option<&'a Path> }

impl<'a> Iterator for Ancestors<'a> {
    type Item = &'a Path;
    fn next(&mut self) -> Option<&'a Path> {
        let path = self.next?;
        self.next = path.parent();
        Some(path)
    }
}
impl FusedIterator for Ancestors<'_> {}

__impl_fmt! {
    [] Debug for Components<'_>, |this, f| f.debug_tuple("Components").field(&Vec::from_iter(this.clone())).finish();
    [] Debug for Iter<'_>, |this, f| f.debug_tuple("Iter").field(&Vec::from_iter(this.clone())).finish();
}
