//! The traits behind operators and other syntax.

mod arithmetic;
mod async_call;
mod control_flow;
mod function;
mod range;

pub use arithmetic::{Add, AddAssign, BitAnd, BitAndAssign, BitOr, BitOrAssign, BitXor, BitXorAssign, Div, DivAssign};
pub use arithmetic::{Mul, MulAssign, Neg, Not, Rem, RemAssign, Shl, ShlAssign, Shr, ShrAssign, Sub, SubAssign};
pub use async_call::{CallOnceFuture, call_once_by_value, call_once_by_reference};
pub use control_flow::{ControlFlow, FromResidual, Try};
pub use function::{AsyncFn, AsyncFnMut, AsyncFnOnce, Fn, FnMut, FnOnce};
pub use range::{Bound, OneSidedRange, Range, RangeBounds};
pub use range::{RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};

pub trait Drop { fn drop(&mut self); }

#[unstable] pub trait CoerceUnsized<T: ?Sized> {}

pub trait Deref {
    type Target: ?Sized;
    #[must_use] fn deref(&self) -> &Self::Target;
}

pub trait DerefMut: Deref { fn deref_mut(&mut self) -> &mut Self::Target; }

impl<T: ?Sized> Deref for &T {
    type Target = T;
    #[inline] fn deref(&self) -> &T { *self }
}

impl<T: ?Sized> Deref for &mut T {
    type Target = T;
    #[inline] fn deref(&self) -> &T { &**self }
}

impl<T: ?Sized> DerefMut for &mut T { #[inline] fn deref_mut(&mut self) -> &mut T { &mut **self } }

pub trait Index<Idx: ?Sized> {
    type Output: ?Sized;
    #[track_caller] fn index(&self, index: Idx) -> &Self::Output;
}

pub trait IndexMut<Idx: ?Sized>: Index<Idx> {
    #[track_caller] fn index_mut(&mut self, index: Idx) -> &mut Self::Output;
}
