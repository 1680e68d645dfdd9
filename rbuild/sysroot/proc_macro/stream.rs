//! `TokenStream`: a shared list of trees, copied when it is changed.
use crate::{Delimiter, Spacing, TokenTree};
use std::fmt::{self, Debug, Display, Formatter};
use std::marker::PhantomData;
use std::rc::Rc;

/// `no_trailing_space` means that no white space followed the tree in the source.
#[derive(Clone)]
pub(crate) struct Entry { pub tree: TokenTree, pub no_trailing_space: bool }

#[derive(Clone, Default)]
pub struct TokenStream(Option<Rc<Vec<Entry>>>);

impl TokenStream {
    pub fn new() -> TokenStream { TokenStream(None) }
    pub fn is_empty(&self) -> bool { self.entries().is_empty() }
    pub(crate) fn entries(&self) -> &[Entry] { match &self.0 { Some(entries) => entries, None => &[] } }
    pub(crate) fn entries_mut(&mut self) -> &mut Vec<Entry> { Rc::make_mut(self.0.get_or_insert_with(Rc::default)) }
    pub(crate) fn push(&mut self, tree: TokenTree) { self.entries_mut().push(Entry { tree, no_trailing_space: false }) }
    fn append(&mut self, other: TokenStream) {
        if self.is_empty() { *self = other } else { self.entries_mut().extend_from_slice(other.entries()) }
    }
}

macro_rules! collects {
    ($($item:ty => $add:ident),*) => {$(
        impl Extend<$item> for TokenStream {
            fn extend<I: IntoIterator<Item = $item>>(&mut self, items: I) { for item in items { self.$add(item); } }
        }
        impl FromIterator<$item> for TokenStream {
            fn from_iter<I: IntoIterator<Item = $item>>(items: I) -> TokenStream {
                let mut stream = TokenStream(None);
                for item in items { stream.$add(item); }
                stream
            }
        }
    )*};
}
collects!(TokenTree => push, TokenStream => append);

impl From<TokenTree> for TokenStream {
    fn from(tree: TokenTree) -> TokenStream {
        TokenStream(Some(Rc::new(vec![Entry { tree, no_trailing_space: false }])))
    }
}

#[derive(Clone)]
pub struct IntoIter { stream: TokenStream, next: usize }

impl IntoIterator for TokenStream {
    type Item = TokenTree;
    type IntoIter = IntoIter;
    fn into_iter(self) -> IntoIter { IntoIter { stream: self, next: 0 } }
}
impl Iterator for IntoIter {
    type Item = TokenTree;
    fn next(&mut self) -> Option<TokenTree> {
        let tree = self.stream.entries().get(self.next)?.tree.clone();
        self.next += 1;
        Some(tree)
    }
    fn size_hint(&self) -> (usize, Option<usize>) {
        let left = self.stream.entries().len() - self.next;
        (left, Some(left))
    }
}

pub struct LexError(PhantomData<*const ()>);

impl LexError {
    pub(crate) fn new() -> LexError { LexError(PhantomData) }
}
impl std::error::Error for LexError {}
impl Debug for LexError { fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result { f.write_str("LexError") } }
impl Display for LexError {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result { f.write_str("cannot parse string into token stream") }
}

impl std::str::FromStr for TokenStream {
    type Err = LexError;
    fn from_str(source: &str) -> Result<TokenStream, LexError> { crate::bridge::lex(source).ok_or(LexError::new()) }
}

/// Omits redundant spaces, where that cannot join two tokens.
fn needs_space(left: &Entry, right: &TokenTree) -> bool {
    match (&left.tree, right) {
        (TokenTree::Punct(punct), _) if punct.spacing == Spacing::Joint => false,
        (TokenTree::Punct(_), TokenTree::Punct(_)) => true,
        (TokenTree::Ident(_) | TokenTree::Literal(_), TokenTree::Ident(_) | TokenTree::Literal(_)) => true,
        _ if left.no_trailing_space => false,
        (TokenTree::Punct(punct), TokenTree::Ident(_)) => !matches!(punct.ch, '.' | '$'),
        (TokenTree::Punct(punct), TokenTree::Group(group)) => punct.ch != '#' || group.delimiter != Delimiter::Bracket,
        (TokenTree::Literal(_), TokenTree::Punct(punct)) => !matches!(punct.ch, ',' | ';'),
        (_, TokenTree::Punct(punct)) => !matches!(punct.ch, ',' | ';' | '.'),
        (TokenTree::Ident(ident), TokenTree::Group(group)) => {
            group.delimiter != Delimiter::Parenthesis
                || matches!(
                    &*ident.name, "as" | "else" | "for" | "if" | "in" | "let" | "match" | "mut" | "return" | "while"
                )
        }
        _ => true,
    }
}

impl Display for TokenStream {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut previous = None;
        for entry in self.entries() {
            if let Some(previous) = previous && needs_space(previous, &entry.tree) { f.write_str(" ")?; }
            Display::fmt(&entry.tree, f)?;
            previous = Some(entry);
        }
        Ok(())
    }
}
impl Debug for TokenStream {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str("TokenStream ")?;
        f.debug_list().entries(self.clone()).finish()
    }
}
