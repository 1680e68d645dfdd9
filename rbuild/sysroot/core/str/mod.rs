//! String slices: their bytes, parts and comparisons.

mod index;
mod iter;
#[unstable]
pub mod pattern;
mod search;
mod utf8;

use crate::cmp::{Ordering, compare_byte_strings};
use crate::intrinsics::{compare_bytes, offset, ptr_from_parts, ptr_metadata};
use crate::slice::SliceIndex;
pub use iter::{Bytes, CharIndices, Chars, EncodeUtf16, EscapeDebug, EscapeDefault, EscapeUnicode, Lines, LinesAny};
pub use iter::{SplitAsciiWhitespace, SplitWhitespace};
pub use search::{MatchIndices, Matches, RMatchIndices, RMatches};
pub use search::{RSplit, RSplitN, RSplitTerminator, Split, SplitInclusive};
pub use search::{SplitN, SplitTerminator};
pub use utf8::{Utf8Chunk, Utf8Chunks, Utf8Error};
pub use utf8::{from_utf8, from_utf8_mut, from_utf8_unchecked, from_utf8_unchecked_mut};
pub(crate) use utf8::{count_chars, decode, skip_ascii};

/// The bytes `start..end`, unchecked.
#[inline]
const unsafe fn part(text: *const str, start: usize, end: usize) -> *mut str {
    ptr_from_parts::<str>(unsafe { offset(text as *const u8, start as isize) } as *const (), end - start)
}

impl str {
    #[must_use] #[inline] pub const fn len(&self) -> usize { ptr_metadata(self) }
    #[must_use] #[inline] pub const fn is_empty(&self) -> bool { ptr_metadata(self) == 0 }
    pub const fn from_utf8(bytes: &[u8]) -> Result<&str, Utf8Error> { from_utf8(bytes) }
    pub const fn from_utf8_mut(bytes: &mut [u8]) -> Result<&mut str, Utf8Error> { from_utf8_mut(bytes) }
    #[must_use]
    #[inline] pub const unsafe fn from_utf8_unchecked(bytes: &[u8]) -> &str { unsafe { from_utf8_unchecked(bytes) } }
    #[inline]
    #[must_use]
    pub const unsafe fn from_utf8_unchecked_mut(bytes: &mut [u8]) -> &mut str {
        unsafe { from_utf8_unchecked_mut(bytes) }
    }
    #[must_use] #[inline] pub const fn as_bytes(&self) -> &[u8] { unsafe { &*(self as *const str as *const [u8]) } }
    #[inline]
    #[must_use]
    pub const unsafe fn as_bytes_mut(&mut self) -> &mut [u8] {
        unsafe { &mut *(self as *mut str as *mut [u8]) }
    }
    #[must_use] #[inline] pub const fn as_ptr(&self) -> *const u8 { self as *const str as *const u8 }
    #[must_use] #[inline] pub const fn as_mut_ptr(&mut self) -> *mut u8 { self as *mut str as *mut u8 }

    #[inline]
    #[must_use]
    pub const fn is_char_boundary(&self, at: usize) -> bool {
        if at >= ptr_metadata(self) {
            at == ptr_metadata(self)
        } else {
            unsafe { *offset(self as *const str as *const i8, at as isize) >= -0x40 }
        }
    }
    pub const fn floor_char_boundary(&self, mut at: usize) -> usize {
        if at >= self.len() { return self.len(); }
        while !self.is_char_boundary(at) { at -= 1; }
        at
    }
    pub const fn ceil_char_boundary(&self, mut at: usize) -> usize {
        if at >= self.len() { return self.len(); }
        while !self.is_char_boundary(at) { at += 1; }
        at
    }

