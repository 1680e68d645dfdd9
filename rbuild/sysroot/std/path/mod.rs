//! `Path` and `PathBuf`.
mod components;
mod traits;

pub use components::{Ancestors, Component, Components, Iter, Prefix, PrefixComponent};

use crate::common::*;
use crate::ffi::{OsStr, OsString};
use crate::{fs, io};
use core::intrinsics::transmute;

pub const MAIN_SEPARATOR: char = '/';
pub const MAIN_SEPARATOR_STR: &str = "/";

#[must_use] pub fn is_separator(c: char) -> bool { c == '/' }

pub fn absolute<P: AsRef<Path>>(path: P) -> io::Result<PathBuf> { path.as_ref().to_absolute() }

#[repr(transparent)]
pub struct Path { inner: OsStr }

#[derive(Clone, Default)]
pub struct PathBuf { inner: OsString }

impl Path {
    #[inline]
    pub fn new<S: AsRef<OsStr> + ?Sized>(text: &S) -> &Path { unsafe { transmute::<&OsStr, &Path>(text.as_ref()) } }
    #[inline]
    pub(crate) fn of(bytes: &[u8]) -> &Path { unsafe { transmute(bytes) } }
    #[inline]
    pub(crate) fn bytes(&self) -> &[u8] { &self.inner.bytes }
    #[inline]
    #[must_use] pub fn as_os_str(&self) -> &OsStr { &self.inner }
    #[must_use] pub fn as_mut_os_str(&mut self) -> &mut OsStr { &mut self.inner }
    #[must_use] pub fn to_str(&self) -> Option<&str> { self.inner.to_str() }
    #[must_use] pub fn to_string_lossy(&self) -> Cow<'_, str> { self.inner.to_string_lossy() }
    #[must_use] pub fn to_path_buf(&self) -> PathBuf { PathBuf { inner: self.inner.to_os_string() } }
    #[must_use] pub fn into_path_buf(self: Box<Path>) -> PathBuf {
        PathBuf { inner: unsafe { transmute::<_, Box<OsStr>>(self) }.into_os_string() }
    }
    #[must_use] pub fn display(&self) -> Display<'_> { Display(self) }

    #[must_use] pub fn has_root(&self) -> bool { matches!(self.bytes(), [b'/', ..]) }
    #[must_use] pub fn is_absolute(&self) -> bool { self.has_root() }
    #[must_use] pub fn is_relative(&self) -> bool { !self.has_root() }
    pub fn components(&self) -> Components<'_> { Components { rest: self.bytes(), at_start: true } }
    pub fn iter(&self) -> Iter<'_> { Iter(self.components()) }
    pub fn ancestors(&self) -> Ancestors<'_> { Ancestors { next: Some(self) } }
    #[must_use] pub fn parent(&self) -> Option<&Path> {
        let mut components = self.components();
        match components.next_back()? { Component::RootDir => None, _ => Some(components.as_path()) }
    }
    #[must_use] pub fn file_name(&self) -> Option<&OsStr> {
        match self.components().next_back()? { Component::Normal(name) => Some(name), _ => None }
    }
    /// The file name before and after its last dot. A leading dot does not count.
    fn split_name(&self) -> Option<(&OsStr, Option<&OsStr>)> {
        let name = &self.file_name()?.bytes;
        let mut dot = name.len() - 1;
        while dot > 0 && name[dot] != b'.' { dot -= 1; }
        Some(
            if dot == 0 {
                (OsStr::of(name), None)
            } else {
                (OsStr::of(&name[..dot]), Some(OsStr::of(&name[dot + 1..])))
            }
        )
    }
    #[must_use] pub fn file_stem(&self) -> Option<&OsStr> { Some(self.split_name()?.0) }
    #[must_use] pub fn extension(&self) -> Option<&OsStr> { self.split_name()?.1 }
    #[must_use] pub fn file_prefix(&self) -> Option<&OsStr> {
        let name = &self.file_name()?.bytes;
        Some(OsStr::of(&name[..name[1..].iter().position(|&byte| byte == b'.').map_or(name.len(), |dot| dot + 1)]))
    }

    fn after(&self, base: &Path) -> Option<&Path> {
        let mut rest = self.components();
        for expected in base.components() { if rest.next()?.compare(expected).is_ne() { return None; } }
        Some(rest.as_path())
    }
    pub fn strip_prefix<P: AsRef<Path>>(&self, base: P) -> Result<&Path, StripPrefixError> {
        self.after(base.as_ref()).ok_or(StripPrefixError(()))
    }
    #[must_use] pub fn starts_with<P: AsRef<Path>>(&self, base: P) -> bool { self.after(base.as_ref()).is_some() }
    #[must_use] pub fn ends_with<P: AsRef<Path>>(&self, child: P) -> bool { self.has_suffix(child.as_ref()) }
    fn has_suffix(&self, child: &Path) -> bool {
        let mut rest = self.components();
        child.components().rev().all(|expected| rest.next_back().is_some_and(|actual| actual.compare(expected).is_eq()))
    }

    fn clone_and_modify(&self, edit: impl FnOnce(&mut PathBuf)) -> PathBuf {
        let mut path = self.to_path_buf();
        edit(&mut path);
        path
    }
    #[must_use] pub fn join<P: AsRef<Path>>(&self, path: P) -> PathBuf {
        let mut joined = self.to_path_buf();
        joined.append(path.as_ref());
        joined
    }
    #[must_use] pub fn with_file_name<S: AsRef<OsStr>>(&self, name: S) -> PathBuf {
        self.clone_and_modify(|path| path.set_file_name(name))
    }
    pub fn with_extension<S: AsRef<OsStr>>(&self, extension: S) -> PathBuf {
        self.clone_and_modify(|path| { path.set_extension(extension); })
    }
    pub fn with_added_extension<S: AsRef<OsStr>>(&self, extension: S) -> PathBuf {
        self.clone_and_modify(|path| { path.add_extension(extension); })
    }
    fn to_absolute(&self) -> io::Result<PathBuf> {
        // In POSIX, exactly two leading separators have an implementation-defined meaning.
        let mut result = match self.bytes() {
            [] => return Err(io::Error::invalid_input(&"cannot make an empty path absolute")),
            [b'/', b'/', rest @ ..] if !rest.starts_with(b"/") => PathBuf::from("//"),
            [b'/', ..] => PathBuf::from("/"),
            _ => crate::env::current_dir()?,
        };
        result.extend(
            self.components().filter(|component| !matches!(component, Component::RootDir | Component::CurDir))
        );
        if self.bytes().ends_with(b"/") { result.push(""); }
        Ok(result)
    }

    pub fn metadata(&self) -> io::Result<fs::Metadata> { fs::metadata(self) }
    pub fn symlink_metadata(&self) -> io::Result<fs::Metadata> { fs::symlink_metadata(self) }
    pub fn canonicalize(&self) -> io::Result<PathBuf> { fs::canonicalize(self) }
    pub fn read_link(&self) -> io::Result<PathBuf> { fs::read_link(self) }
    pub fn read_dir(&self) -> io::Result<fs::ReadDir> { fs::read_dir(self) }
    #[must_use] pub fn exists(&self) -> bool { self.metadata().is_ok() }
    pub fn try_exists(&self) -> io::Result<bool> { fs::exists(self) }
    #[must_use] pub fn is_file(&self) -> bool { matches!(self.metadata(), Ok(metadata) if metadata.is_file()) }
    #[must_use] pub fn is_dir(&self) -> bool { matches!(self.metadata(), Ok(metadata) if metadata.is_dir()) }
    #[must_use]
    pub fn is_symlink(&self) -> bool { matches!(self.symlink_metadata(), Ok(metadata) if metadata.is_symlink()) }

    /// The path with a NUL after it, for the C library.
    pub(crate) fn to_nul_terminated(&self) -> io::Result<Vec<u8>> {
        let bytes = self.bytes();
        if unsafe { crate::sys::c::memchr(bytes.as_ptr(), 0, bytes.len()) } as usize != 0 {
            return Err(io::Error::invalid_input(&"file name contained an unexpected NUL byte"));
        }
        let mut to_nul_terminated = Vec::with_capacity(bytes.len() + 1);
        to_nul_terminated.extend_from_slice(bytes);
        to_nul_terminated.push(0);
        Ok(to_nul_terminated)
    }
}

