//! Escapes and case mappings, which expand one character to several.

use crate::fmt::{self, Formatter};
use crate::iter::{FusedIterator, SizeHint};
use crate::unicode;

/// A queue with capacity for the longest escape, `\u{10ffff}`.
#[derive(Clone, Debug)]
pub(crate) struct ShortChars { chars: [char; 10], start: usize, end: usize }

pub(crate) fn needs_escape(c: char, escapes_marks: bool) -> bool {
    if c < '\u{80}' { return c < ' ' || matches!(c, '\\' | '"' | '\'' | '\x7f'); }
    !unicode::has_property(unicode::PRINTABLE, c)
        || (escapes_marks && unicode::has_property(unicode::GRAPHEME_EXTEND, c))
}

impl ShortChars {
    pub(crate) const EMPTY: Self = ShortChars { chars: ['\0'; 10], start: 0, end: 0 };

    pub(crate) fn push(&mut self, c: char) {
        self.chars[self.end] = c;
        self.end += 1;
    }
    pub(crate) fn pop_front(&mut self) -> Option<char> {
        if self.start == self.end { return None; }
        self.start += 1;
        Some(self.chars[self.start - 1])
    }
    fn pop_back(&mut self) -> Option<char> {
        if self.start == self.end { return None; }
        self.end -= 1;
        Some(self.chars[self.end])
    }
    fn write(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut rest = ShortChars { ..*self };
        while let Some(c) = rest.pop_front() { ok!(fmt::Write::write_char(f, c)); }
        Ok(())
    }

    pub(crate) fn one(c: char) -> Self { ShortChars { chars: [c; 10], start: 0, end: 1 } }
    fn escape_with_backslash(c: char) -> Self {
        let mut escape = Self::one('\\');
        escape.push(c);
        escape
    }
    pub(crate) fn unicode(c: char) -> Self {
        let mut escape = Self::escape_with_backslash('u');
        escape.push('{');
        let mut shift = (35 - (c as u32 | 1).leading_zeros()) & !3;
        while shift != 0 {
            shift -= 4;
            escape.push(b"0123456789abcdef"[(c as usize >> shift) & 15] as char);
        }
        escape.push('}');
        escape
    }
    pub(crate) fn ascii(c: char) -> Self {
        match c {
            '\t' => Self::escape_with_backslash('t'),
            '\r' => Self::escape_with_backslash('r'),
            '\n' => Self::escape_with_backslash('n'),
            '\\' | '\'' | '"' => Self::escape_with_backslash(c),
            ' '..='~' => Self::one(c),
            _ => Self::unicode(c),
        }
    }
    pub(crate) fn debug(c: char, escapes_marks: bool) -> Self {
        if c == '\0' {
            Self::escape_with_backslash('0')
        } else if needs_escape(c, escapes_marks) {
            Self::ascii(c)
        } else {
            Self::one(c)
        }
    }
}

macro_rules! expansions {
    ($($Name:ident $method:ident $c:ident => $expansion:expr;)*) => {$(
        #[derive(Clone, Debug)] pub struct $Name(ShortChars);
        impl char { pub fn $method(self) -> $Name { let $c = self; $Name($expansion) } }
        impl Iterator for $Name {
            type Item = char;
            #[inline] fn next(&mut self) -> Option<char> { self.0.pop_front() }
            #[inline] fn size_hint(&self) -> SizeHint { (self.0.end - self.0.start, Some(self.0.end - self.0.start)) }
        }
        impl ExactSizeIterator for $Name {}
        impl FusedIterator for $Name {}
        impl fmt::Display for $Name { fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result { self.0.write(f) } }
    )*};
}
expansions! {
    EscapeUnicode escape_unicode c => ShortChars::unicode(c);
    EscapeDefault escape_default c => ShortChars::ascii(c);
    EscapeDebug escape_debug c => ShortChars::debug(c, true);
    ToLowercase to_lowercase c => if c.is_ascii() {
        ShortChars::one(c.to_ascii_lowercase())
    } else {
        unicode::map_case(unicode::TO_LOWER, unicode::TO_LOWER_SPECIAL, c)
    };
    ToUppercase to_uppercase c => if c.is_ascii() {
        ShortChars::one(c.to_ascii_uppercase())
    } else {
        unicode::map_case(unicode::TO_UPPER, unicode::TO_UPPER_SPECIAL, c)
    };
}

impl DoubleEndedIterator for ToLowercase { fn next_back(&mut self) -> Option<char> { self.0.pop_back() } }
impl DoubleEndedIterator for ToUppercase { fn next_back(&mut self) -> Option<char> { self.0.pop_back() } }
