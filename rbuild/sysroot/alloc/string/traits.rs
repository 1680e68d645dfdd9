//! The traits of `String`.
use super::{FromUtf8Error, String};
use crate::borrow::Cow;
use crate::boxed::Box;
use crate::vec::Vec;
use core::borrow::{Borrow, BorrowMut};
use core::cmp::Ordering;
use core::fmt;
use core::hash::{Hash, Hasher};
use core::intrinsics::ptr_from_parts;
use core::ops::{Add, AddAssign, Deref, DerefMut, Index, IndexMut};
use core::slice::SliceIndex;
use core::str::pattern::Pattern;

impl Deref for String {
    type Target = str;
    #[inline]
    fn deref(&self) -> &str { unsafe { &*ptr_from_parts::<str>(self.vec.ptr.0 as *const (), self.vec.len) } }
}
impl DerefMut for String {
    #[inline]
    fn deref_mut(&mut self) -> &mut str { self.as_mut_str() }
}
impl<I: SliceIndex<str>> Index<I> for String {
    type Output = I::Output;
    #[inline]
    #[track_caller]
    fn index(&self, index: I) -> &I::Output { index.index(self.as_str()) }
}
impl<I: SliceIndex<str>> IndexMut<I> for String {
    #[inline]
    #[track_caller]
    fn index_mut(&mut self, index: I) -> &mut I::Output { index.index_mut(self.as_mut_str()) }
}

impl Clone for String {
    fn clone(&self) -> String { self.as_str().to_string() }
    fn clone_from(&mut self, source: &String) {
        self.vec.len = 0;
        self.push_str(source);
    }
}
__impl_default! { [] String = String::new(); }
__impl_fmt! {
    [] Display for String, |this, f| f.pad(this);
    [] Debug for String, |this, f| <str as fmt::Debug>::fmt(this, f);
}
impl fmt::Write for String {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.push_str(text);
        Ok(())
    }
    fn write_char(&mut self, c: char) -> fmt::Result {
        self.push(c);
        Ok(())
    }
}
impl Hash for String {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) { str::hash(self, state) }
}

macro_rules! text_equality {
    ($($left:ty, $right:ty;)*) => {$(
        impl<'a, 'b> PartialEq<$right> for $left {
            #[inline]
            fn eq(&self, other: &$right) -> bool { <str as PartialEq>::eq(self, other) }
        }
    )*};
}
text_equality! {
    String, String; String, str; str, String; String, &'a str; &'a str, String;
    Cow<'a, str>, str; str, Cow<'a, str>; Cow<'a, str>, &'b str; &'b str, Cow<'a, str>;
    Cow<'a, str>, String; String, Cow<'a, str>;
}
impl Eq for String {}
impl PartialOrd for String {
    fn partial_cmp(&self, other: &String) -> Option<Ordering> { Some(<str as Ord>::cmp(self, other)) }
}
impl Ord for String {
    fn cmp(&self, other: &String) -> Ordering { <str as Ord>::cmp(self, other) }
}

impl Add<&str> for String {
    type Output = String;
    fn add(mut self, text: &str) -> String {
        self.push_str(text);
        self
    }
}
impl AddAssign<&str> for String {
    #[inline]
    fn add_assign(&mut self, text: &str) { self.push_str(text) }
}

macro_rules! collect_text {
    ($($item:ty, |$text:ident, $piece:ident| $push:expr;)*) => {$(
        impl<'a> Extend<$item> for String {
            fn extend<I: IntoIterator<Item = $item>>(&mut self, pieces: I) {
                let $text = self;
                for $piece in pieces { $push }
            }
        }
        impl<'a> FromIterator<$item> for String {
            fn from_iter<I: IntoIterator<Item = $item>>(pieces: I) -> String {
                let mut $text = String::new();
                for $piece in pieces { $push }
                $text
            }
        }
        impl<'a> FromIterator<$item> for Box<str> {
            fn from_iter<I: IntoIterator<Item = $item>>(pieces: I) -> Self {
                String::from_iter(pieces).into_boxed_str()
            }
        }
    )*};
}
collect_text! {
    char, |text, c| text.push(c);
    &'a char, |text, c| text.push(*c);
    &'a str, |text, piece| text.push_str(piece);
    String, |text, piece| text.push_str(&piece);
    Box<str>, |text, piece| text.push_str(&piece);
    Cow<'a, str>, |text, piece| text.push_str(&piece);
}

impl AsRef<str> for String { #[inline] fn as_ref(&self) -> &str { self } }
impl AsMut<str> for String { #[inline] fn as_mut(&mut self) -> &mut str { self } }
impl AsRef<[u8]> for String { #[inline] fn as_ref(&self) -> &[u8] { self.as_bytes() } }
impl Borrow<str> for String { #[inline] fn borrow(&self) -> &str { self } }
impl BorrowMut<str> for String { #[inline] fn borrow_mut(&mut self) -> &mut str { self } }

__impl_from! {
    [] &str => String, |text| text.to_string();
    [] &mut str => String, |text| str::to_string(text);
    [] &String => String, |text| text.clone();
    [] Box<str> => String, |text| text.into_string();
    [] Cow<'_, str> => String, |text| text.into_owned();
    [] char => String, |c| str::to_string(c.encode_utf8(&mut [0; 4]));
    [] String => Vec<u8>, |text| text.into_bytes();
}
impl TryFrom<Vec<u8>> for String {
    type Error = FromUtf8Error;
    fn try_from(bytes: Vec<u8>) -> Result<String, FromUtf8Error> { String::from_utf8(bytes) }
}
impl core::str::FromStr for String {
    type Err = core::convert::Infallible;
    fn from_str(text: &str) -> Result<String, Self::Err> { Ok(text.to_string()) }
}

impl<'b> Pattern for &'b String {
    type Searcher<'a> = <&'b str as Pattern>::Searcher<'a>;
    fn into_searcher(self, haystack: &str) -> Self::Searcher<'_> { self.as_str().into_searcher(haystack) }
}
