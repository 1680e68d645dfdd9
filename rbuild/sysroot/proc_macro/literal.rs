//! Literals, kept as their source text.
use crate::{LexError, Span, TokenStream, TokenTree};
use std::ffi::CStr;
use std::fmt::{self, Arguments, Debug, Display, Formatter};
use std::rc::Rc;

#[derive(Clone)]
pub struct Literal { pub(crate) text: Rc<str>, pub(crate) span: Span }

macro_rules! integers {
    ($($type:ident $suffixed:ident $unsuffixed:ident),*) => {$(
        pub fn $suffixed(n: $type) -> Literal { Literal::new(format_args!("{n}{}", stringify!($type))) }
        pub fn $unsuffixed(n: $type) -> Literal { Literal::new(format_args!("{n}")) }
    )*};
}

macro_rules! floats {
    ($($type:ident $suffixed:ident $unsuffixed:ident),*) => {$(
        pub fn $suffixed(n: $type) -> Literal { Literal::from_float(n.is_finite(), n.to_string(), stringify!($type)) }
        pub fn $unsuffixed(n: $type) -> Literal { Literal::from_float(n.is_finite(), n.to_string(), "") }
    )*};
}

/// The bytes between quotes. With `keeps_unicode`, printable characters beyond ASCII are not escaped.
fn create_quoted_literal(prefix: &str, quote: char, bytes: &[u8], keeps_unicode: bool) -> Literal {
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        for c in chunk.valid().chars() {
            match c {
                '\0' => text.push_str("\\0"),
                '"' | '\'' if c != quote => text.push(c),
                _ if keeps_unicode => text.extend(c.escape_debug()),
                _ => text.push_str(&c.encode_utf8(&mut [0; 4]).as_bytes().escape_ascii().to_string()),
            }
        }
        if !chunk.invalid().is_empty() { text.push_str(&chunk.invalid().escape_ascii().to_string()); }
    }
    Literal::new(format_args!("{prefix}{quote}{text}{quote}"))
}

impl Literal {
    fn new(text: Arguments<'_>) -> Literal { Literal { text: Rc::from(fmt::format(text)), span: Span::call_site() } }
    fn from_float(is_finite: bool, digits: String, suffix: &str) -> Literal {
        if !is_finite { panic!("Invalid float literal {digits}") }
        Literal::new(format_args!("{digits}{}", if suffix.is_empty() && !digits.contains('.') { ".0" } else { suffix }))
    }
    integers!(
        u8 u8_suffixed u8_unsuffixed, u16 u16_suffixed u16_unsuffixed, u32 u32_suffixed u32_unsuffixed,
        u64 u64_suffixed u64_unsuffixed, u128 u128_suffixed u128_unsuffixed, usize usize_suffixed usize_unsuffixed,
        i8 i8_suffixed i8_unsuffixed, i16 i16_suffixed i16_unsuffixed, i32 i32_suffixed i32_unsuffixed,
        i64 i64_suffixed i64_unsuffixed, i128 i128_suffixed i128_unsuffixed, isize isize_suffixed isize_unsuffixed
    );
    floats!(f32 f32_suffixed f32_unsuffixed, f64 f64_suffixed f64_unsuffixed);
    pub fn string(text: &str) -> Literal { create_quoted_literal("", '"', text.as_bytes(), true) }
    pub fn character(c: char) -> Literal {
        create_quoted_literal("", '\'', c.encode_utf8(&mut [0; 4]).as_bytes(), true)
    }
    pub fn byte_character(byte: u8) -> Literal { create_quoted_literal("b", '\'', &[byte], false) }
    pub fn byte_string(bytes: &[u8]) -> Literal { create_quoted_literal("b", '"', bytes, false) }
    pub fn c_string(text: &CStr) -> Literal { create_quoted_literal("c", '"', text.to_bytes(), true) }
    pub fn span(&self) -> Span { self.span }
    pub fn set_span(&mut self, span: Span) { self.span = span; }
}

impl std::str::FromStr for Literal {
    type Err = LexError;
    fn from_str(source: &str) -> Result<Literal, LexError> {
        let unsigned = match source.as_bytes() { [b'-', b'0'..=b'9', ..] => &source[1..], _ => source };
        match TokenStream::from_str(unsigned)?.entries() {
            [entry] if matches!(&entry.tree, TokenTree::Literal(literal) if *literal.text == *unsigned) => {
                Ok(Literal::new(format_args!("{source}")))
            }
            _ => Err(LexError::new()),
        }
    }
}
impl Display for Literal { fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result { f.pad(&self.text) } }
impl Debug for Literal {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.debug_struct("Literal").field("text", &&*self.text).field("span", &self.span).finish()
    }
}
