//! Optional values.

use crate::convert::Infallible;
use crate::iter::{FusedIterator, Product, Sum, consume_until_residual};
use crate::ops::{ControlFlow, Deref, DerefMut, FromResidual, Try};
use crate::panicking::{panic_display, panic_str};
use crate::pin::Pin;
use crate::{intrinsics, mem, slice};

#[derive(Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Option<T> { None, Some(T) }

impl<T> Option<T> {
    #[must_use] #[inline] pub const fn is_some(&self) -> bool { matches!(*self, Some(_)) }
    #[must_use] #[inline] pub const fn is_none(&self) -> bool { matches!(*self, None) }
    #[inline]
    #[must_use] pub fn is_some_and(self, f: impl FnOnce(T) -> bool) -> bool {
        match self { Some(x) => f(x), None => false }
    }
    #[inline]
    #[must_use] pub fn is_none_or(self, f: impl FnOnce(T) -> bool) -> bool {
        match self { Some(x) => f(x), None => true }
    }
    #[inline] pub const fn as_ref(&self) -> Option<&T> { match self { Some(x) => Some(x), None => None } }
    #[inline] pub const fn as_mut(&mut self) -> Option<&mut T> { match self { Some(x) => Some(x), None => None } }
    #[inline]
    #[must_use]
    pub const fn as_pin_ref(self: Pin<&Self>) -> Option<Pin<&T>> {
        match self.__pointer { Some(x) => Some(Pin { __pointer: x }), None => None }
    }
    #[inline]
    #[must_use]
    pub const fn as_pin_mut(self: Pin<&mut Self>) -> Option<Pin<&mut T>> {
        match self.__pointer { Some(x) => Some(Pin { __pointer: x }), None => None }
    }
    #[must_use]
    #[inline] pub const fn as_slice(&self) -> &[T] { match self { Some(x) => slice::from_ref(x), None => &[] } }
    #[inline]
    #[must_use]
    pub const fn as_mut_slice(&mut self) -> &mut [T] {
        match self { Some(x) => slice::from_mut(x), None => &mut [] }
    }
    #[inline]
    #[track_caller]
    pub const fn expect(self, message: &str) -> T {
        match self { Some(x) => x, None => expect_failed(message) }
    }
    #[inline] #[track_caller] pub const fn unwrap(self) -> T { match self { Some(x) => x, None => unwrap_failed() } }
    #[inline] pub fn unwrap_or(self, default: T) -> T { match self { Some(x) => x, None => default } }
    #[inline]
    #[track_caller]
    pub fn unwrap_or_else<F: FnOnce() -> T>(self, f: F) -> T {
        match self { Some(x) => x, None => f() }
    }
    #[inline] pub fn unwrap_or_default(self) -> T where T: Default { match self { Some(x) => x, None => T::default() } }
    #[inline]
    pub const unsafe fn unwrap_unchecked(self) -> T {
        match self { Some(x) => x, None => unsafe { intrinsics::unreachable() } }
    }
    #[inline]
    pub fn map<U, F: FnOnce(T) -> U>(self, f: F) -> Option<U> {
        match self { Some(x) => Some(f(x)), None => None }
    }
    #[inline] pub fn inspect<F: FnOnce(&T)>(self, f: F) -> Self { if let Some(x) = &self { f(x) } self }
    #[inline]
    #[must_use] pub fn map_or<U, F: FnOnce(T) -> U>(self, default: U, f: F) -> U {
        match self { Some(x) => f(x), None => default }
    }
    #[inline]
    pub fn map_or_else<U, D: FnOnce() -> U, F: FnOnce(T) -> U>(self, default: D, f: F) -> U {
        match self { Some(x) => f(x), None => default() }
    }
    #[inline] pub fn ok_or<E>(self, error: E) -> Result<T, E> { match self { Some(x) => Ok(x), None => Err(error) } }
    #[inline]
    pub fn ok_or_else<E, F: FnOnce() -> E>(self, f: F) -> Result<T, E> {
        match self { Some(x) => Ok(x), None => Err(f()) }
    }
    #[inline]
    pub fn as_deref(&self) -> Option<&T::Target> where T: Deref {
        match self { Some(x) => Some(T::deref(x)), None => None }
    }
    #[inline]
    pub fn as_deref_mut(&mut self) -> Option<&mut T::Target> where T: DerefMut {
        match self { Some(x) => Some(T::deref_mut(x)), None => None }
    }
    #[inline] pub fn iter(&self) -> Iter<'_, T> { Iter { item: self.as_ref() } }
    #[inline] pub fn iter_mut(&mut self) -> IterMut<'_, T> { IterMut { item: self.as_mut() } }
    #[inline] pub fn and<U>(self, other: Option<U>) -> Option<U> { match self { Some(_) => other, None => None } }
    #[inline]
    pub fn and_then<U, F: FnOnce(T) -> Option<U>>(self, f: F) -> Option<U> {
        match self { Some(x) => f(x), None => None }
    }
    #[inline]
    pub fn filter<P: FnOnce(&T) -> bool>(self, predicate: P) -> Self {
        match self { Some(x) => if predicate(&x) { Some(x) } else { None }, None => None }
    }
    #[inline] pub fn or(self, other: Self) -> Self { match self { Some(_) => self, None => other } }
    #[inline] pub fn or_else<F: FnOnce() -> Self>(self, f: F) -> Self { match self { Some(_) => self, None => f() } }
    #[inline]
    pub fn xor(self, other: Self) -> Self {
        match (self, other) { (Some(x), None) | (None, Some(x)) => Some(x), _ => None }
    }
    #[inline]
    #[must_use]
    pub fn insert(&mut self, value: T) -> &mut T {
        *self = Some(value);
        match self { Some(x) => x, None => unsafe { intrinsics::unreachable() } }
    }
    #[inline]
    pub fn get_or_insert(&mut self, value: T) -> &mut T {
        match self { Some(x) => x, None => self.insert(value) }
    }
    #[inline] pub fn get_or_insert_default(&mut self) -> &mut T where T: Default { self.get_or_insert_with(T::default) }
    #[inline]
    pub fn get_or_insert_with<F: FnOnce() -> T>(&mut self, f: F) -> &mut T {
        match self { Some(x) => x, None => self.insert(f()) }
    }
    #[inline]
    pub const fn take(&mut self) -> Self {
        unsafe {
            let old = intrinsics::read::<Self>(self);
            intrinsics::write::<Self>(self, None);
            old
        }
    }
    pub fn take_if<P: FnOnce(&mut T) -> bool>(&mut self, predicate: P) -> Self {
        if predicate(some!(self.as_mut())) { self.take() } else { None }
    }
    #[inline] pub const fn replace(&mut self, value: T) -> Self { mem::replace(self, Some(value)) }
    #[inline] pub fn zip<U>(self, other: Option<U>) -> Option<(T, U)> { Some((some!(self), some!(other))) }
}

