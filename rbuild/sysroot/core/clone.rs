//! Explicit duplication.

pub use crate::derives::Clone;

pub trait Clone: Sized {
    #[must_use] fn clone(&self) -> Self;
    #[inline] fn clone_from(&mut self, source: &Self) { *self = source.clone() }
}

macro_rules! copied {
    ($($type:ty),*) => {$(
        impl Clone for $type { #[inline] fn clone(&self) -> Self { *self } }
        impl Copy for $type {}
    )*};
}
copied!(u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize, f32, f64, bool, char, !);

impl<T: ?Sized> Clone for *const T { #[inline] fn clone(&self) -> Self { *self } }
impl<T: ?Sized> Clone for *mut T { #[inline] fn clone(&self) -> Self { *self } }
impl<T: ?Sized> Clone for &T { #[inline] fn clone(&self) -> Self { *self } }
impl<T: ?Sized> Copy for *const T {}
impl<T: ?Sized> Copy for *mut T {}
impl<T: ?Sized> Copy for &T {}
