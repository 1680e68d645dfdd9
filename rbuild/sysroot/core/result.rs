//! Values that may be errors.

use crate::convert::Infallible;
use crate::fmt::Debug;
use crate::intrinsics::unreachable;
use crate::iter::{FusedIterator, Product, Sum, consume_until_residual};
use crate::ops::{ControlFlow, Deref, DerefMut, FromResidual, Try};

#[derive(Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[must_use = "this `Result` may be an `Err` variant, which should be handled"]
pub enum Result<T, E> { Ok(T), Err(E) }

impl<T, E> Result<T, E> {
    #[must_use] #[inline] pub const fn is_ok(&self) -> bool { matches!(*self, Ok(_)) }
    #[must_use] #[inline] pub const fn is_err(&self) -> bool { matches!(*self, Err(_)) }
    #[inline]
    #[must_use] pub fn is_ok_and<F: FnOnce(T) -> bool>(self, f: F) -> bool {
        match self { Ok(x) => f(x), Err(_) => false }
    }
    #[inline]
    #[must_use] pub fn is_err_and<F: FnOnce(E) -> bool>(self, f: F) -> bool {
        match self { Ok(_) => false, Err(e) => f(e) }
    }
    #[inline] pub fn ok(self) -> Option<T> { match self { Ok(x) => Some(x), Err(_) => None } }
    #[inline] pub fn err(self) -> Option<E> { match self { Ok(_) => None, Err(e) => Some(e) } }
    #[inline] pub const fn as_ref(&self) -> Result<&T, &E> { match self { Ok(x) => Ok(x), Err(e) => Err(e) } }
    #[inline]
    pub const fn as_mut(&mut self) -> Result<&mut T, &mut E> {
        match self { Ok(x) => Ok(x), Err(e) => Err(e) }
    }
    #[inline]
    pub fn map<U, F: FnOnce(T) -> U>(self, f: F) -> Result<U, E> {
        match self { Ok(x) => Ok(f(x)), Err(e) => Err(e) }
    }
    #[inline]
    #[must_use] pub fn map_or<U, F: FnOnce(T) -> U>(self, default: U, f: F) -> U {
        match self { Ok(x) => f(x), Err(_) => default }
    }
    #[inline]
    pub fn map_or_else<U, D: FnOnce(E) -> U, F: FnOnce(T) -> U>(self, default: D, f: F) -> U {
        match self { Ok(x) => f(x), Err(e) => default(e) }
    }
    #[inline]
    pub fn map_err<F, O: FnOnce(E) -> F>(self, f: O) -> Result<T, F> {
        match self { Ok(x) => Ok(x), Err(e) => Err(f(e)) }
    }
    #[inline] pub fn inspect<F: FnOnce(&T)>(self, f: F) -> Self { if let Ok(x) = &self { f(x) } self }
    #[inline] pub fn inspect_err<F: FnOnce(&E)>(self, f: F) -> Self { if let Err(e) = &self { f(e) } self }
    #[inline]
    pub fn as_deref(&self) -> Result<&T::Target, &E> where T: Deref {
        match self { Ok(x) => Ok(T::deref(x)), Err(e) => Err(e) }
    }
    #[inline]
    pub fn as_deref_mut(&mut self) -> Result<&mut T::Target, &mut E> where T: DerefMut {
        match self { Ok(x) => Ok(T::deref_mut(x)), Err(e) => Err(e) }
    }
    #[inline] pub fn iter(&self) -> Iter<'_, T> { Iter { item: self.as_ref().ok() } }
    #[inline] pub fn iter_mut(&mut self) -> IterMut<'_, T> { IterMut { item: self.as_mut().ok() } }
    #[inline]
    #[track_caller]
    pub fn expect(self, message: &str) -> T where E: Debug {
        match self { Ok(x) => x, Err(e) => unwrap_failed(message, &e) }
    }
    #[inline]
    #[track_caller]
    pub fn unwrap(self) -> T where E: Debug {
        match self { Ok(x) => x, Err(e) => unwrap_failed("called `Result::unwrap()` on an `Err` value", &e) }
    }
    #[inline] pub fn unwrap_or_default(self) -> T where T: Default { match self { Ok(x) => x, Err(_) => T::default() } }
    #[inline]
    #[track_caller]
    pub fn expect_err(self, message: &str) -> E where T: Debug {
        match self { Ok(x) => unwrap_failed(message, &x), Err(e) => e }
    }
    #[inline]
    #[track_caller]
    pub fn unwrap_err(self) -> E where T: Debug {
        self.expect_err("called `Result::unwrap_err()` on an `Ok` value")
    }
    #[inline]
    pub fn and<U>(self, other: Result<U, E>) -> Result<U, E> {
        match self { Ok(_) => other, Err(e) => Err(e) }
    }
    #[inline]
    pub fn and_then<U, F: FnOnce(T) -> Result<U, E>>(self, f: F) -> Result<U, E> {
        match self { Ok(x) => f(x), Err(e) => Err(e) }
    }
    #[inline] pub fn or<F>(self, other: Result<T, F>) -> Result<T, F> { match self { Ok(x) => Ok(x), Err(_) => other } }
    #[inline]
    pub fn or_else<F, O: FnOnce(E) -> Result<T, F>>(self, f: O) -> Result<T, F> {
        match self { Ok(x) => Ok(x), Err(e) => f(e) }
    }
    #[inline] pub fn unwrap_or(self, default: T) -> T { match self { Ok(x) => x, Err(_) => default } }
    #[inline]
    #[track_caller]
    pub fn unwrap_or_else<F: FnOnce(E) -> T>(self, f: F) -> T {
        match self { Ok(x) => x, Err(e) => f(e) }
    }
    #[inline]
    pub unsafe fn unwrap_unchecked(self) -> T {
        match self { Ok(x) => x, Err(_) => unsafe { unreachable() } }
    }
    #[inline]
    pub unsafe fn unwrap_err_unchecked(self) -> E {
        match self { Ok(_) => unsafe { unreachable() }, Err(e) => e }
    }
}