#[track_caller] const fn unwrap_failed() -> ! { panic_str("called `Option::unwrap()` on a `None` value") }
#[track_caller] const fn expect_failed(message: &str) -> ! { panic_display(&message) }

impl<T, U> Option<(T, U)> {
    #[inline]
    pub fn unzip(self) -> (Option<T>, Option<U>) {
        match self { Some((a, b)) => (Some(a), Some(b)), None => (None, None) }
    }
}

impl<T> Option<&T> {
    #[must_use]
    #[inline] pub const fn copied(self) -> Option<T> where T: Copy { match self { Some(x) => Some(*x), None => None } }
    #[inline]
    #[must_use]
    pub fn cloned(self) -> Option<T> where T: Clone {
        match self { Some(x) => Some(T::clone(x)), None => None }
    }
}

impl<T> Option<&mut T> {
    #[inline] #[must_use]
    pub const fn copied(self) -> Option<T> where T: Copy { match self { Some(x) => Some(*x), None => None } }
    #[inline]
    #[must_use] pub fn cloned(self) -> Option<T> where T: Clone {
        match self { Some(x) => Some(T::clone(x)), None => None }
    }
}

impl<T, E> Option<Result<T, E>> {
    #[inline]
    pub const fn transpose(self) -> Result<Option<T>, E> {
        match self { Some(Ok(x)) => Ok(Some(x)), Some(Err(e)) => Err(e), None => Ok(None) }
    }
}

impl<T> Option<Option<T>> {
    #[inline] pub const fn flatten(self) -> Option<T> { match self { Some(x) => x, None => None } }
}

impl<T: Clone> Clone for Option<T> {
    #[inline] fn clone(&self) -> Self { match self { Some(x) => Some(T::clone(x)), None => None } }
    fn clone_from(&mut self, source: &Self) {
        match (self, source) { (Some(to), Some(from)) => to.clone_from(from), (to, from) => *to = from.clone() }
    }
}

impl<T> Default for Option<T> { #[inline] fn default() -> Self { None } }
impl<T> From<T> for Option<T> { #[inline] fn from(value: T) -> Self { Some(value) } }
impl<'a, T> From<&'a Option<T>> for Option<&'a T> {
    #[inline] fn from(option: &'a Option<T>) -> Self { option.as_ref() }
}
impl<'a, T> From<&'a mut Option<T>> for Option<&'a mut T> {
    #[inline] fn from(option: &'a mut Option<T>) -> Self { option.as_mut() }
}

impl<T> Try for Option<T> {
    type Output = T;
    type Residual = Option<Infallible>;
    #[inline] fn from_output(output: T) -> Self { Some(output) }
    #[inline]
    fn branch(self) -> ControlFlow<Option<Infallible>, T> {
        match self { Some(x) => ControlFlow::Continue(x), None => ControlFlow::Break(None) }
    }
}

impl<T> FromResidual<Option<Infallible>> for Option<T> {
    #[inline] fn from_residual(_: Option<Infallible>) -> Self { None }
}

impl<A, V: FromIterator<A>> FromIterator<Option<A>> for Option<V> {
    fn from_iter<I: IntoIterator<Item = Option<A>>>(items: I) -> Self {
        consume_until_residual(items.into_iter(), |rest| V::from_iter(rest))
    }
}
impl<T: Sum<U>, U> Sum<Option<U>> for Option<T> {
    fn sum<I: Iterator<Item = Option<U>>>(items: I) -> Self { consume_until_residual(items, |rest| T::sum(rest)) }
}
impl<T: Product<U>, U> Product<Option<U>> for Option<T> {
    fn product<I: Iterator<Item = Option<U>>>(items: I) -> Self {
        consume_until_residual(items, |rest| T::product(rest))
    }
}

#[derive(Debug)] pub struct Iter<'a, T: 'a> { item: Option<&'a T> }
#[derive(Debug)] pub struct IterMut<'a, T: 'a> { item: Option<&'a mut T> }
#[derive(Clone, Debug)] pub struct IntoIter<T> { item: Option<T> }

clone_fields!([T] Iter<'_, T> { item });
at_most_one!(['a, T] Iter<'a, T>, &'a T);
at_most_one!(['a, T] IterMut<'a, T>, &'a mut T);
at_most_one!([T] IntoIter<T>, T);
into_iterator!([T] Option<T>, T, IntoIter<T>, option => IntoIter { item: option });
into_iterator!(['a, T] &'a Option<T>, &'a T, Iter<'a, T>, option => option.iter());
into_iterator!(['a, T] &'a mut Option<T>, &'a mut T, IterMut<'a, T>, option => option.iter_mut());
