//! `String`: growable UTF-8 text.
mod traits;

use crate::borrow::Cow;
use crate::boxed::Box;
use crate::raw::RawVec;
use crate::vec::Vec;
use core::error::Error;
use core::fmt::Display;
use core::intrinsics::{copy, offset, ptr_from_parts, ptr_metadata, transmute_unchecked};
use core::iter::FusedIterator;
use core::ops::{Range, RangeBounds};
use core::str::{Chars, Utf8Error};

pub type ParseError = core::convert::Infallible;

#[repr(transparent)]
pub struct String { vec: Vec<u8> }

impl String {
    #[inline]
    #[must_use]
    pub const fn new() -> String { String { vec: Vec::new() } }
    #[inline]
    #[must_use]
    pub fn with_capacity(capacity: usize) -> String { String { vec: Vec::with_capacity(capacity) } }
    pub fn from_utf8(vec: Vec<u8>) -> Result<String, FromUtf8Error> {
        match core::str::from_utf8(&vec) {
            Ok(_) => Ok(String { vec }),
            Err(error) => Err(FromUtf8Error { bytes: vec, error }),
        }
    }
    #[must_use]
    pub fn from_utf8_lossy(bytes: &[u8]) -> Cow<'_, str> {
        if let Ok(text) = core::str::from_utf8(bytes) { return Cow::Borrowed(text); }
        let mut text = String::with_capacity(bytes.len());
        for chunk in bytes.utf8_chunks() {
            text.push_str(chunk.valid());
            if !chunk.invalid().is_empty() { text.push_str("\u{FFFD}"); }
        }
        Cow::Owned(text)
    }
    pub fn from_utf16(units: &[u16]) -> Result<String, FromUtf16Error> {
        let mut text = String::with_capacity(units.len());
        for decoded in char::decode_utf16(units.iter().copied()) {
            match decoded { Ok(c) => text.push(c), Err(_) => return Err(FromUtf16Error(())) }
        }
        Ok(text)
    }
    #[must_use]
    pub fn from_utf16_lossy(units: &[u16]) -> String {
        let mut text = String::with_capacity(units.len());
        for decoded in char::decode_utf16(units.iter().copied()) { text.push(decoded.unwrap_or('\u{FFFD}')); }
        text
    }
    #[inline]
    #[must_use]
    pub unsafe fn from_utf8_unchecked(bytes: Vec<u8>) -> String { String { vec: bytes } }
    pub unsafe fn from_raw_parts(buf: *mut u8, length: usize, capacity: usize) -> String {
        String { vec: unsafe { Vec::from_raw_parts(buf, length, capacity) } }
    }
    #[must_use] pub fn into_raw_parts(self) -> (*mut u8, usize, usize) { self.vec.into_raw_parts() }
    #[inline]
    #[must_use]
    pub const fn into_bytes(self) -> Vec<u8> { unsafe { transmute_unchecked(self) } }
    #[must_use] pub fn into_boxed_str(self) -> Box<str> { unsafe { transmute_unchecked(self.vec.into_boxed_slice()) } }
    pub fn leak<'a>(self) -> &'a mut str { unsafe { transmute_unchecked(self.vec.leak()) } }

    #[inline]
    #[must_use]
    pub const fn as_str(&self) -> &str { unsafe { &*ptr_from_parts::<str>(self.vec.ptr.0 as *const (), self.vec.len) } }
    #[inline]
    #[must_use]
    pub const fn as_mut_str(&mut self) -> &mut str {
        unsafe { &mut *ptr_from_parts::<str>(self.vec.ptr.0 as *const (), self.vec.len) }
    }
    #[inline]
    #[must_use]
    pub const fn as_bytes(&self) -> &[u8] { unsafe { &*raw_slice!(u8, self.vec.ptr.0, self.vec.len) } }
    #[inline]
    pub const unsafe fn as_mut_vec(&mut self) -> &mut Vec<u8> { &mut self.vec }
    #[inline]
    #[must_use]
    pub const fn len(&self) -> usize { self.vec.len }
    #[inline]
    #[must_use]
    pub const fn is_empty(&self) -> bool { self.vec.len == 0 }
    #[inline]
    #[must_use]
    pub const fn capacity(&self) -> usize { self.vec.cap }
    __forward_capacity!(vec);

    pub fn push_str(&mut self, text: &str) {
        let (from, len) = (text as *const str as *const u8, ptr_metadata(text as *const str));
        unsafe { (*(self as *mut String as *mut RawVec)).append(from, len, 1, 1) }
    }
    pub fn push(&mut self, c: char) {
        if (c as u32) < 0x80 { self.vec.push(c as u8) } else { self.push_str(c.encode_utf8(&mut [0; 4])) }
    }
    pub fn extend_from_within<R: RangeBounds<usize>>(&mut self, source: R) {
        let range = self.check_boundaries(core::slice::__range(source, self.len()));
        self.vec.extend_from_within(range);
    }
    #[track_caller]
    pub fn truncate(&mut self, new_len: usize) {
        if new_len > self.vec.len { return; }
        assert!(self.is_char_boundary(new_len));
        self.vec.len = new_len;
    }
    pub fn pop(&mut self) -> Option<char> {
        let c = self.chars().next_back()?;
        self.vec.len -= c.len_utf8();
        Some(c)
    }
    #[track_caller]
    pub fn remove(&mut self, idx: usize) -> char {
        let Some(c) = self[idx..].chars().next() else { panic!("cannot remove a char from the end of a string") };
        self.splice(idx, idx + c.len_utf8(), "");
        c
    }
    #[inline]
    pub fn retain<F: FnMut(char) -> bool>(&mut self, mut keep: F) { self.retain_erased(&mut keep) }
    fn retain_erased(&mut self, keep: &mut dyn FnMut(char) -> bool) {
        let (start, len) = (self.vec.ptr.0, self.vec.len);
        let mut seen = 0;
        self.vec.len = 0;
        loop {
            let rest = unsafe { &*ptr_from_parts::<str>(start.add(seen) as *const (), len - seen) };
            let Some(c) = rest.chars().next() else { return };
            seen += c.len_utf8();
            if keep(c) { self.push(c); }
        }
    }
    #[track_caller]
    pub fn insert(&mut self, idx: usize, c: char) { self.insert_str(idx, c.encode_utf8(&mut [0; 4])) }
    #[track_caller]
    pub fn insert_str(&mut self, idx: usize, text: &str) {
        assert!(self.is_char_boundary(idx));
        self.splice(idx, idx, text);
    }
    #[track_caller]
    #[must_use]
    pub fn split_off(&mut self, at: usize) -> String {
        assert!(self.is_char_boundary(at));
        String { vec: self.vec.split_off(at) }
    }
    #[track_caller]
    pub fn drain<R: RangeBounds<usize>>(&mut self, range: R) -> Drain<'_> {
        let range = self.check_boundaries(core::slice::__range(range, self.len()));
        let string = self as *mut String;
        Drain { string, start: range.start, end: range.end, chars: self[range].chars() }
    }
    #[track_caller]
    pub fn replace_range<R: RangeBounds<usize>>(&mut self, range: R, replace_with: &str) {
        let range = core::slice::__range(range, self.len());
        assert!(self.is_char_boundary(range.start), "start of range should be a character boundary");
        assert!(self.is_char_boundary(range.end), "end of range should be a character boundary");
        self.splice(range.start, range.end, replace_with);
    }

    #[track_caller]
    fn check_boundaries(&self, Range { start, end }: Range<usize>) -> Range<usize> {
        assert!(self.is_char_boundary(start));
        assert!(self.is_char_boundary(end));
        start..end
    }
    fn splice(&mut self, start: usize, end: usize, text: &str) {
        if text.len() > end - start { self.vec.reserve(text.len() - (end - start)); }
        let (bytes, tail) = (self.vec.ptr.0, self.vec.len - end);
        unsafe {
            copy(offset(bytes, end as isize), offset(bytes as *mut u8, (start + text.len()) as isize), tail);
            copy(text.as_ptr(), offset(bytes as *mut u8, start as isize), text.len());
        }
        self.vec.len = start + text.len() + tail;
    }

    /// Takes precedence over `ToString::to_string` in method resolution, and bypasses the formatter.
    #[doc(hidden)]
    #[inline]
    pub fn to_string(&self) -> String { self.as_str().to_string() }
}

