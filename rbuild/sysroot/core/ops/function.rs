//! The call operator.

use crate::marker::Tuple;

#[fundamental]
pub trait FnOnce<Args: Tuple> {
    type Output;
    #[unstable] fn call_once(self, args: Args) -> Self::Output;
}

#[fundamental]
pub trait FnMut<Args: Tuple>: FnOnce<Args> { #[unstable] fn call_mut(&mut self, args: Args) -> Self::Output; }

#[fundamental]
pub trait Fn<Args: Tuple>: FnMut<Args> { #[unstable] fn call(&self, args: Args) -> Self::Output; }

impl<A: Tuple, F: ?Sized + Fn<A>> Fn<A> for &F {
    #[inline] fn call(&self, args: A) -> F::Output { F::call(*self, args) }
}
impl<A: Tuple, F: ?Sized + Fn<A>> FnMut<A> for &F {
    #[inline] fn call_mut(&mut self, args: A) -> F::Output { F::call(*self, args) }
}
impl<A: Tuple, F: ?Sized + Fn<A>> FnOnce<A> for &F {
    type Output = F::Output;
    #[inline] fn call_once(self, args: A) -> F::Output { F::call(self, args) }
}
impl<A: Tuple, F: ?Sized + FnMut<A>> FnMut<A> for &mut F {
    #[inline] fn call_mut(&mut self, args: A) -> F::Output { F::call_mut(*self, args) }
}
impl<A: Tuple, F: ?Sized + FnMut<A>> FnOnce<A> for &mut F {
    type Output = F::Output;
    #[inline] fn call_once(self, args: A) -> F::Output { F::call_mut(self, args) }
}

pub trait AsyncFnOnce<Args: Tuple> {
    #[unstable] type CallOnceFuture: Future<Output = Self::Output>;
    type Output;
    #[unstable] fn async_call_once(self, args: Args) -> Self::CallOnceFuture;
}

pub trait AsyncFnMut<Args: Tuple>: AsyncFnOnce<Args> {
    #[unstable] type CallRefFuture<'a>: Future<Output = Self::Output> where Self: 'a;
    #[unstable] fn async_call_mut(&mut self, args: Args) -> Self::CallRefFuture<'_>;
}

pub trait AsyncFn<Args: Tuple>: AsyncFnMut<Args> {
    #[unstable] fn async_call(&self, args: Args) -> Self::CallRefFuture<'_>;
}

impl<A: Tuple, F: ?Sized + AsyncFn<A>> AsyncFn<A> for &F {
    fn async_call(&self, args: A) -> Self::CallRefFuture<'_> { F::async_call(*self, args) }
}
impl<A: Tuple, F: ?Sized + AsyncFn<A>> AsyncFnMut<A> for &F {
    type CallRefFuture<'a> = F::CallRefFuture<'a> where Self: 'a;
    fn async_call_mut(&mut self, args: A) -> Self::CallRefFuture<'_> { F::async_call(*self, args) }
}
impl<'a, A: Tuple, F: ?Sized + AsyncFn<A>> AsyncFnOnce<A> for &'a F {
    type CallOnceFuture = F::CallRefFuture<'a>;
    type Output = F::Output;
    fn async_call_once(self, args: A) -> Self::CallOnceFuture { F::async_call(self, args) }
}
impl<A: Tuple, F: ?Sized + AsyncFnMut<A>> AsyncFnMut<A> for &mut F {
    type CallRefFuture<'a> = F::CallRefFuture<'a> where Self: 'a;
    fn async_call_mut(&mut self, args: A) -> Self::CallRefFuture<'_> { F::async_call_mut(*self, args) }
}
impl<'a, A: Tuple, F: ?Sized + AsyncFnMut<A>> AsyncFnOnce<A> for &'a mut F {
    type CallOnceFuture = F::CallRefFuture<'a>;
    type Output = F::Output;
    fn async_call_once(self, args: A) -> Self::CallOnceFuture { F::async_call_mut(self, args) }
}
