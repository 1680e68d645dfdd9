//! A placeholder's options, and padding.

use super::{Arguments, Result, Write};
use crate::str::from_utf8_unchecked;

pub(super) const PLUS: u16 = 1;
const MINUS: u16 = 2;
pub(super) const ALTERNATE: u16 = 4;
pub(super) const ZERO_PAD: u16 = 8;
pub(super) const DEBUG_LOWER_HEX: u16 = 16;
pub(super) const DEBUG_UPPER_HEX: u16 = 32;
pub(super) const HAS_WIDTH: u16 = 64;
const HAS_PRECISION: u16 = 128;
pub(super) const WIDTH_IS_ARGUMENT: u16 = 256;
pub(super) const PRECISION_IS_ARGUMENT: u16 = 512;
const ALIGNMENT_SHIFT: u32 = 10;

#[derive(Copy, Clone, Debug, PartialEq, Eq)]
pub enum Alignment { Left, Right, Center }

#[derive(Copy, Clone)]
pub(super) struct Options {
    pub(super) fill: char,
    pub(super) flags: u16,
    pub(super) width: u16,
    pub(super) precision: u16,
}

impl Options { pub(super) const NONE: Options = Options { fill: ' ', flags: 0, width: 0, precision: 0 }; }

/// A part of a formatted number.
pub(super) enum NumberPart<'a> { Ascii(&'a [u8]), Zeros(usize) }

pub struct Formatter<'a> { pub(super) out: &'a mut (dyn Write + 'a), pub(super) options: Options }

impl<'a> Formatter<'a> {
    #[inline] pub fn write_str(&mut self, text: &str) -> Result { self.out.write_str(text) }
    #[inline] pub fn write_fmt(&mut self, arguments: Arguments<'_>) -> Result { super::write(self.out, arguments) }
    #[must_use] #[deprecated] pub fn flags(&self) -> u32 { (self.options.flags & 63) as u32 }
    #[inline] #[must_use] pub fn fill(&self) -> char { self.options.fill }
    #[must_use] pub fn align(&self) -> Option<Alignment> {
        match self.options.flags >> ALIGNMENT_SHIFT & 3 {
            0 => None,
            1 => Some(Alignment::Left),
            2 => Some(Alignment::Center),
            _ => Some(Alignment::Right),
        }
    }
    #[inline]
    #[must_use] pub fn width(&self) -> Option<usize> {
        if self.has(HAS_WIDTH) { Some(self.options.width as usize) } else { None }
    }
    #[inline]
    #[must_use] pub fn precision(&self) -> Option<usize> {
        if self.has(HAS_PRECISION) { Some(self.options.precision as usize) } else { None }
    }
    #[inline] #[must_use] pub fn sign_plus(&self) -> bool { self.has(PLUS) }
    #[inline] #[must_use] pub fn sign_minus(&self) -> bool { self.has(MINUS) }
    #[inline] #[must_use] pub fn alternate(&self) -> bool { self.has(ALTERNATE) }
    #[inline] #[must_use] pub fn sign_aware_zero_pad(&self) -> bool { self.has(ZERO_PAD) }
    #[inline] pub(super) fn has(&self, flags: u16) -> bool { self.options.flags & flags != 0 }

    pub fn pad(&mut self, text: &str) -> Result {
        if !self.has(HAS_WIDTH | HAS_PRECISION) { return self.out.write_str(text); }
        let limit = if self.has(HAS_PRECISION) { self.options.precision as usize } else { usize::MAX };
        let bytes = text.as_bytes();
        let (mut end, mut count) = (0, 0);
        while end < bytes.len() {
            if bytes[end] & 0xc0 != 0x80 {
                if count == limit { break; }
                count += 1;
            }
            end += 1;
        }
        let after = ok!(self.pad_before(count, Alignment::Left));
        ok!(self.out.write_str(unsafe { text.slice_unchecked(0, end) }));
        self.repeat(self.options.fill, after)
    }

    pub fn pad_integral(&mut self, is_nonnegative: bool, prefix: &str, digits: &str) -> Result {
        if is_nonnegative && !self.has(HAS_WIDTH | PLUS | ALTERNATE) { return self.out.write_str(digits); }
        let prefix = if self.has(ALTERNATE) { prefix } else { "" };
        self.pad_number(self.sign(!is_nonnegative), prefix, &[NumberPart::Ascii(digits.as_bytes())])
    }

    pub(crate) fn sign(&self, negative: bool) -> &'static str {
        if negative { "-" } else if self.has(PLUS) { "+" } else { "" }
    }

    pub(super) fn pad_number(&mut self, sign: &str, prefix: &str, pieces: &[NumberPart<'_>]) -> Result {
        let mut len = sign.len() + crate::str::count_chars(prefix);
        let mut i = 0;
        while i < pieces.len() {
            len += match pieces[i] { NumberPart::Ascii(text) => text.len(), NumberPart::Zeros(count) => count };
            i += 1;
        }
        let after = if self.has(ZERO_PAD) { 0 } else { ok!(self.pad_before(len, Alignment::Right)) };
        if sign.len() != 0 { ok!(self.out.write_str(sign)); }
        if prefix.len() != 0 { ok!(self.out.write_str(prefix)); }
        if self.has(ZERO_PAD) { ok!(self.repeat('0', self.padding_len(len))); }
        i = 0;
        while i < pieces.len() {
            ok!(match pieces[i] {
                NumberPart::Ascii(text) => self.out.write_str(unsafe { from_utf8_unchecked(text) }),
                NumberPart::Zeros(count) => self.repeat('0', count),
            });
            i += 1;
        }
        self.repeat(self.options.fill, after)
    }

    fn padding_len(&self, len: usize) -> usize {
        let width = self.options.width as usize;
        if self.has(HAS_WIDTH) && width > len { width - len } else { 0 }
    }

    /// Writes the leading padding for `len` characters, and returns the length of the trailing padding.
    pub(crate) fn pad_before(&mut self, len: usize, default: Alignment) -> crate::result::Result<usize, super::Error> {
        let missing = self.padding_len(len);
        let before = match match self.align() { Some(alignment) => alignment, None => default } {
            Alignment::Left => 0,
            Alignment::Center => missing / 2,
            Alignment::Right => missing,
        };
        ok!(self.repeat(self.options.fill, before));
        Ok(missing - before)
    }

    pub(crate) fn repeat(&mut self, c: char, mut count: usize) -> Result {
        while count != 0 {
            ok!(self.out.write_char(c));
            count -= 1;
        }
        Ok(())
    }
}

impl Write for Formatter<'_> {
    fn write_str(&mut self, text: &str) -> Result { self.out.write_str(text) }
    fn write_char(&mut self, c: char) -> Result { self.out.write_char(c) }
    fn write_fmt(&mut self, arguments: Arguments<'_>) -> Result { super::write(self.out, arguments) }
}
