//! Byte slices as ASCII text.

use super::Iter;
use crate::ascii::{EscapeDefault, escape_default};
use crate::fmt;
use crate::iter::{FlatMap, FusedIterator, SizeHint};

impl [u8] {
    #[must_use] pub const fn is_ascii(&self) -> bool { crate::str::skip_ascii(self, 0) == self.len() }
    #[must_use]
    pub const fn eq_ignore_ascii_case(&self, other: &[u8]) -> bool {
        if self.len() != other.len() { return false; }
        let mut i = 0;
        while i < self.len() && self[i].eq_ignore_ascii_case(&other[i]) { i += 1; }
        i == self.len()
    }
    pub const fn make_ascii_uppercase(&mut self) {
        let mut i = 0;
        while i < self.len() {
            self[i].make_ascii_uppercase();
            i += 1;
        }
    }
    pub const fn make_ascii_lowercase(&mut self) {
        let mut i = 0;
        while i < self.len() {
            self[i].make_ascii_lowercase();
            i += 1;
        }
    }
    pub const fn trim_ascii_start(&self) -> &[u8] {
        let mut start = 0;
        while start < self.len() && self[start].is_ascii_whitespace() { start += 1; }
        self.split_at(start).1
    }
    pub const fn trim_ascii_end(&self) -> &[u8] {
        let mut end = self.len();
        while end > 0 && self[end - 1].is_ascii_whitespace() { end -= 1; }
        self.split_at(end).0
    }
    pub const fn trim_ascii(&self) -> &[u8] { self.trim_ascii_start().trim_ascii_end() }
    #[must_use]
    pub fn escape_ascii(&self) -> EscapeAscii<'_> {
        EscapeAscii { inner: self.iter().flat_map(|byte| escape_default(*byte)) }
    }
}

#[derive(Clone, Debug)]
pub struct EscapeAscii<'a> { inner: FlatMap<Iter<'a, u8>, EscapeDefault, fn(&u8) -> EscapeDefault> }

impl Iterator for EscapeAscii<'_> {
    type Item = u8;
    fn next(&mut self) -> Option<u8> { self.inner.next() }
    fn size_hint(&self) -> SizeHint { self.inner.size_hint() }
}
impl DoubleEndedIterator for EscapeAscii<'_> { fn next_back(&mut self) -> Option<u8> { self.inner.next_back() } }
impl FusedIterator for EscapeAscii<'_> {}
impl fmt::Display for EscapeAscii<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for byte in self.clone() { ok!(fmt::Write::write_char(f, byte as char)); }
        Ok(())
    }
}
