//! Borrowed C strings.

use super::c_char;
use crate::cmp::{Ordering, compare_byte_strings};
use crate::fmt::{self, Formatter};
use crate::hash::{Hash, Hasher};
use crate::ops::{Index, RangeFrom};
use crate::str::{self, Utf8Error};

unsafe extern "C" {
    fn strlen(text: *const c_char) -> usize;
}

/// The bytes include the final NUL.
#[derive(PartialEq, Eq)]
#[repr(transparent)]
pub struct CStr { bytes: [u8] }

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum FromBytesWithNulError { InteriorNul { position: usize }, NotNulTerminated }
#[derive(Clone, Copy, PartialEq, Eq, Debug)] pub struct FromBytesUntilNulError(());
error_message!(FromBytesUntilNulError, "data provided does not contain a nul");

impl fmt::Display for FromBytesWithNulError {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::InteriorNul { position } => write!(
                f, "data provided contains an interior nul byte at byte position {position}"
            ),
            Self::NotNulTerminated => f.write_str("data provided is not nul terminated"),
        }
    }
}
impl crate::error::Error for FromBytesWithNulError {}

impl CStr {
    #[must_use] pub const unsafe fn from_ptr<'a>(text: *const c_char) -> &'a CStr {
        let mut len = 0;
        unsafe {
            if crate::intrinsics::in_const_eval() {
                while *text.add(len) != 0 { len += 1; }
            } else {
                len = strlen(text)
            }
            CStr::from_bytes_with_nul_unchecked(crate::slice::from_raw_parts(text as *const u8, len + 1))
        }
    }
    pub const fn from_bytes_until_nul(bytes: &[u8]) -> Result<&CStr, FromBytesUntilNulError> {
        let mut len = 0;
        while len < bytes.len() && bytes[len] != 0 { len += 1; }
        if len == bytes.len() { return Err(FromBytesUntilNulError(())); }
        Ok(unsafe { CStr::from_bytes_with_nul_unchecked(bytes.split_at(len + 1).0) })
    }
    pub const fn from_bytes_with_nul(bytes: &[u8]) -> Result<&CStr, FromBytesWithNulError> {
        match CStr::from_bytes_until_nul(bytes) {
            Ok(text) if text.bytes.len() == bytes.len() => Ok(text),
            Ok(text) => Err(FromBytesWithNulError::InteriorNul { position: text.count_bytes() }),
            Err(_) => Err(FromBytesWithNulError::NotNulTerminated),
        }
    }
    #[inline]
    #[must_use] pub const unsafe fn from_bytes_with_nul_unchecked(bytes: &[u8]) -> &CStr {
        unsafe { &*(bytes as *const [u8] as *const CStr) }
    }
    #[inline] #[must_use] pub const fn as_ptr(&self) -> *const c_char { self as *const CStr as *const c_char }
    #[inline] #[must_use] pub const fn count_bytes(&self) -> usize { self.bytes.len() - 1 }
    #[inline] pub const fn is_empty(&self) -> bool { self.bytes.len() == 1 }
    #[inline]
    #[must_use] pub const fn to_bytes(&self) -> &[u8] {
        unsafe { crate::slice::from_raw_parts(self.bytes.as_ptr(), self.count_bytes()) }
    }
    #[inline] #[must_use] pub const fn to_bytes_with_nul(&self) -> &[u8] { &self.bytes }
    pub const fn to_str(&self) -> Result<&str, Utf8Error> { str::from_utf8(self.to_bytes()) }
}

impl fmt::Debug for CStr {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        ok!(f.write_str("\""));
        for chunk in self.to_bytes().utf8_chunks() {
            for c in chunk.valid().chars() {
                ok!(
                    if c.is_ascii() {
                        write!(f, "{}", (c as u8).escape_ascii())
                    } else {
                        write!(f, "{}", c.escape_debug())
                    }
                );
            }
            ok!(write!(f, "{}", chunk.invalid().escape_ascii()));
        }
        f.write_str("\"")
    }
}

impl Default for &CStr { fn default() -> Self { unsafe { CStr::from_bytes_with_nul_unchecked(b"\0") } } }
impl AsRef<CStr> for CStr { #[inline] fn as_ref(&self) -> &CStr { self } }
impl Hash for CStr { fn hash<H: Hasher>(&self, state: &mut H) { Hash::hash(&self.bytes, state) } }
impl PartialEq<&CStr> for CStr { fn eq(&self, other: &&CStr) -> bool { *self == **other } }
impl PartialOrd for CStr { fn partial_cmp(&self, other: &CStr) -> Option<Ordering> { Some(Ord::cmp(self, other)) } }
impl Ord for CStr {
    fn cmp(&self, other: &CStr) -> Ordering { compare_byte_strings(self.to_bytes(), other.to_bytes()) }
}

impl Index<RangeFrom<usize>> for CStr {
    type Output = CStr;
    fn index(&self, range: RangeFrom<usize>) -> &CStr {
        if range.start >= self.bytes.len() { crate::panicking::panic_bounds_check(range.start, self.bytes.len()) }
        unsafe { CStr::from_bytes_with_nul_unchecked(&self.bytes[range]) }
    }
}
