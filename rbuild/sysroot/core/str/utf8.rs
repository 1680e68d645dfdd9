//! Decoding and validating UTF-8.

use crate::fmt;
use crate::intrinsics::{offset, read, transmute};
use crate::iter::FusedIterator;

/// The character that starts at `at`, and where the next one starts.
#[inline]
pub(crate) const unsafe fn decode(text: &str, at: usize) -> (char, usize) {
    unsafe {
        let first = offset(text as *const str as *const u8, at as isize);
        if *first < 0x80 { (*first as char, at + 1) } else { decode_long(first, at) }
    }
}

const unsafe fn decode_long(first: *const u8, at: usize) -> (char, usize) {
    unsafe {
        let lead = *first as u32;
        let len = if lead < 0xe0 { 2 } else if lead < 0xf0 { 3 } else { 4 };
        let (mut code, mut i) = (lead & (0x7f >> len), 1);
        while i < len {
            code = code << 6 | (*offset(first, i) & 0x3f) as u32;
            i += 1;
        }
        (transmute::<u32, char>(code), at + len as usize)
    }
}

/// The character that ends at `end`, and where it starts.
#[inline]
pub(crate) unsafe fn decode_back(text: &str, end: usize) -> (char, usize) {
    let mut start = end - 1;
    unsafe {
        while *offset(text as *const str as *const i8, start as isize) < -0x40 { start -= 1; }
        (decode(text, start).0, start)
    }
}

pub(crate) fn count_chars(text: &str) -> usize {
    let bytes = text.as_bytes();
    let (mut count, mut i) = (0, 0);
    while i < bytes.len() {
        count += (bytes[i] as i8 >= -0x40) as usize;
        i += 1;
    }
    count
}

/// The first position from `at` on that holds no ASCII byte.
pub(crate) const fn skip_ascii(bytes: &[u8], mut at: usize) -> usize {
    while at + 8 <= bytes.len()
        && unsafe { read(offset(bytes.as_ptr(), at as isize) as *const u64) } & 0x8080_8080_8080_8080 == 0 {
        at += 8;
    }
    while at < bytes.len() && bytes[at] < 0x80 { at += 1; }
    at
}

#[derive(Copy, Clone, Debug, PartialEq, Eq)]
pub struct Utf8Error { valid_up_to: usize, error_len: Option<u8> }

impl Utf8Error {
    #[inline] #[must_use] pub const fn valid_up_to(&self) -> usize { self.valid_up_to }
    #[inline] #[must_use] pub const fn error_len(&self) -> Option<usize> { Some(some!(self.error_len) as usize) }
}

impl fmt::Display for Utf8Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.error_len {
            Some(len) => write!(f, "invalid utf-8 sequence of {len} bytes from index {}", self.valid_up_to),
            None => write!(f, "incomplete utf-8 byte sequence from index {}", self.valid_up_to),
        }
    }
}
impl crate::error::Error for Utf8Error {}

pub const fn from_utf8(bytes: &[u8]) -> Result<&str, Utf8Error> {
    let mut at = skip_ascii(bytes, 0);
    while at < bytes.len() {
        let (len, mut low, mut high) = match bytes[at] {
            0xc2..=0xdf => (2, 0x80, 0xbf),
            0xe0 => (3, 0xa0, 0xbf),
            0xed => (3, 0x80, 0x9f),
            0xe1..=0xef => (3, 0x80, 0xbf),
            0xf0 => (4, 0x90, 0xbf),
            0xf1..=0xf3 => (4, 0x80, 0xbf),
            0xf4 => (4, 0x80, 0x8f),
            _ => return Err(Utf8Error { valid_up_to: at, error_len: Some(1) }),
        };
        let mut i = 1;
        while i < len {
            if at + i == bytes.len() { return Err(Utf8Error { valid_up_to: at, error_len: None }); }
            if bytes[at + i] < low || bytes[at + i] > high {
                return Err(Utf8Error { valid_up_to: at, error_len: Some(i as u8) });
            }
            low = 0x80;
            high = 0xbf;
            i += 1;
        }
        at = skip_ascii(bytes, at + len);
    }
    Ok(unsafe { from_utf8_unchecked(bytes) })
}

pub const fn from_utf8_mut(bytes: &mut [u8]) -> Result<&mut str, Utf8Error> {
    ok!(from_utf8(bytes));
    Ok(unsafe { from_utf8_unchecked_mut(bytes) })
}

#[inline]
#[must_use]
pub const unsafe fn from_utf8_unchecked(bytes: &[u8]) -> &str { unsafe { &*(bytes as *const [u8] as *const str) } }
#[inline]
#[must_use] pub const unsafe fn from_utf8_unchecked_mut(bytes: &mut [u8]) -> &mut str {
    unsafe { &mut *(bytes as *mut [u8] as *mut str) }
}

#[derive(Clone, Debug, PartialEq, Eq)] pub struct Utf8Chunk<'a> { valid: &'a str, invalid: &'a [u8] }
#[derive(Clone, Debug)] pub struct Utf8Chunks<'a> { source: &'a [u8] }

impl [u8] { pub fn utf8_chunks(&self) -> Utf8Chunks<'_> { Utf8Chunks { source: self } } }

impl<'a> Utf8Chunk<'a> {
    #[must_use] pub fn valid(&self) -> &'a str { self.valid }
    #[must_use] pub fn invalid(&self) -> &'a [u8] { self.invalid }
}

impl<'a> Iterator for Utf8Chunks<'a> {
    type Item = Utf8Chunk<'a>;
    fn next(&mut self) -> Option<Utf8Chunk<'a>> {
        if self.source.is_empty() { return None; }
        let (valid_len, invalid_len) = match from_utf8(self.source) {
            Ok(text) => (text.len(), 0),
            Err(error) => (error.valid_up_to, error.error_len().unwrap_or(self.source.len() - error.valid_up_to)),
        };
        let (valid, rest) = self.source.split_at(valid_len);
        let (invalid, rest) = rest.split_at(invalid_len);
        self.source = rest;
        Some(Utf8Chunk { valid: unsafe { from_utf8_unchecked(valid) }, invalid })
    }
}
impl FusedIterator for Utf8Chunks<'_> {}
