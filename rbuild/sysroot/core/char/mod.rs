//! The methods and conversions of `char`.

mod expansion;
mod utf16;

use crate::intrinsics::transmute;
use crate::panicking::panic_str;
use crate::str::FromStr;
use crate::{fmt, unicode};
pub use expansion::{EscapeDebug, EscapeDefault, EscapeUnicode, ToLowercase, ToUppercase};
pub(crate) use expansion::{ShortChars, needs_escape};
pub use utf16::{DecodeUtf16, DecodeUtf16Error, decode_utf16};

pub const MAX: char = char::MAX;
pub const REPLACEMENT_CHARACTER: char = char::REPLACEMENT_CHARACTER;
pub const UNICODE_VERSION: (u8, u8, u8) = unicode::VERSION;

#[inline] #[must_use] pub const fn from_u32(code: u32) -> Option<char> { <char>::from_u32(code) }
#[inline] #[must_use] pub const unsafe fn from_u32_unchecked(code: u32) -> char { unsafe { transmute(code) } }
#[inline] #[must_use]
pub const fn from_digit(digit: u32, radix: u32) -> Option<char> { <char>::from_digit(digit, radix) }

impl char {
    pub const MIN: char = '\0';
    pub const MAX: char = '\u{10ffff}';
    pub const MAX_LEN_UTF8: usize = 4;
    pub const MAX_LEN_UTF16: usize = 2;
    pub const REPLACEMENT_CHARACTER: char = '\u{fffd}';
    pub const UNICODE_VERSION: (u8, u8, u8) = unicode::VERSION;

    pub fn decode_utf16<I: IntoIterator<Item = u16>>(units: I) -> DecodeUtf16<I::IntoIter> { decode_utf16(units) }
    #[inline]
    #[must_use]
    pub const fn from_u32(code: u32) -> Option<char> {
        if code < 0xd800 || (code >= 0xe000 && code <= 0x10ffff) {
            Some(unsafe { transmute::<u32, char>(code) })
        } else {
            None
        }
    }
    #[must_use] #[inline] pub const unsafe fn from_u32_unchecked(code: u32) -> char { unsafe { transmute(code) } }
    #[must_use]
    pub const fn from_digit(digit: u32, radix: u32) -> Option<char> {
        if radix > 36 { panic_str("from_digit: radix is too high (maximum 36)") }
        if digit >= radix { None } else { Some((if digit < 10 { b'0' } else { b'a' - 10 } + digit as u8) as char) }
    }
    #[inline] pub const fn is_digit(self, radix: u32) -> bool { matches!(self.to_digit(radix), Some(_)) }
    #[inline]
    #[must_use]
    pub const fn to_digit(self, radix: u32) -> Option<u32> {
        if radix < 2 || radix > 36 {
            panic_str("to_digit: invalid radix -- radix must be in the range 2 to 36 inclusive")
        }
        let digit = digit_value(self as u32);
        if digit < radix { Some(digit) } else { None }
    }

    #[inline]
    #[must_use]
    pub const fn len_utf8(self) -> usize {
        if self < '\u{80}' { 1 } else if self < '\u{800}' { 2 } else if self < '\u{10000}' { 3 } else { 4 }
    }
    #[must_use] #[inline] pub const fn len_utf16(self) -> usize { if self < '\u{10000}' { 1 } else { 2 } }
    pub const fn encode_utf8(self, buffer: &mut [u8]) -> &mut str {
        let (mut code, len) = (self as u32, self.len_utf8());
        if buffer.len() < len { panic_buffer_too_small("encode_utf8", len, code, buffer.len()) }
        let mut i = len - 1;
        while i != 0 {
            buffer[i] = 0x80 | code as u8 & 0x3f;
            code >>= 6;
            i -= 1;
        }
        buffer[0] = if len == 1 { code as u8 } else { (0xf00u32 >> len | code) as u8 };
        unsafe { &mut *crate::intrinsics::ptr_from_parts::<str>(buffer as *mut [u8] as *const (), len) }
    }
    pub const fn encode_utf16(self, buffer: &mut [u16]) -> &mut [u16] {
        let (code, len) = (self as u32, self.len_utf16());
        if buffer.len() < len { panic_buffer_too_small("encode_utf16", len, code, buffer.len()) }
        buffer[0] = if len == 1 { code as u16 } else { 0xd800 | ((code - 0x10000) >> 10) as u16 };
        if len == 2 { buffer[1] = 0xdc00 | code as u16 & 0x3ff; }
        buffer.split_at_mut(len).0
    }