pub trait ToString {
    fn to_string(&self) -> String;
}
impl<T: Display + ?Sized> ToString for T {
    fn to_string(&self) -> String { format_to_string(format_args!("{}", self)) }
}

fn format_to_string(arguments: core::fmt::Arguments<'_>) -> String {
    let mut text = String::new();
    if let Err(_) = core::fmt::write(&mut text, arguments) {
        panic!("a Display implementation returned an error unexpectedly: Error")
    }
    text
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FromUtf8Error { bytes: Vec<u8>, error: Utf8Error }

impl FromUtf8Error {
    #[must_use] pub fn as_bytes(&self) -> &[u8] { &self.bytes }
    #[must_use] pub fn into_bytes(self) -> Vec<u8> { self.bytes }
    #[must_use] pub fn utf8_error(&self) -> Utf8Error { self.error }
}
impl Error for FromUtf8Error {}

#[derive(Debug)]
pub struct FromUtf16Error(());

impl Error for FromUtf16Error {}

pub struct Drain<'a> { string: *mut String, start: usize, end: usize, chars: Chars<'a> }

unsafe impl Send for Drain<'_> {}
unsafe impl Sync for Drain<'_> {}

impl Drain<'_> {
    pub fn as_str(&self) -> &str { self.chars.as_str() }
}
impl AsRef<str> for Drain<'_> { fn as_ref(&self) -> &str { self.as_str() } }
impl AsRef<[u8]> for Drain<'_> { fn as_ref(&self) -> &[u8] { self.as_str().as_bytes() } }
impl Iterator for Drain<'_> {
    type Item = char;
    fn next(&mut self) -> Option<char> { self.chars.next() }
    fn size_hint(&self) -> (usize, Option<usize>) { self.chars.size_hint() }
}
impl DoubleEndedIterator for Drain<'_> {
    fn next_back(&mut self) -> Option<char> { self.chars.next_back() }
}
impl FusedIterator for Drain<'_> {}
impl Drop for Drain<'_> {
    fn drop(&mut self) { unsafe { (*self.string).splice(self.start, self.end, "") } }
}

__impl_fmt! {
    [] Display for FromUtf8Error, |this, f| Display::fmt(&this.error, f);
    [] Display for FromUtf16Error, |_, f| f.pad("invalid utf-16: lone surrogate found");
    [] Debug for Drain<'_>, |this, f| f.debug_tuple("Drain").field(&this.as_str()).finish();
}
