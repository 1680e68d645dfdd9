//! The traits of `Vec`.
use super::{Vec, from_array};
use crate::borrow::Cow;
use crate::boxed::Box;
use core::borrow::{Borrow, BorrowMut};
use core::cmp::Ordering;
use core::hash::{Hash, Hasher};
use core::intrinsics::read;
use core::ops::{Deref, DerefMut, Index, IndexMut};
use core::slice::{Iter, IterMut, SliceIndex};

impl<T> Deref for Vec<T> {
    type Target = [T];
    #[inline]
    fn deref(&self) -> &[T] { unsafe { &*raw_slice!(T, self.ptr.0, self.len) } }
}
impl<T> DerefMut for Vec<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] { unsafe { &mut *raw_slice!(T, self.ptr.0, self.len) } }
}
impl<T, I: SliceIndex<[T]>> Index<I> for Vec<T> {
    type Output = I::Output;
    #[inline]
    #[track_caller]
    fn index(&self, index: I) -> &I::Output { index.index(unsafe { &*raw_slice!(T, self.ptr.0, self.len) }) }
}
impl<T, I: SliceIndex<[T]>> IndexMut<I> for Vec<T> {
    #[inline]
    #[track_caller]
    fn index_mut(&mut self, index: I) -> &mut I::Output {
        index.index_mut(unsafe { &mut *raw_slice!(T, self.ptr.0, self.len) })
    }
}

impl<T: Clone> Clone for Vec<T> {
    #[inline]
    fn clone(&self) -> Vec<T> { <[T]>::to_vec(self) }
    fn clone_from(&mut self, source: &Vec<T>) { crate::borrow::ToOwned::clone_into(source.as_slice(), self) }
}
__impl_default! { [T] Vec<T> = Vec::new(); }
__impl_fmt! { [T: core::fmt::Debug] Debug for Vec<T>, |this, f| <[T] as core::fmt::Debug>::fmt(this, f); }
impl<T: Hash> Hash for Vec<T> {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) { <[T]>::hash(self, state) }
}

__impl_into_iterator! {
    ['a, T] &'a Vec<T> => Iter<'a, T>, &'a T, |this| <[T]>::iter(this);
    ['a, T] &'a mut Vec<T> => IterMut<'a, T>, &'a mut T, |this| <[T]>::iter_mut(this);
}
impl<T> FromIterator<T> for Vec<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Vec<T> {
        let mut items = items.into_iter();
        let Some(first) = items.next() else { return Vec::new() };
        let mut vec = Vec::with_capacity(saturating_increment(items.size_hint().0));
        vec.push(first);
        while let Some(item) = items.next() { vec.push(item); }
        vec
    }
}

fn saturating_increment(count: usize) -> usize { if count == !0 { count } else { count + 1 } }

impl<T> Extend<T> for Vec<T> {
    fn extend<I: IntoIterator<Item = T>>(&mut self, items: I) {
        let mut items = items.into_iter();
        self.reserve(items.size_hint().0);
        while let Some(item) = items.next() { self.push(item); }
    }
}
impl<'a, T: Copy + 'a> Extend<&'a T> for Vec<T> {
    fn extend<I: IntoIterator<Item = &'a T>>(&mut self, items: I) {
        let mut items = items.into_iter();
        self.reserve(items.size_hint().0);
        while let Some(item) = items.next() { self.push(*item); }
    }
}

macro_rules! slice_equality {
    ($([$($generics:tt)*] $left:ty, $right:ty $(where T: $bound:ident)?;)*) => {$(
        impl<T: PartialEq<U> $(+ $bound)?, U, $($generics)*> PartialEq<$right> for $left {
            #[inline]
            fn eq(&self, other: &$right) -> bool {
                let (left, right): (&[T], &[U]) = (&*self, &other[..]);
                <[T] as PartialEq<[U]>>::eq(left, right)
            }
        }
    )*};
}
impl<T: PartialEq<U>, U> PartialEq<Vec<U>> for Vec<T> {
    #[inline]
    fn eq(&self, other: &Vec<U>) -> bool { <[T] as PartialEq<[U]>>::eq(self, other) }
}
slice_equality! {
    [] Vec<T>, &[U];
    [] Vec<T>, &mut [U];
    [] Vec<T>, [U];
    [const N: usize] Vec<T>, [U; N];
    [const N: usize] Vec<T>, &[U; N];
    [] &[T], Vec<U>;
    [] &mut [T], Vec<U>;
    [] [T], Vec<U>;
    [] Cow<'_, [T]>, Vec<U> where T: Clone;
    [] Cow<'_, [T]>, &[U] where T: Clone;
    [] Cow<'_, [T]>, &mut [U] where T: Clone;
}
impl<T: Eq> Eq for Vec<T> {}
impl<T: PartialOrd> PartialOrd for Vec<T> {
    fn partial_cmp(&self, other: &Vec<T>) -> Option<Ordering> { <[T] as PartialOrd>::partial_cmp(self, other) }
}
impl<T: Ord> Ord for Vec<T> {
    fn cmp(&self, other: &Vec<T>) -> Ordering { <[T] as Ord>::cmp(self, other) }
}

impl<T> AsRef<Vec<T>> for Vec<T> { #[inline] fn as_ref(&self) -> &Vec<T> { self } }
impl<T> AsMut<Vec<T>> for Vec<T> { #[inline] fn as_mut(&mut self) -> &mut Vec<T> { self } }
impl<T> AsRef<[T]> for Vec<T> { #[inline] fn as_ref(&self) -> &[T] { self } }
impl<T> AsMut<[T]> for Vec<T> { #[inline] fn as_mut(&mut self) -> &mut [T] { self } }
impl<T> Borrow<[T]> for Vec<T> { #[inline] fn borrow(&self) -> &[T] { self } }
impl<T> BorrowMut<[T]> for Vec<T> { #[inline] fn borrow_mut(&mut self) -> &mut [T] { self } }

__impl_from! {
    [T: Clone] &[T] => Vec<T>, |items| items.to_vec();
    [T: Clone] &mut [T] => Vec<T>, |items| items.to_vec();
    [T: Clone, const N: usize] &[T; N] => Vec<T>, |items| items.to_vec();
    [T: Clone, const N: usize] &mut [T; N] => Vec<T>, |items| items.to_vec();
    [T, const N: usize] [T; N] => Vec<T>, |items| from_array(items);
    [T] Box<[T]> => Vec<T>, |items| items.into_vec();
    [T: Clone] Cow<'_, [T]> => Vec<T>, |items| items.into_owned();
    [] &str => Vec<u8>, |text| text.as_bytes().to_vec();
}
impl<T, const N: usize> TryFrom<Vec<T>> for [T; N] {
    type Error = Vec<T>;
    fn try_from(mut items: Vec<T>) -> Result<[T; N], Vec<T>> {
        if items.len != N { return Err(items); }
        items.len = 0;
        Ok(unsafe { read(items.ptr.0 as *const [T; N]) })
    }
}
