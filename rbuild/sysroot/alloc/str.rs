//! The methods of `str` that allocate.
pub use core::str::*;

use crate::borrow::ToOwned;
use crate::boxed::Box;
use crate::raw::{RawVec, allocate};
use crate::string::String;
use core::intrinsics::{copy_nonoverlapping, ptr_metadata, transmute_unchecked};
use core::str::pattern::Pattern;

#[must_use]
pub unsafe fn from_boxed_utf8_unchecked(bytes: Box<[u8]>) -> Box<str> { unsafe { transmute_unchecked(bytes) } }

impl str {
    /// Takes precedence over `ToString::to_string` in method resolution, and bypasses the formatter.
    #[doc(hidden)]
    pub fn to_string(&self) -> String {
        let len = ptr_metadata(self as *const str);
        let ptr = allocate(len, 1);
        unsafe {
            copy_nonoverlapping(self as *const str as *const u8, ptr, len);
            transmute_unchecked(RawVec { ptr, cap: len, len })
        }
    }
    #[must_use] pub fn into_boxed_bytes(self: Box<str>) -> Box<[u8]> { unsafe { transmute_unchecked(self) } }
    #[must_use]
    pub fn into_string(self: Box<str>) -> String {
        unsafe { String::from_utf8_unchecked(self.into_boxed_bytes().into_vec()) }
    }
    #[inline]
    #[must_use]
    pub fn replace<P: Pattern>(&self, from: P, to: &str) -> String { self.replacen(from, to, !0) }
    #[must_use]
    pub fn replacen<P: Pattern>(&self, from: P, to: &str, mut count: usize) -> String {
        let (mut text, mut copied) = (String::with_capacity(self.len()), 0);
        let mut matches = self.match_indices(from);
        while count > 0 && let Some((start, matched)) = matches.next() {
            text.push_str(&self[copied..start]);
            text.push_str(to);
            copied = start + matched.len();
            count -= 1;
        }
        text.push_str(&self[copied..]);
        text
    }
    #[must_use]
    pub fn repeat(&self, count: usize) -> String {
        unsafe { String::from_utf8_unchecked(self.as_bytes().repeat(count)) }
    }
    #[must_use]
    pub fn to_lowercase(&self) -> String {
        if self.is_ascii() { return self.to_ascii_lowercase(); }
        let mut text = String::with_capacity(self.len());
        for (index, c) in self.char_indices() {
            // Sigma is the only letter whose lower case depends on its position in the word.
            if c == 'Σ' && next_is_cased(
                &mut self[..index].chars().rev()
            ) && !next_is_cased(&mut self[index + 2..].chars()) {
                text.push('ς');
            } else {
                text.extend(c.to_lowercase());
            }
        }
        text
    }
    #[must_use]
    pub fn to_uppercase(&self) -> String {
        if self.is_ascii() { return self.to_ascii_uppercase(); }
        let mut text = String::with_capacity(self.len());
        for c in self.chars() {
            if c.is_ascii() { text.push(c.to_ascii_uppercase()) } else { text.extend(c.to_uppercase()) }
        }
        text
    }
    #[must_use]
    pub fn to_ascii_lowercase(&self) -> String {
        let mut text = self.to_string();
        text.make_ascii_lowercase();
        text
    }
    #[must_use]
    pub fn to_ascii_uppercase(&self) -> String {
        let mut text = self.to_string();
        text.make_ascii_uppercase();
        text
    }
}

fn next_is_cased(chars: &mut impl Iterator<Item = char>) -> bool {
    while let Some(c) = chars.next() {
        if !c.__is_case_ignorable() { return c.__is_cased(); }
    }
    false
}

impl ToOwned for str {
    type Owned = String;
    #[inline]
    fn to_owned(&self) -> String { self.to_string() }
    fn clone_into(&self, target: &mut String) {
        target.clear();
        target.push_str(self);
    }
}