#[track_caller] fn unwrap_failed(message: &str, value: &dyn Debug) -> ! { panic!("{message}: {value:?}") }

impl<T, E> Result<&T, E> {
    #[inline] pub const fn copied(self) -> Result<T, E> where T: Copy { Ok(*ok!(self)) }
    #[inline] pub fn cloned(self) -> Result<T, E> where T: Clone { Ok(T::clone(ok!(self))) }
}

impl<T, E> Result<&mut T, E> {
    #[inline] pub const fn copied(self) -> Result<T, E> where T: Copy { Ok(*ok!(self)) }
    #[inline] pub fn cloned(self) -> Result<T, E> where T: Clone { Ok(T::clone(ok!(self))) }
}

impl<T, E> Result<Option<T>, E> {
    #[inline]
    pub const fn transpose(self) -> Option<Result<T, E>> {
        match self { Ok(Some(x)) => Some(Ok(x)), Ok(None) => None, Err(e) => Some(Err(e)) }
    }
}

impl<T, E> Result<Result<T, E>, E> { #[inline] pub const fn flatten(self) -> Result<T, E> { ok!(self) } }

impl<T: Clone, E: Clone> Clone for Result<T, E> {
    #[inline] fn clone(&self) -> Self { match self { Ok(x) => Ok(T::clone(x)), Err(e) => Err(E::clone(e)) } }
}

impl<T, E> Try for Result<T, E> {
    type Output = T;
    type Residual = Result<Infallible, E>;
    #[inline] fn from_output(output: T) -> Self { Ok(output) }
    #[inline]
    fn branch(self) -> ControlFlow<Result<Infallible, E>, T> {
        match self { Ok(x) => ControlFlow::Continue(x), Err(e) => ControlFlow::Break(Err(e)) }
    }
}

impl<T, E, F: From<E>> FromResidual<Result<Infallible, E>> for Result<T, F> {
    #[inline]
    #[track_caller]
    fn from_residual(residual: Result<Infallible, E>) -> Self {
        match residual { Err(e) => Err(F::from(e)), Ok(never) => match never {} }
    }
}

impl<A, E, V: FromIterator<A>> FromIterator<Result<A, E>> for Result<V, E> {
    fn from_iter<I: IntoIterator<Item = Result<A, E>>>(items: I) -> Self {
        consume_until_residual(items.into_iter(), |rest| V::from_iter(rest))
    }
}
impl<T: Sum<U>, U, E> Sum<Result<U, E>> for Result<T, E> {
    fn sum<I: Iterator<Item = Result<U, E>>>(items: I) -> Self { consume_until_residual(items, |rest| T::sum(rest)) }
}
impl<T: Product<U>, U, E> Product<Result<U, E>> for Result<T, E> {
    fn product<I: Iterator<Item = Result<U, E>>>(items: I) -> Self {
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
into_iterator!([T, E] Result<T, E>, T, IntoIter<T>, result => IntoIter { item: result.ok() });
into_iterator!(['a, T, E] &'a Result<T, E>, &'a T, Iter<'a, T>, result => result.iter());
into_iterator!(['a, T, E] &'a mut Result<T, E>, &'a mut T, IterMut<'a, T>, result => result.iter_mut());
