//! Owned counterparts of borrowed data, and `Cow`.
pub use core::borrow::{Borrow, BorrowMut};

use crate::string::String;
use crate::vec::Vec;
use core::cmp::Ordering;
use core::fmt::{Debug, Display};
use core::hash::{Hash, Hasher};
use core::ops::{Add, AddAssign, Deref};

pub trait ToOwned {
    type Owned: Borrow<Self>;
    #[must_use] fn to_owned(&self) -> Self::Owned;
    fn clone_into(&self, target: &mut Self::Owned) { *target = self.to_owned(); }
}
impl<T: Clone> ToOwned for T {
    type Owned = T;
    #[inline]
    fn to_owned(&self) -> T { self.clone() }
    fn clone_into(&self, target: &mut T) { target.clone_from(self) }
}

pub enum Cow<'a, B: ?Sized + ToOwned + 'a> { Borrowed(&'a B), Owned(<B as ToOwned>::Owned) }

impl<B: ?Sized + ToOwned> Cow<'_, B> {
    pub fn to_mut(&mut self) -> &mut B::Owned {
        if let Cow::Borrowed(borrowed) = *self { *self = Cow::Owned(B::to_owned(borrowed)); }
        match self { Cow::Owned(owned) => owned, Cow::Borrowed(_) => unreachable!() }
    }
    pub fn into_owned(self) -> B::Owned {
        match self { Cow::Borrowed(borrowed) => B::to_owned(borrowed), Cow::Owned(owned) => owned }
    }
}

impl<B: ?Sized + ToOwned> Deref for Cow<'_, B> {
    type Target = B;
    #[inline]
    fn deref(&self) -> &B {
        match self { Cow::Borrowed(borrowed) => *borrowed, Cow::Owned(owned) => <B::Owned as Borrow<B>>::borrow(owned) }
    }
}
impl<B: ?Sized + ToOwned> Clone for Cow<'_, B> {
    fn clone(&self) -> Self {
        match self {
            Cow::Borrowed(borrowed) => Cow::Borrowed(*borrowed),
            Cow::Owned(_) => Cow::Owned(B::to_owned(self)),
        }
    }
}
impl<B: ?Sized + ToOwned> Borrow<B> for Cow<'_, B> { fn borrow(&self) -> &B { &**self } }
impl<B: ?Sized + ToOwned> AsRef<B> for Cow<'_, B> { fn as_ref(&self) -> &B { &**self } }
impl<B: ?Sized + ToOwned> Default for Cow<'_, B> where B::Owned: Default {
    fn default() -> Self { Cow::Owned(Default::default()) }
}
impl<'b, B: ?Sized + ToOwned + PartialEq<C>, C: ?Sized + ToOwned> PartialEq<Cow<'b, C>> for Cow<'_, B> {
    fn eq(&self, other: &Cow<'b, C>) -> bool { B::eq(&**self, &**other) }
}
impl<B: ?Sized + ToOwned + Eq> Eq for Cow<'_, B> {}
impl<B: ?Sized + ToOwned + PartialOrd> PartialOrd for Cow<'_, B> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> { B::partial_cmp(&**self, &**other) }
}
impl<B: ?Sized + ToOwned + Ord> Ord for Cow<'_, B> {
    fn cmp(&self, other: &Self) -> Ordering { B::cmp(&**self, &**other) }
}
impl<B: ?Sized + ToOwned + Hash> Hash for Cow<'_, B> {
    fn hash<H: Hasher>(&self, state: &mut H) { B::hash(&**self, state) }
}

macro_rules! format_either {
    ($($format:ident)*) => {$(
        impl<B: ?Sized + ToOwned + $format> $format for Cow<'_, B> where B::Owned: $format {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                match self {
                    Cow::Borrowed(borrowed) => B::fmt(*borrowed, f),
                    Cow::Owned(owned) => $format::fmt(owned, f),
                }
            }
        }
    )*};
}
format_either!(Debug Display);

impl<'a> AddAssign<Cow<'a, str>> for Cow<'a, str> {
    fn add_assign(&mut self, text: Cow<'a, str>) {
        if self.is_empty() { *self = text } else if !text.is_empty() { self.to_mut().push_str(&text) }
    }
}
impl<'a> AddAssign<&'a str> for Cow<'a, str> {
    fn add_assign(&mut self, text: &'a str) { *self += Cow::Borrowed(text) }
}
impl<'a> Add<Cow<'a, str>> for Cow<'a, str> {
    type Output = Cow<'a, str>;
    fn add(mut self, text: Cow<'a, str>) -> Cow<'a, str> {
        self += text;
        self
    }
}
impl<'a> Add<&'a str> for Cow<'a, str> {
    type Output = Cow<'a, str>;
    fn add(self, text: &'a str) -> Cow<'a, str> { self + Cow::Borrowed(text) }
}

__impl_from! {
    ['a] &'a str => Cow<'a, str>, |text| Cow::Borrowed(text);
    ['a] &'a String => Cow<'a, str>, |text| Cow::Borrowed(text.as_str());
    ['a] String => Cow<'a, str>, |text| Cow::Owned(text);
    ['a, T: Clone] &'a [T] => Cow<'a, [T]>, |items| Cow::Borrowed(items);
    ['a, T: Clone, const N: usize] &'a [T; N] => Cow<'a, [T]>, |items| Cow::Borrowed(items as &[T]);
    ['a, T: Clone] &'a Vec<T> => Cow<'a, [T]>, |items| Cow::Borrowed(items.as_slice());
    ['a, T: Clone] Vec<T> => Cow<'a, [T]>, |items| Cow::Owned(items);
}

macro_rules! collect_owned {
    ($([$($generics:tt)*] $item:ty => $borrowed:ty;)*) => {$(
        impl<$($generics)*> FromIterator<$item> for Cow<'_, $borrowed> {
            fn from_iter<I: IntoIterator<Item = $item>>(items: I) -> Self { Cow::Owned(FromIterator::from_iter(items)) }
        }
    )*};
}
collect_owned! { [] char => str; ['b] &'b str => str; [] String => str; [T: Clone] T => [T]; }
