//! The traits that refine, make and consume iterators.

use crate::num::{Saturating, Wrapping};
use crate::ops::{ControlFlow, Try};

#[skip_array_before_2021]
#[skip_boxed_slice_before_2024]
pub trait IntoIterator {
    type Item;
    type IntoIter: Iterator<Item = Self::Item>;
    fn into_iter(self) -> Self::IntoIter;
}

into_iterator!([I: Iterator] I, I::Item, I, iter => iter);

pub trait FromIterator<A>: Sized { fn from_iter<T: IntoIterator<Item = A>>(items: T) -> Self; }
pub trait Extend<A> { fn extend<T: IntoIterator<Item = A>>(&mut self, items: T); }
pub trait FusedIterator: Iterator {}

pub trait ExactSizeIterator: Iterator { #[inline] fn len(&self) -> usize { exact_len(self.size_hint()) } }

fn exact_len((lower, upper): super::SizeHint) -> usize {
    match upper {
        Some(upper) if upper == lower => lower,
        _ => crate::panicking::panic_str("the size hint of an `ExactSizeIterator` is not exact"),
    }
}

pub trait DoubleEndedIterator: Iterator {
    fn next_back(&mut self) -> Option<Self::Item>;
    fn nth_back(&mut self, mut n: usize) -> Option<Self::Item> {
        loop {
            let item = some!(self.next_back());
            if n == 0 { return Some(item); }
            n -= 1;
        }
    }
    fn try_rfold<B, F: FnMut(B, Self::Item) -> R, R: Try<Output = B>>(&mut self, mut total: B, mut f: F) -> R
    where Self: Sized {
        while let Some(item) = self.next_back() {
            match f(total, item).branch() {
                ControlFlow::Continue(next) => total = next,
                ControlFlow::Break(residual) => return R::from_residual(residual),
            }
        }
        R::from_output(total)
    }
    fn rfold<B, F: FnMut(B, Self::Item) -> B>(mut self, mut total: B, mut f: F) -> B where Self: Sized {
        while let Some(item) = self.next_back() { total = f(total, item); }
        total
    }
    fn rfind<P: FnMut(&Self::Item) -> bool>(&mut self, mut predicate: P) -> Option<Self::Item> where Self: Sized {
        loop {
            let item = some!(self.next_back());
            if predicate(&item) { return Some(item); }
        }
    }
}

impl<I: DoubleEndedIterator + ?Sized> DoubleEndedIterator for &mut I {
    #[inline] fn next_back(&mut self) -> Option<I::Item> { I::next_back(*self) }
    #[inline] fn nth_back(&mut self, n: usize) -> Option<I::Item> { I::nth_back(*self, n) }
}
impl<I: ExactSizeIterator + ?Sized> ExactSizeIterator for &mut I {
    #[inline] fn len(&self) -> usize { I::len(&**self) }
}
impl<I: FusedIterator + ?Sized> FusedIterator for &mut I {}

pub trait Sum<A = Self>: Sized { fn sum<I: Iterator<Item = A>>(items: I) -> Self; }
pub trait Product<A = Self>: Sized { fn product<I: Iterator<Item = A>>(items: I) -> Self; }

macro_rules! accumulate {
    ([$($generics:tt)*] $T:ty: $Trait:ident $method:ident $start:expr, $sign:tt) => {
        impl<$($generics)*> $Trait for $T {
            #[inherit_overflow_checks]
            fn $method<I: Iterator<Item = $T>>(mut items: I) -> $T {
                let mut total: $T = $start;
                while let Some(item) = items.next() { total = total $sign item; }
                total
            }
        }
        impl<'a, $($generics)*> $Trait<&'a $T> for $T {
            #[inherit_overflow_checks]
            fn $method<I: Iterator<Item = &'a $T>>(mut items: I) -> $T {
                let mut total: $T = $start;
                while let Some(item) = items.next() { total = total $sign *item; }
                total
            }
        }
    };
}

macro_rules! numbers {
    ($zero:expr, $one:expr => $($T:ty)*) => {$(
        accumulate!([] $T: Sum sum $zero, +);
        accumulate!([] $T: Product product $one, *);
    )*};
}
numbers!(0, 1 => u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);
numbers!(-0.0, 1.0 => f32 f64);
accumulate!([T: crate::num::Integer] Wrapping<T>: Sum sum Wrapping(T::ZERO), +);
accumulate!([T: crate::num::Integer] Wrapping<T>: Product product Wrapping(T::ONE), *);
accumulate!([T: crate::num::Unsigned] Saturating<T>: Sum sum Saturating(T::ZERO), +);
accumulate!([T: crate::num::Unsigned] Saturating<T>: Product product Saturating(T::ONE), *);
