//! Iterators over a string's characters, bytes, words and lines.

use super::utf8::{count_chars, decode, decode_back};
use super::{SplitInclusive, part};
use crate::char::ShortChars;
use crate::fmt::{self, Formatter};
use crate::intrinsics::ptr_metadata;
use crate::iter::{FusedIterator, SizeHint};
use crate::slice;

impl str {
    #[inline] pub fn chars(&self) -> Chars<'_> { Chars { rest: self } }
    #[inline]
    pub fn char_indices(&self) -> CharIndices<'_> {
        CharIndices { front_offset: 0, iter: Chars { rest: self } }
    }
    #[inline] pub fn bytes(&self) -> Bytes<'_> { Bytes(self.as_bytes().iter()) }
    #[must_use] #[inline] pub fn split_whitespace(&self) -> SplitWhitespace<'_> { SplitWhitespace { rest: self } }
    #[must_use]
    #[inline] pub fn split_ascii_whitespace(&self) -> SplitAsciiWhitespace<'_> { SplitAsciiWhitespace { rest: self } }
    pub fn lines(&self) -> Lines<'_> { Lines(self.split_inclusive('\n')) }
    #[deprecated] pub fn lines_any(&self) -> LinesAny<'_> { LinesAny(self.split_inclusive('\n')) }
    #[must_use] pub fn encode_utf16(&self) -> EncodeUtf16<'_> { EncodeUtf16 { chars: self.chars(), trailing: 0 } }
    #[must_use]
    pub fn escape_debug(&self) -> EscapeDebug<'_> {
        // A combining mark is escaped only where it has nothing to combine with.
        let mut chars = self.chars();
        let current = match chars.next() { Some(first) => ShortChars::debug(first, true), None => ShortChars::EMPTY };
        EscapeDebug { current, chars }
    }
    #[must_use]
    pub fn escape_default(&self) -> EscapeDefault<'_> {
        EscapeDefault { current: ShortChars::EMPTY, chars: self.chars() }
    }
    #[must_use]
    pub fn escape_unicode(&self) -> EscapeUnicode<'_> {
        EscapeUnicode { current: ShortChars::EMPTY, chars: self.chars() }
    }
}

#[derive(Clone)] pub struct Chars<'a> { rest: &'a str }

impl<'a> Chars<'a> { #[inline] #[must_use] pub fn as_str(&self) -> &'a str { self.rest } }

impl Iterator for Chars<'_> {
    type Item = char;
    #[inline]
    fn next(&mut self) -> Option<char> {
        let (rest, len) = (self.rest, ptr_metadata(self.rest));
        if len == 0 { return None; }
        unsafe {
            let (c, end) = decode(rest, 0);
            self.rest = &*part(rest, end, len);
            Some(c)
        }
    }
    #[inline] fn size_hint(&self) -> SizeHint { ((self.rest.len() + 3) >> 2, Some(self.rest.len())) }
    #[inline] fn count(self) -> usize { count_chars(self.rest) }
    #[inline] fn last(mut self) -> Option<char> { self.next_back() }
}
impl DoubleEndedIterator for Chars<'_> {
    fn next_back(&mut self) -> Option<char> {
        if self.rest.is_empty() { return None; }
        unsafe {
            let (c, start) = decode_back(self.rest, self.rest.len());
            self.rest = &*part(self.rest, 0, start);
            Some(c)
        }
    }
}
impl FusedIterator for Chars<'_> {}
impl fmt::Debug for Chars<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "Chars({:?})", fmt::from_fn(|f| f.debug_list().entries(self.clone()).finish()))
    }
}

#[derive(Clone, Debug)] pub struct CharIndices<'a> { front_offset: usize, iter: Chars<'a> }

impl<'a> CharIndices<'a> {
    #[inline] #[must_use] pub fn as_str(&self) -> &'a str { self.iter.rest }
    #[inline] #[must_use] pub fn offset(&self) -> usize { self.front_offset }
}

impl Iterator for CharIndices<'_> {
    type Item = (usize, char);
    #[inline]
    fn next(&mut self) -> Option<(usize, char)> {
        let (at, len) = (self.front_offset, ptr_metadata(self.iter.rest));
        let c = some!(self.iter.next());
        self.front_offset = at + len - ptr_metadata(self.iter.rest);
        Some((at, c))
    }
    #[inline] fn size_hint(&self) -> SizeHint { self.iter.size_hint() }
    fn count(self) -> usize { self.iter.count() }
    fn last(mut self) -> Option<(usize, char)> { self.next_back() }
}
impl DoubleEndedIterator for CharIndices<'_> {
    fn next_back(&mut self) -> Option<(usize, char)> {
        let c = some!(self.iter.next_back());
        Some((self.front_offset + self.iter.rest.len(), c))
    }
}
impl FusedIterator for CharIndices<'_> {}

#[derive(Clone, Debug)] pub struct Bytes<'a>(slice::Iter<'a, u8>);

impl Iterator for Bytes<'_> {
    type Item = u8;
    #[inline] fn next(&mut self) -> Option<u8> { Some(*some!(self.0.next())) }
    #[inline] fn size_hint(&self) -> SizeHint { self.0.size_hint() }
    #[inline] fn nth(&mut self, n: usize) -> Option<u8> { Some(*some!(self.0.nth(n))) }
    fn count(self) -> usize { self.0.len() }
    fn last(mut self) -> Option<u8> { self.next_back() }
}
impl DoubleEndedIterator for Bytes<'_> {
    #[inline] fn next_back(&mut self) -> Option<u8> { Some(*some!(self.0.next_back())) }
}
impl ExactSizeIterator for Bytes<'_> { #[inline] fn len(&self) -> usize { self.0.len() } }
impl FusedIterator for Bytes<'_> {}

