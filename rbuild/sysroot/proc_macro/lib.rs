//! The API of procedural macros. A macro crate is built as a program, which the compiler talks to over pipes.
#[doc(hidden)]
pub mod bridge;
mod literal;
mod observer;
mod span;
mod statics;
mod stream;
mod tree;

pub use literal::Literal;
pub use span::Span;
pub use stream::{LexError, TokenStream};
pub use tree::{Delimiter, Group, Ident, Punct, Spacing, TokenTree};

pub mod token_stream {
    pub use crate::stream::IntoIter;
}

pub fn is_available() -> bool { bridge::is_expanding() }
