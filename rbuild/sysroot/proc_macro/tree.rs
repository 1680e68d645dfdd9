//! Token trees: groups, identifiers and punctuation.
use crate::{Literal, Span, TokenStream};
use std::fmt::{self, Debug, Display, Formatter};
use std::rc::Rc;

#[derive(Clone)]
pub enum TokenTree { Group(Group), Ident(Ident), Punct(Punct), Literal(Literal) }

macro_rules! each_variant {
    ($tree:expr, |$token:ident| $body:expr) => {
        match $tree {
            TokenTree::Group($token) => $body,
            TokenTree::Ident($token) => $body,
            TokenTree::Punct($token) => $body,
            TokenTree::Literal($token) => $body,
        }
    };
}

impl TokenTree {
    pub fn span(&self) -> Span { each_variant!(self, |token| token.span()) }
    pub fn set_span(&mut self, span: Span) { each_variant!(self, |token| token.set_span(span)) }
}
impl Display for TokenTree {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result { each_variant!(self, |token| Display::fmt(token, f)) }
}
impl Debug for TokenTree {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result { each_variant!(self, |token| Debug::fmt(token, f)) }
}

macro_rules! variants {
    ($($name:ident)*) => {$(
        impl From<$name> for TokenTree { fn from(token: $name) -> TokenTree { TokenTree::$name(token) } }
        impl Extend<$name> for TokenStream {
            fn extend<I: IntoIterator<Item = $name>>(&mut self, tokens: I) {
                for token in tokens { self.push(TokenTree::$name(token)); }
            }
        }
    )*};
}
variants!(Group Ident Punct Literal);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delimiter { Parenthesis, Brace, Bracket, None }

impl Delimiter {
    pub(crate) fn delimiter_strings(self) -> (&'static str, &'static str) {
        match self {
            Delimiter::Parenthesis => ("(", ")"),
            Delimiter::Brace => ("{", "}"),
            Delimiter::Bracket => ("[", "]"),
            Delimiter::None => ("", ""),
        }
    }
}

#[derive(Clone)]
pub struct Group {
    pub(crate) delimiter: Delimiter,
    pub(crate) stream: TokenStream,
    pub(crate) open: Span,
    pub(crate) close: Span,
}

impl Group {
    pub fn new(delimiter: Delimiter, stream: TokenStream) -> Group {
        Group { delimiter, stream, open: Span::call_site(), close: Span::call_site() }
    }
    pub fn delimiter(&self) -> Delimiter { self.delimiter }
    pub fn stream(&self) -> TokenStream { self.stream.clone() }
    pub fn span(&self) -> Span {
        let flag = if self.open.location == self.close.location { 0 } else { crate::span::WHOLE_GROUP };
        Span { location: self.open.location | flag, ..self.open }
    }
    pub fn span_open(&self) -> Span { self.open }
    pub fn span_close(&self) -> Span { self.close }
    pub fn set_span(&mut self, span: Span) { (self.open, self.close) = (span, span); }
}
impl Display for Group {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (open, close) = self.delimiter.delimiter_strings();
        let padding = if self.delimiter == Delimiter::Brace && !self.stream.is_empty() { " " } else { "" };
        write!(f, "{open}{padding}{}{padding}{close}", self.stream)
    }
}
impl Debug for Group {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.debug_struct("Group")
            .field("delimiter", &self.delimiter)
            .field("stream", &self.stream)
            .field("span", &self.open)
            .finish()
    }
}

#[derive(Clone)]
pub struct Ident { pub(crate) name: Rc<str>, pub(crate) is_raw: bool, pub(crate) span: Span }

fn is_identifier(name: &str) -> bool {
    // The compiler has the Unicode tables.
    if !name.is_ascii() {
        let Some(stream) = crate::bridge::lex(name) else { return false };
        return matches!(
            stream.entries(), [entry] if matches!(&entry.tree, TokenTree::Ident(ident) if *ident.name == *name)
        );
    }
    for byte in name.as_bytes() {
        if !matches!(*byte, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_') { return name == "$crate"; }
    }
    !matches!(name.as_bytes(), [] | [b'0'..=b'9', ..])
}

impl Ident {
    pub fn new(name: &str, span: Span) -> Ident {
        if !is_identifier(name) { panic!("`{name:?}` is not a valid identifier") }
        Ident { name: Rc::from(name), is_raw: false, span }
    }
    pub fn new_raw(name: &str, span: Span) -> Ident {
        if matches!(name, "_" | "super" | "self" | "Self" | "crate" | "$crate") {
            panic!("`{name}` cannot be a raw identifier")
        }
        Ident { is_raw: true, ..Ident::new(name, span) }
    }
    pub fn span(&self) -> Span { self.span }
    pub fn set_span(&mut self, span: Span) { self.span = span; }
}
impl Display for Ident {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.is_raw { f.write_str("r#")?; }
        f.pad(&self.name)
    }
}
impl Debug for Ident {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.debug_struct("Ident").field("ident", &self.to_string()).field("span", &self.span).finish()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spacing { Joint, Alone }

#[derive(Clone, Debug)]
pub struct Punct { pub(crate) ch: char, pub(crate) spacing: Spacing, pub(crate) span: Span }

impl Punct {
    pub fn new(ch: char, spacing: Spacing) -> Punct {
        if !matches!(ch, '!' | '#'..='\'' | '*'..='/' | ':'..='@' | '^' | '|' | '~') {
            panic!("unsupported character `{ch:?}`")
        }
        Punct { ch, spacing, span: Span::call_site() }
    }
    pub fn as_char(&self) -> char { self.ch }
    pub fn spacing(&self) -> Spacing { self.spacing }
    pub fn span(&self) -> Span { self.span }
    pub fn set_span(&mut self, span: Span) { self.span = span; }
}
impl Display for Punct { fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result { fmt::Write::write_char(f, self.ch) } }
impl PartialEq<char> for Punct { fn eq(&self, ch: &char) -> bool { self.ch == *ch } }
impl PartialEq<Punct> for char { fn eq(&self, punct: &Punct) -> bool { *self == punct.ch } }
