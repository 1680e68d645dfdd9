//! Asynchronous values.

use crate::marker::PhantomData;
use crate::ops::DerefMut;
use crate::pin::Pin;
use crate::task::{Context, Poll};

#[must_use = "futures do nothing unless you `.await` or poll them"]
pub trait Future {
    type Output;
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output>;
}

impl<F: ?Sized + Future + Unpin> Future for &mut F {
    type Output = F::Output;
    #[inline]
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        F::poll(Pin { __pointer: &mut **self.__pointer }, context)
    }
}

impl<P: DerefMut> Future for Pin<P> where P::Target: Future {
    type Output = <P::Target as Future>::Output;
    #[inline]
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        <P::Target as Future>::poll(self.as_deref_mut(), context)
    }
}

pub trait IntoFuture {
    type Output;
    type IntoFuture: Future<Output = Self::Output>;
    fn into_future(self) -> Self::IntoFuture;
}

impl<F: Future> IntoFuture for F {
    type Output = F::Output;
    type IntoFuture = F;
    #[inline] fn into_future(self) -> F { self }
}

pub struct Pending<T>(PhantomData<fn() -> T>);
debug_fields!([T] Pending<T> {});

pub fn pending<T>() -> Pending<T> { Pending(PhantomData) }

impl<T> Clone for Pending<T> { fn clone(&self) -> Self { pending() } }
impl<T> Future for Pending<T> {
    type Output = T;
    fn poll(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<T> { Poll::Pending }
}

#[derive(Debug, Clone)] pub struct Ready<T>(Option<T>);

pub fn ready<T>(value: T) -> Ready<T> { Ready(Some(value)) }

impl<T> Ready<T> { #[must_use] pub fn into_inner(self) -> T { self.0.expect("Called `into_inner()` on `Ready` after completion") } }
impl<T> Unpin for Ready<T> {}
impl<T> Future for Ready<T> {
    type Output = T;
    fn poll(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<T> {
        Poll::Ready(self.__pointer.0.take().expect("`Ready` polled after completion"))
    }
}

pub struct PollFn<F>(F);
debug_fields!([F] PollFn<F> {});

pub fn poll_fn<T, F: FnMut(&mut Context<'_>) -> Poll<T>>(f: F) -> PollFn<F> { PollFn(f) }

impl<T, F: FnMut(&mut Context<'_>) -> Poll<T>> Future for PollFn<F> {
    type Output = T;
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<T> { (self.__pointer.0)(context) }
}