/// Skips characters from `at` while their whitespace property equals `spaces`.
pub(super) fn skip_forward(text: &str, mut at: usize, spaces: bool) -> usize {
    while at < text.len() {
        let (c, next) = unsafe { decode(text, at) };
        if c.is_whitespace() != spaces { break; }
        at = next;
    }
    at
}

pub(super) fn skip_backward(text: &str, mut end: usize, spaces: bool) -> usize {
    while end > 0 {
        let (c, start) = unsafe { decode_back(text, end) };
        if c.is_whitespace() != spaces { break; }
        end = start;
    }
    end
}

fn skip_ascii_forward(text: &str, mut at: usize, spaces: bool) -> usize {
    while at < text.len() && text.as_bytes()[at].is_ascii_whitespace() == spaces { at += 1; }
    at
}

fn skip_ascii_backward(text: &str, mut end: usize, spaces: bool) -> usize {
    while end > 0 && text.as_bytes()[end - 1].is_ascii_whitespace() == spaces { end -= 1; }
    end
}

macro_rules! words {
    ($Name:ident $forward:ident $backward:ident) => {
        #[derive(Clone, Debug)] pub struct $Name<'a> { rest: &'a str }
        impl<'a> Iterator for $Name<'a> {
            type Item = &'a str;
            fn next(&mut self) -> Option<&'a str> {
                let text = self.rest;
                let start = $forward(text, 0, true);
                let end = $forward(text, start, false);
                self.rest = unsafe { text.slice_unchecked(end, text.len()) };
                if start == end { None } else { Some(unsafe { text.slice_unchecked(start, end) }) }
            }
            fn last(mut self) -> Option<&'a str> { self.next_back() }
        }
        impl<'a> DoubleEndedIterator for $Name<'a> {
            fn next_back(&mut self) -> Option<&'a str> {
                let text = self.rest;
                let end = $backward(text, text.len(), true);
                let start = $backward(text, end, false);
                self.rest = unsafe { text.slice_unchecked(0, start) };
                if start == end { None } else { Some(unsafe { text.slice_unchecked(start, end) }) }
            }
        }
        impl FusedIterator for $Name<'_> {}
    };
}
words!(SplitWhitespace skip_forward skip_backward);
words!(SplitAsciiWhitespace skip_ascii_forward skip_ascii_backward);

fn without_line_ending(line: &str) -> &str {
    let ending = match line.as_bytes() { [.., b'\r', b'\n'] => 2, [.., b'\n'] => 1, _ => 0 };
    unsafe { line.slice_unchecked(0, line.len() - ending) }
}

macro_rules! lines {
    ($($Name:ident)*) => {$(
        #[derive(Clone, Debug)] pub struct $Name<'a>(SplitInclusive<'a, char>);
        impl<'a> Iterator for $Name<'a> {
            type Item = &'a str;
            fn next(&mut self) -> Option<&'a str> { Some(without_line_ending(some!(self.0.next()))) }
            fn last(mut self) -> Option<&'a str> { self.next_back() }
        }
        impl<'a> DoubleEndedIterator for $Name<'a> {
            fn next_back(&mut self) -> Option<&'a str> { Some(without_line_ending(some!(self.0.next_back()))) }
        }
        impl FusedIterator for $Name<'_> {}
    )*};
}
lines!(Lines LinesAny);

#[derive(Clone, Debug)] pub struct EncodeUtf16<'a> { chars: Chars<'a>, trailing: u16 }

impl Iterator for EncodeUtf16<'_> {
    type Item = u16;
    fn next(&mut self) -> Option<u16> {
        if self.trailing != 0 { return Some(crate::mem::replace(&mut self.trailing, 0)); }
        let mut units = [0; 2];
        some!(self.chars.next()).encode_utf16(&mut units);
        self.trailing = units[1];
        Some(units[0])
    }
    fn size_hint(&self) -> SizeHint {
        let (len, pending_count) = (self.chars.rest.len(), (self.trailing != 0) as usize);
        (len.div_ceil(3) + pending_count, Some(len + pending_count))
    }
}
impl FusedIterator for EncodeUtf16<'_> {}

macro_rules! escapes {
    ($($Name:ident $c:ident => $escape:expr;)*) => {$(
        #[derive(Clone, Debug)] pub struct $Name<'a> { current: ShortChars, chars: Chars<'a> }
        impl Iterator for $Name<'_> {
            type Item = char;
            fn next(&mut self) -> Option<char> {
                if let Some(c) = self.current.pop_front() { return Some(c); }
                let $c = some!(self.chars.next());
                self.current = $escape;
                self.current.pop_front()
            }
        }
        impl FusedIterator for $Name<'_> {}
        impl fmt::Display for $Name<'_> {
            fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
                for c in self.clone() { ok!(fmt::Write::write_char(f, c)); }
                Ok(())
            }
        }
    )*};
}
escapes! {
    EscapeDebug c => ShortChars::debug(c, false);
    EscapeDefault c => ShortChars::ascii(c);
    EscapeUnicode c => ShortChars::unicode(c);
}
