//! The `?` operator.

use self::ControlFlow::{Break, Continue};
use crate::convert::Infallible;

#[unstable]
pub trait Try: FromResidual<<Self as Try>::Residual> {
    type Output;
    type Residual;
    fn from_output(output: Self::Output) -> Self;
    fn branch(self) -> ControlFlow<Self::Residual, Self::Output>;
}

#[unstable]
pub trait FromResidual<R> { fn from_residual(residual: R) -> Self; }

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[must_use]
pub enum ControlFlow<B, C = ()> { Continue(C), Break(B) }

impl<B, C> ControlFlow<B, C> {
    #[inline] pub const fn is_break(&self) -> bool { matches!(*self, Break(_)) }
    #[inline] pub const fn is_continue(&self) -> bool { matches!(*self, Continue(_)) }
    #[inline] pub fn break_value(self) -> Option<B> { match self { Break(b) => Some(b), Continue(_) => None } }
    #[inline] pub fn continue_value(self) -> Option<C> { match self { Continue(c) => Some(c), Break(_) => None } }
    #[inline]
    pub fn map_break<T, F: FnOnce(B) -> T>(self, f: F) -> ControlFlow<T, C> {
        match self { Break(b) => Break(f(b)), Continue(c) => Continue(c) }
    }
    #[inline]
    pub fn map_continue<T, F: FnOnce(C) -> T>(self, f: F) -> ControlFlow<B, T> {
        match self { Break(b) => Break(b), Continue(c) => Continue(f(c)) }
    }
}

impl<B, C> Try for ControlFlow<B, C> {
    type Output = C;
    type Residual = ControlFlow<B, Infallible>;
    #[inline] fn from_output(output: C) -> Self { Continue(output) }
    #[inline]
    fn branch(self) -> ControlFlow<Self::Residual, C> {
        match self { Continue(c) => Continue(c), Break(b) => Break(Break(b)) }
    }
}

impl<B, C> FromResidual<ControlFlow<B, Infallible>> for ControlFlow<B, C> {
    #[inline]
    fn from_residual(residual: ControlFlow<B, Infallible>) -> Self {
        match residual { Break(b) => Break(b), Continue(never) => match never {} }
    }
}
