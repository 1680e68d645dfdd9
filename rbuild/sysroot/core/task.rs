//! Polling and waking.

use self::Poll::{Pending, Ready};
use crate::convert::Infallible;
use crate::marker::PhantomData;
use crate::mem::ManuallyDrop;
use crate::ops::{ControlFlow, FromResidual, Try};
use crate::ptr;

macro_rules! ready {
    ($poll:expr) => {
        match $poll {
            $crate::task::Poll::Ready(value) => value,
            $crate::task::Poll::Pending => return $crate::task::Poll::Pending,
        }
    };
}
pub use ready;

#[derive(Copy, Clone, Debug, Eq, PartialEq, Ord, PartialOrd, Hash)]
#[must_use = "this `Poll` may be a `Pending` variant, which should be handled"]
pub enum Poll<T> { Ready(T), Pending }

impl<T> Poll<T> {
    #[inline] pub fn map<U, F: FnOnce(T) -> U>(self, f: F) -> Poll<U> { Ready(f(ready!(self))) }
    #[inline] pub const fn is_ready(&self) -> bool { matches!(*self, Ready(_)) }
    #[inline] pub const fn is_pending(&self) -> bool { matches!(*self, Pending) }
}

impl<T, E> Poll<Result<T, E>> {
    #[inline] pub fn map_ok<U, F: FnOnce(T) -> U>(self, f: F) -> Poll<Result<U, E>> { Ready(ready!(self).map(f)) }
    #[inline] pub fn map_err<U, F: FnOnce(E) -> U>(self, f: F) -> Poll<Result<T, U>> { Ready(ready!(self).map_err(f)) }
}

impl<T, E> Poll<Option<Result<T, E>>> {
    #[inline]
    pub fn map_ok<U, F: FnOnce(T) -> U>(self, f: F) -> Poll<Option<Result<U, E>>> {
        Ready(ready!(self).map(|result| result.map(f)))
    }
    #[inline]
    pub fn map_err<U, F: FnOnce(E) -> U>(self, f: F) -> Poll<Option<Result<T, U>>> {
        Ready(ready!(self).map(|result| result.map_err(f)))
    }
}

impl<T> From<T> for Poll<T> { #[inline] fn from(value: T) -> Self { Ready(value) } }

impl<T, E> Try for Poll<Result<T, E>> {
    type Output = Poll<T>;
    type Residual = Result<Infallible, E>;
    #[inline] fn from_output(output: Poll<T>) -> Self { output.map(Ok) }
    #[inline]
    fn branch(self) -> ControlFlow<Self::Residual, Poll<T>> {
        ControlFlow::Continue(
            match self {
                Ready(Ok(x)) => Ready(x),
                Ready(Err(e)) => return ControlFlow::Break(Err(e)),
                Pending => Pending,
            }
        )
    }
}

impl<T, E> Try for Poll<Option<Result<T, E>>> {
    type Output = Poll<Option<T>>;
    type Residual = Result<Infallible, E>;
    #[inline] fn from_output(output: Poll<Option<T>>) -> Self { Ready(ready!(output).map(Ok)) }
    #[inline] fn branch(self) -> ControlFlow<Self::Residual, Poll<Option<T>>> { self.map(Option::transpose).branch() }
}

impl<T, E, F: From<E>> FromResidual<Result<Infallible, E>> for Poll<Result<T, F>> {
    #[inline] fn from_residual(residual: Result<Infallible, E>) -> Self { Ready(Result::from_residual(residual)) }
}
impl<T, E, F: From<E>> FromResidual<Result<Infallible, E>> for Poll<Option<Result<T, F>>> {
    #[inline] fn from_residual(residual: Result<Infallible, E>) -> Self { Ready(Some(Result::from_residual(residual))) }
}

#[derive(PartialEq, Debug)] pub struct RawWaker { data: *const (), vtable: &'static RawWakerVTable }

impl RawWaker {
    #[inline]
    #[promotable]
    #[must_use] pub const fn new(data: *const (), vtable: &'static RawWakerVTable) -> RawWaker {
        RawWaker { data, vtable }
    }
}

#[derive(PartialEq, Copy, Clone, Debug)]
pub struct RawWakerVTable { clone: unsafe fn(*const ()) -> RawWaker, wake: Action, wake_by_ref: Action, drop: Action }

type Action = unsafe fn(*const ());

impl RawWakerVTable {
    #[promotable]
    pub const fn new(clone: unsafe fn(*const ()) -> RawWaker, wake: Action, wake_by_ref: Action, drop: Action) -> Self {
        RawWakerVTable { clone, wake, wake_by_ref, drop }
    }
}

/// The marker makes it invariant, and neither `Send` nor `Sync`.
pub struct Context<'a> { waker: &'a Waker, marker: PhantomData<*mut &'a ()> }
debug_fields!([] Context<'_> { waker });

impl<'a> Context<'a> {
    #[inline] #[must_use] pub const fn from_waker(waker: &'a Waker) -> Self { Context { waker, marker: PhantomData } }
    #[inline] #[must_use] pub const fn waker(&self) -> &'a Waker { self.waker }
}

#[derive(Debug)] #[repr(transparent)] pub struct Waker { raw: RawWaker }

unsafe impl Send for Waker {}
unsafe impl Sync for Waker {}

static NOOP_VTABLE: RawWakerVTable = RawWakerVTable::new(clone_noop, ignore, ignore, ignore);
static NOOP: Waker = Waker { raw: clone_noop(ptr::null()) };

const fn clone_noop(data: *const ()) -> RawWaker { RawWaker { data, vtable: &NOOP_VTABLE } }
fn ignore(_: *const ()) {}

impl Waker {
    #[inline]
    pub fn wake(self) {
        let this = ManuallyDrop::new(self);
        unsafe { (this.raw.vtable.wake)(this.raw.data) }
    }
    #[inline] pub fn wake_by_ref(&self) { unsafe { (self.raw.vtable.wake_by_ref)(self.raw.data) } }
    #[inline]
    #[must_use] pub fn will_wake(&self, other: &Waker) -> bool {
        self.raw.data == other.raw.data && ptr::eq(self.raw.vtable, other.raw.vtable)
    }
    #[inline]
    pub const unsafe fn new(data: *const (), vtable: &'static RawWakerVTable) -> Self {
        Waker { raw: RawWaker { data, vtable } }
    }
    #[inline] pub const unsafe fn from_raw(raw: RawWaker) -> Waker { Waker { raw } }
    #[inline] #[must_use] pub const fn noop() -> &'static Waker { &NOOP }
    #[inline] #[must_use] pub fn data(&self) -> *const () { self.raw.data }
    #[inline] #[must_use] pub fn vtable(&self) -> &'static RawWakerVTable { self.raw.vtable }
}

impl Clone for Waker {
    #[inline] fn clone(&self) -> Self { Waker { raw: unsafe { (self.raw.vtable.clone)(self.raw.data) } } }
    fn clone_from(&mut self, source: &Self) { if !self.will_wake(source) { *self = source.clone() } }
}
impl Drop for Waker { #[inline] fn drop(&mut self) { unsafe { (self.raw.vtable.drop)(self.raw.data) } } }