    #[inline]
    #[must_use]
    pub fn is_alphabetic(self) -> bool {
        if self < '\u{80}' { self.is_ascii_alphabetic() } else { unicode::has_property(unicode::ALPHABETIC, self) }
    }
    #[inline]
    #[must_use]
    pub const fn is_lowercase(self) -> bool {
        if self < '\u{80}' { self.is_ascii_lowercase() } else { unicode::has_property(unicode::LOWERCASE, self) }
    }
    #[inline]
    #[must_use]
    pub const fn is_uppercase(self) -> bool {
        if self < '\u{80}' { self.is_ascii_uppercase() } else { unicode::has_property(unicode::UPPERCASE, self) }
    }
    #[inline]
    #[must_use]
    pub const fn is_whitespace(self) -> bool {
        if self < '\u{80}' { matches!(self, ' ' | '\t'..='\r') } else {
            unicode::has_property(unicode::WHITE_SPACE, self)
        }
    }
    #[inline]
    #[must_use]
    pub fn is_numeric(self) -> bool {
        if self < '\u{80}' { self.is_ascii_digit() } else { unicode::has_property(unicode::NUMERIC, self) }
    }
    #[must_use] pub fn is_alphanumeric(self) -> bool { self.is_alphabetic() || self.is_numeric() }
    #[must_use] #[inline] pub fn is_control(self) -> bool { matches!(self, '\0'..='\x1f' | '\x7f'..='\u{9f}') }
    #[doc(hidden)] pub fn __is_cased(self) -> bool { unicode::has_property(unicode::CASED, self) }
    #[doc(hidden)] pub fn __is_case_ignorable(self) -> bool { unicode::has_property(unicode::CASE_IGNORABLE, self) }
}

/// The value of a digit or letter, or 36 and more for anything else.
#[inline]
pub(crate) const fn digit_value(code: u32) -> u32 {
    if code - 0x30 < 10 { code - 0x30 } else if (code | 0x20) - 0x61 < 26 { (code | 0x20) - 0x57 } else { 36 }
}

const fn panic_buffer_too_small(name: &str, len: usize, code: u32, capacity: usize) -> ! {
    panic!("{name}: need {len} bytes to encode U+{code:04X} but buffer has just {capacity}")
}

impl From<u8> for char { #[inline] fn from(byte: u8) -> char { byte as char } }
impl From<char> for u32 { #[inline] fn from(c: char) -> u32 { c as u32 } }
impl From<char> for u64 { #[inline] fn from(c: char) -> u64 { c as u64 } }
impl From<char> for u128 { #[inline] fn from(c: char) -> u128 { c as u128 } }

#[derive(Copy, Clone, Debug, PartialEq, Eq)] pub struct CharTryFromError(());
#[derive(Copy, Clone, Debug, PartialEq, Eq)] pub struct TryFromCharError(());
error_message!(CharTryFromError, "converted integer out of range for `char`");
error_message!(TryFromCharError, "unicode code point out of range");

impl TryFrom<u32> for char {
    type Error = CharTryFromError;
    #[inline] fn try_from(code: u32) -> Result<char, CharTryFromError> { from_u32(code).ok_or(CharTryFromError(())) }
}

macro_rules! narrowings {
    ($($T:ident)*) => {$(
        impl TryFrom<char> for $T {
            type Error = TryFromCharError;
            #[inline]
            fn try_from(c: char) -> Result<$T, TryFromCharError> {
                if c as $T as u32 == c as u32 { Ok(c as $T) } else { Err(TryFromCharError(())) }
            }
        }
    )*};
}
narrowings!(u8 u16 usize);

#[derive(Clone, Debug, PartialEq, Eq)] pub struct ParseCharError { kind: CharErrorKind }
#[derive(Clone, Debug, PartialEq, Eq)] enum CharErrorKind { EmptyString, TooManyChars }

impl fmt::Display for ParseCharError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(
            match self.kind {
                CharErrorKind::EmptyString => "cannot parse char from empty string",
                CharErrorKind::TooManyChars => "too many characters in string",
            }
        )
    }
}
impl crate::error::Error for ParseCharError {}

impl FromStr for char {
    type Err = ParseCharError;
    fn from_str(text: &str) -> Result<char, ParseCharError> {
        let mut chars = text.chars();
        match (chars.next(), chars.next()) {
            (Some(c), None) => Ok(c),
            (None, _) => Err(ParseCharError { kind: CharErrorKind::EmptyString }),
            _ => Err(ParseCharError { kind: CharErrorKind::TooManyChars }),
        }
    }
}