    #[inline] pub fn get<I: SliceIndex<str>>(&self, index: I) -> Option<&I::Output> { index.get(self) }
    #[inline] pub fn get_mut<I: SliceIndex<str>>(&mut self, index: I) -> Option<&mut I::Output> { index.get_mut(self) }
    #[inline]
    pub unsafe fn get_unchecked<I: SliceIndex<str>>(&self, index: I) -> &I::Output {
        unsafe { &*index.get_unchecked(self) }
    }
    #[inline]
    pub unsafe fn get_unchecked_mut<I: SliceIndex<str>>(&mut self, index: I) -> &mut I::Output {
        unsafe { &mut *index.get_unchecked(self) }
    }
    #[inline]
    #[must_use]
    #[deprecated] pub const unsafe fn slice_unchecked(&self, start: usize, end: usize) -> &str {
        unsafe { &*part(self, start, end) }
    }
    #[inline]
    #[deprecated] pub unsafe fn slice_mut_unchecked(&mut self, start: usize, end: usize) -> &mut str {
        unsafe { &mut *part(self, start, end) }
    }

    #[track_caller]
    #[must_use]
    pub const fn split_at(&self, mid: usize) -> (&str, &str) {
        match self.split_at_checked(mid) { Some(halves) => halves, None => index::panic_invalid_slice(self, 0, mid) }
    }
    #[track_caller]
    #[must_use]
    pub const fn split_at_mut(&mut self, mid: usize) -> (&mut str, &mut str) {
        if !self.is_char_boundary(mid) { index::panic_invalid_slice(self, 0, mid) }
        unsafe { (&mut *part(self, 0, mid), &mut *part(self, mid, self.len())) }
    }
    #[inline]
    #[must_use]
    pub const fn split_at_checked(&self, mid: usize) -> Option<(&str, &str)> {
        if self.is_char_boundary(mid) {
            Some(unsafe { (&*part(self, 0, mid), &*part(self, mid, self.len())) })
        } else {
            None
        }
    }
    #[must_use]
    pub const fn split_at_mut_checked(&mut self, mid: usize) -> Option<(&mut str, &mut str)> {
        if self.is_char_boundary(mid) { Some(self.split_at_mut(mid)) } else { None }
    }

    #[must_use] pub fn trim(&self) -> &str { self.trim_start().trim_end() }
    #[must_use]
    pub fn trim_start(&self) -> &str { unsafe { self.slice_unchecked(iter::skip_forward(self, 0, true), self.len()) } }
    #[must_use]
    pub fn trim_end(&self) -> &str { unsafe { self.slice_unchecked(0, iter::skip_backward(self, self.len(), true)) } }
    #[must_use] #[deprecated] pub fn trim_left(&self) -> &str { self.trim_start() }
    #[must_use] #[deprecated] pub fn trim_right(&self) -> &str { self.trim_end() }
    #[inline] pub fn parse<F: FromStr>(&self) -> Result<F, F::Err> { F::from_str(self) }

    #[must_use] #[inline] pub const fn is_ascii(&self) -> bool { self.as_bytes().is_ascii() }
    #[inline]
    #[must_use]
    pub const fn eq_ignore_ascii_case(&self, other: &str) -> bool {
        self.as_bytes().eq_ignore_ascii_case(other.as_bytes())
    }
    #[inline] pub const fn make_ascii_uppercase(&mut self) { unsafe { self.as_bytes_mut() }.make_ascii_uppercase() }
    #[inline] pub const fn make_ascii_lowercase(&mut self) { unsafe { self.as_bytes_mut() }.make_ascii_lowercase() }
    #[inline]
    #[must_use]
    pub const fn trim_ascii_start(&self) -> &str {
        unsafe { from_utf8_unchecked(self.as_bytes().trim_ascii_start()) }
    }
    #[inline]
    #[must_use]
    pub const fn trim_ascii_end(&self) -> &str {
        unsafe { from_utf8_unchecked(self.as_bytes().trim_ascii_end()) }
    }
    #[must_use]
    #[inline] pub const fn trim_ascii(&self) -> &str { unsafe { from_utf8_unchecked(self.as_bytes().trim_ascii()) } }
}

impl PartialEq for str {
    #[inline]
    fn eq(&self, other: &str) -> bool {
        let len = ptr_metadata(self);
        len == ptr_metadata(other) && unsafe {
            compare_bytes(self as *const str as *const u8, other as *const str as *const u8, len) == 0
        }
    }
}
impl Eq for str {}
impl PartialOrd for str {
    #[inline] fn partial_cmp(&self, other: &str) -> Option<Ordering> { Some(Ord::cmp(self, other)) }
}
impl Ord for str {
    #[inline] fn cmp(&self, other: &str) -> Ordering { compare_byte_strings(self.as_bytes(), other.as_bytes()) }
}
impl AsRef<str> for str { #[inline] fn as_ref(&self) -> &str { self } }
impl AsMut<str> for str { #[inline] fn as_mut(&mut self) -> &mut str { self } }
impl AsRef<[u8]> for str { #[inline] fn as_ref(&self) -> &[u8] { self.as_bytes() } }
impl Default for &str { #[inline] fn default() -> Self { "" } }
impl Default for &mut str { fn default() -> Self { unsafe { from_utf8_unchecked_mut(&mut []) } } }

pub trait FromStr: Sized {
    type Err;
    fn from_str(text: &str) -> Result<Self, Self::Err>;
}

#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ParseBoolError;
error_message!(ParseBoolError, "provided string was not `true` or `false`");

impl FromStr for bool {
    type Err = ParseBoolError;
    fn from_str(text: &str) -> Result<bool, ParseBoolError> {
        match text { "true" => Ok(true), "false" => Ok(false), _ => Err(ParseBoolError) }
    }
}