impl PathBuf {
    pub const fn new() -> PathBuf { PathBuf { inner: OsString::new() } }
    #[must_use]
    pub fn with_capacity(capacity: usize) -> PathBuf { PathBuf { inner: OsString::with_capacity(capacity) } }
    #[inline]
    #[must_use] pub fn as_path(&self) -> &Path { Path::of(&self.inner.bytes) }
    #[must_use] pub fn as_mut_os_string(&mut self) -> &mut OsString { &mut self.inner }
    #[must_use] pub fn into_os_string(self) -> OsString { self.inner }
    #[must_use] pub fn into_boxed_path(self) -> Box<Path> { unsafe { transmute(self.inner.into_boxed_os_str()) } }
    pub fn leak<'a>(self) -> &'a mut Path { unsafe { transmute(self.inner.leak()) } }
    #[must_use] pub fn capacity(&self) -> usize { self.inner.capacity() }
    alloc_crate::__forward_capacity!(inner);

    #[inline]
    pub fn push<P: AsRef<Path>>(&mut self, path: P) { self.append(path.as_ref()) }
    fn append(&mut self, path: &Path) {
        let bytes = &mut self.inner.bytes;
        if path.has_root() { bytes.clear() } else if !matches!(bytes.as_slice(), [] | [.., b'/']) { bytes.push(b'/') }
        bytes.extend_from_slice(path.bytes());
    }
    pub fn pop(&mut self) -> bool {
        let Some(parent) = self.parent() else { return false };
        let len = parent.bytes().len();
        self.inner.bytes.truncate(len);
        true
    }
    pub fn set_file_name<S: AsRef<OsStr>>(&mut self, name: S) {
        if self.file_name().is_some() { self.pop(); }
        self.append(Path::of(&name.as_ref().bytes));
    }
    pub fn set_extension<S: AsRef<OsStr>>(&mut self, extension: S) -> bool {
        self.extend_name(Path::file_stem, extension.as_ref())
    }
    pub fn add_extension<S: AsRef<OsStr>>(&mut self, extension: S) -> bool {
        self.extend_name(Path::file_name, extension.as_ref())
    }
    fn extend_name(&mut self, kept: fn(&Path) -> Option<&OsStr>, extension: &OsStr) -> bool {
        assert!(!extension.bytes.contains(&b'/'), "extension cannot contain path separators: {extension:?}");
        let Some(kept) = kept(self) else { return false };
        let end = kept.bytes.as_ptr() as usize + kept.len() - self.bytes().as_ptr() as usize;
        self.inner.bytes.truncate(end);
        if !extension.is_empty() {
            self.inner.bytes.push(b'.');
            self.inner.push(extension);
        }
        true
    }
}

pub struct Display<'a>(&'a Path);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StripPrefixError(());

impl core::error::Error for StripPrefixError {}
__impl_fmt! {
    [] Display for Display<'_>, |this, f| f.pad(&this.0.to_string_lossy());
    [] Debug for Display<'_>, |this, f| Debug::fmt(this.0, f);
    [] Display for StripPrefixError, |_, f| f.pad("prefix not found");
}
