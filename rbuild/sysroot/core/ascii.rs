//! ASCII classes and escapes, for bytes and characters.

use crate::fmt;
use crate::iter::{FusedIterator, SizeHint};

macro_rules! classes {
    ($($T:ident)*) => {$(
        impl $T {
            #[inline] #[must_use] pub const fn is_ascii(&self) -> bool { (*self as u32) < 0x80 }
            #[inline]
            #[must_use] pub const fn to_ascii_uppercase(&self) -> $T {
                if self.is_ascii_lowercase() { (*self as u8 - 32) as $T } else { *self }
            }
            #[inline]
            #[must_use] pub const fn to_ascii_lowercase(&self) -> $T {
                if self.is_ascii_uppercase() { (*self as u8 + 32) as $T } else { *self }
            }
            #[inline]
            pub const fn eq_ignore_ascii_case(&self, other: &$T) -> bool {
                self.to_ascii_lowercase() == other.to_ascii_lowercase()
            }
            #[inline] pub const fn make_ascii_uppercase(&mut self) { *self = self.to_ascii_uppercase() }
            #[inline] pub const fn make_ascii_lowercase(&mut self) { *self = self.to_ascii_lowercase() }
            #[inline] #[must_use]
            pub const fn is_ascii_alphabetic(&self) -> bool { (*self as u32 | 32) - ('a' as u32) < 26 }
            #[inline] #[must_use] pub const fn is_ascii_uppercase(&self) -> bool { *self as u32 - ('A' as u32) < 26 }
            #[inline] #[must_use] pub const fn is_ascii_lowercase(&self) -> bool { *self as u32 - ('a' as u32) < 26 }
            #[inline] #[must_use] pub const fn is_ascii_digit(&self) -> bool { *self as u32 - ('0' as u32) < 10 }
            #[inline]
            #[must_use] pub const fn is_ascii_alphanumeric(&self) -> bool {
                self.is_ascii_digit() || self.is_ascii_alphabetic()
            }
            #[inline]
            #[must_use] pub const fn is_ascii_hexdigit(&self) -> bool {
                self.is_ascii_digit() || (*self as u32 | 32) - ('a' as u32) < 6
            }
            #[inline]
            #[must_use] pub const fn is_ascii_punctuation(&self) -> bool {
                self.is_ascii_graphic() && !self.is_ascii_alphanumeric()
            }
            #[inline] #[must_use] pub const fn is_ascii_graphic(&self) -> bool { matches!(*self as char, '!'..='~') }
            #[inline]
            #[must_use] pub const fn is_ascii_whitespace(&self) -> bool {
                matches!(*self as char, ' ' | '\t' | '\n' | '\x0c' | '\r')
            }
            #[inline] #[must_use]
            pub const fn is_ascii_control(&self) -> bool { matches!(*self as char, '\0'..='\x1f' | '\x7f') }
        }
    )*};
}
classes!(u8 char);

impl u8 { #[must_use] pub fn escape_ascii(self) -> EscapeDefault { escape_default(self) } }

#[derive(Clone)] pub struct EscapeDefault { bytes: [u8; 4], start: u8, end: u8 }
debug_fields!([] EscapeDefault {});

pub fn escape_default(byte: u8) -> EscapeDefault {
    const HEX: &[u8; 16] = b"0123456789abcdef";
    let (bytes, end) = match byte {
        b'\t' => (*b"\\t  ", 2),
        b'\r' => (*b"\\r  ", 2),
        b'\n' => (*b"\\n  ", 2),
        b'\\' | b'\'' | b'"' => ([b'\\', byte, 0, 0], 2),
        b' '..=b'~' => ([byte; 4], 1),
        _ => ([b'\\', b'x', HEX[byte as usize >> 4], HEX[byte as usize & 15]], 4),
    };
    EscapeDefault { bytes, start: 0, end }
}

impl Iterator for EscapeDefault {
    type Item = u8;
    fn next(&mut self) -> Option<u8> {
        if self.start == self.end { return None; }
        self.start += 1;
        Some(self.bytes[self.start as usize - 1])
    }
    fn size_hint(&self) -> SizeHint { let len = (self.end - self.start) as usize; (len, Some(len)) }
}
impl DoubleEndedIterator for EscapeDefault {
    fn next_back(&mut self) -> Option<u8> {
        if self.start == self.end { return None; }
        self.end -= 1;
        Some(self.bytes[self.end as usize])
    }
}
impl ExactSizeIterator for EscapeDefault {}
impl FusedIterator for EscapeDefault {}
impl fmt::Display for EscapeDefault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(unsafe { crate::str::from_utf8_unchecked(&self.bytes[self.start as usize..self.end as usize]) })
    }
}
