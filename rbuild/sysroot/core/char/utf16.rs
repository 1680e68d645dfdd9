//! Decoding UTF-16.

use crate::fmt;
use crate::iter::{FusedIterator, SizeHint};

#[derive(Clone, Debug)] pub struct DecodeUtf16<I: Iterator<Item = u16>> { iter: I, pending_unit: Option<u16> }
#[derive(Clone, Debug, PartialEq, Eq)] pub struct DecodeUtf16Error { code: u16 }

pub fn decode_utf16<I: IntoIterator<Item = u16>>(units: I) -> DecodeUtf16<I::IntoIter> {
    DecodeUtf16 { iter: units.into_iter(), pending_unit: None }
}

impl<I: Iterator<Item = u16>> Iterator for DecodeUtf16<I> {
    type Item = Result<char, DecodeUtf16Error>;
    fn next(&mut self) -> Option<Self::Item> {
        let unit = match self.pending_unit.take() { Some(unit) => unit, None => some!(self.iter.next()) };
        let mut code = unit as u32;
        if let 0xd800..=0xdbff = unit {
            match self.iter.next() {
                Some(low @ 0xdc00..=0xdfff) => code = 0x10000 + ((code & 0x3ff) << 10 | low as u32 & 0x3ff),
                other => self.pending_unit = other,
            }
        }
        Some(super::from_u32(code).ok_or(DecodeUtf16Error { code: unit }))
    }
    fn size_hint(&self) -> SizeHint {
        let (lower, upper) = crate::iter::add_hints(self.iter.size_hint(), self.pending_unit.iter().size_hint());
        (lower.div_ceil(2), upper)
    }
}
impl<I: FusedIterator<Item = u16>> FusedIterator for DecodeUtf16<I> {}

impl DecodeUtf16Error { pub fn unpaired_surrogate(&self) -> u16 { self.code } }
impl fmt::Display for DecodeUtf16Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result { write!(f, "unpaired surrogate found: {:x}", self.code) }
}
impl crate::error::Error for DecodeUtf16Error {}
