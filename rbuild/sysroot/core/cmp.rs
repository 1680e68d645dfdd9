//! Equality and ordering.

use self::Ordering::{Equal, Greater, Less};
pub use crate::derives::{Eq, Ord, PartialEq, PartialOrd};
use crate::fmt::Debug;
use crate::intrinsics::{compare_bytes, offset, ptr_metadata, size_of};
use crate::panicking::panic_str;

pub trait PartialEq<Rhs: ?Sized = Self> {
    #[must_use] fn eq(&self, other: &Rhs) -> bool;
    #[inline] #[must_use] fn ne(&self, other: &Rhs) -> bool { !self.eq(other) }

    /// Compares `len` elements. Integers override it to compare bytes.
    #[doc(hidden)]
    unsafe fn __runs_equal(a: *const Self, b: *const Rhs, len: usize) -> bool where Self: Sized, Rhs: Sized {
        let mut i = 0;
        while i < len {
            if unsafe { !PartialEq::eq(&*offset(a, i as isize), &*offset(b, i as isize)) } { return false; }
            i += 1;
        }
        true
    }
}

pub trait Eq: PartialEq<Self> {
    #[doc(hidden)]
    fn assert_receiver_is_total_eq(&self) {}
}

pub trait PartialOrd<Rhs: ?Sized = Self>: PartialEq<Rhs> {
    #[must_use] fn partial_cmp(&self, other: &Rhs) -> Option<Ordering>;
    #[inline] #[must_use] fn lt(&self, other: &Rhs) -> bool { matches!(self.partial_cmp(other), Some(Less)) }
    #[inline] #[must_use] fn le(&self, other: &Rhs) -> bool { matches!(self.partial_cmp(other), Some(Less | Equal)) }
    #[inline] #[must_use] fn gt(&self, other: &Rhs) -> bool { matches!(self.partial_cmp(other), Some(Greater)) }
    #[inline] #[must_use] fn ge(&self, other: &Rhs) -> bool { matches!(self.partial_cmp(other), Some(Greater | Equal)) }
}

pub trait Ord: Eq + PartialOrd<Self> {
    #[must_use] fn cmp(&self, other: &Self) -> Ordering;
    #[must_use]
    #[inline] fn max(self, other: Self) -> Self where Self: Sized { if other < self { self } else { other } }
    #[must_use]
    #[inline] fn min(self, other: Self) -> Self where Self: Sized { if other < self { other } else { self } }
    #[inline]
    #[track_caller]
    #[must_use]
    fn clamp(self, min: Self, max: Self) -> Self where Self: Sized {
        if !(min <= max) { panic_str("assertion failed: min <= max") }
        if self < min { min } else if self > max { max } else { self }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, Hash)]
#[repr(i8)]
pub enum Ordering { Less = -1, Equal = 0, Greater = 1 }

impl Ordering {
    #[inline] #[must_use] pub const fn is_eq(self) -> bool { self as i8 == 0 }
    #[inline] #[must_use] pub const fn is_ne(self) -> bool { self as i8 != 0 }
    #[inline] #[must_use] pub const fn is_lt(self) -> bool { (self as i8) < 0 }
    #[inline] #[must_use] pub const fn is_gt(self) -> bool { self as i8 > 0 }
    #[inline] #[must_use] pub const fn is_le(self) -> bool { self as i8 <= 0 }
    #[inline] #[must_use] pub const fn is_ge(self) -> bool { self as i8 >= 0 }
    #[inline] #[must_use]
    pub const fn reverse(self) -> Ordering { match self { Less => Greater, Equal => Equal, Greater => Less } }
    #[inline] #[must_use]
    pub const fn then(self, other: Ordering) -> Ordering { match self { Equal => other, _ => self } }
    #[inline]
    #[must_use] pub fn then_with<F: FnOnce() -> Ordering>(self, f: F) -> Ordering {
        match self { Equal => f(), _ => self }
    }
}

impl PartialOrd for Ordering {
    #[inline] fn partial_cmp(&self, other: &Self) -> Option<Ordering> { Some(Ord::cmp(self, other)) }
}
impl Ord for Ordering {
    #[inline] fn cmp(&self, other: &Self) -> Ordering { Ord::cmp(&(*self as i8), &(*other as i8)) }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, Default, Hash)]
#[repr(transparent)]
pub struct Reverse<T>(pub T);

impl<T: PartialOrd> PartialOrd for Reverse<T> {
    #[inline] fn partial_cmp(&self, other: &Self) -> Option<Ordering> { other.0.partial_cmp(&self.0) }
    #[inline] fn lt(&self, other: &Self) -> bool { other.0 < self.0 }
    #[inline] fn le(&self, other: &Self) -> bool { other.0 <= self.0 }
    #[inline] fn gt(&self, other: &Self) -> bool { other.0 > self.0 }
    #[inline] fn ge(&self, other: &Self) -> bool { other.0 >= self.0 }
}
impl<T: Ord> Ord for Reverse<T> { #[inline] fn cmp(&self, other: &Self) -> Ordering { other.0.cmp(&self.0) } }

#[inline] #[must_use] pub fn min<T: Ord>(a: T, b: T) -> T { a.min(b) }
#[inline] #[must_use] pub fn max<T: Ord>(a: T, b: T) -> T { a.max(b) }
#[must_use] pub fn min_by<T, F: FnOnce(&T, &T) -> Ordering>(a: T, b: T, compare: F) -> T {
    if compare(&a, &b).is_le() { a } else { b }
}
#[must_use] pub fn max_by<T, F: FnOnce(&T, &T) -> Ordering>(a: T, b: T, compare: F) -> T {
    if compare(&a, &b).is_gt() { a } else { b }
}
#[must_use]
pub fn min_by_key<T, F: FnMut(&T) -> K, K: Ord>(a: T, b: T, mut key: F) -> T { if key(&b) < key(&a) { b } else { a } }
#[must_use]
pub fn max_by_key<T, F: FnMut(&T) -> K, K: Ord>(a: T, b: T, mut key: F) -> T { if key(&b) < key(&a) { a } else { b } }

/// Lexicographic order of two byte strings.
pub(crate) const fn compare_byte_strings(a: &[u8], b: &[u8]) -> Ordering {
    let (a_len, b_len) = (ptr_metadata(a), ptr_metadata(b));
    let common = if a_len < b_len { a_len } else { b_len };
    let order = unsafe { compare_bytes(a as *const [u8] as *const u8, b as *const [u8] as *const u8, common) };
    if order < 0 || (order == 0 && a_len < b_len) {
        Less
    } else if order == 0 && a_len == b_len {
        Equal
    } else {
        Greater
    }
}

#[track_caller]
fn panic_invalid_clamp_bounds(min: &dyn Debug, max: &dyn Debug) -> ! {
    panic!("min > max. min = {min:?}, max = {max:?}")
}

macro_rules! scalar_order {
    ($type:ty, $a:ident $b:ident => $order:expr) => {
        impl PartialOrd for $type {
            #[inline] fn partial_cmp(&self, other: &Self) -> Option<Ordering> { let ($a, $b) = (*self, *other); $order }
            #[inline] fn lt(&self, other: &Self) -> bool { *self < *other }
            #[inline] fn le(&self, other: &Self) -> bool { *self <= *other }
            #[inline] fn gt(&self, other: &Self) -> bool { *self > *other }
            #[inline] fn ge(&self, other: &Self) -> bool { *self >= *other }
        }
    };
}

macro_rules! totally_ordered {
    ($($type:ty)*) => {$(
        impl PartialEq for $type {
            #[inline] fn eq(&self, other: &Self) -> bool { *self == *other }
            #[inline] fn ne(&self, other: &Self) -> bool { *self != *other }
            #[inline]
            unsafe fn __runs_equal(a: *const Self, b: *const Self, len: usize) -> bool {
                unsafe { compare_bytes(a as *const u8, b as *const u8, len * size_of::<Self>()) == 0 }
            }
        }
        impl Eq for $type {}
        scalar_order!($type, a b => Some(if a < b { Less } else if a == b { Equal } else { Greater }));
        impl Ord for $type {
            #[inline]
            fn cmp(&self, other: &Self) -> Ordering {
                if *self < *other { Less } else if *self == *other { Equal } else { Greater }
            }
            #[inline] fn max(self, other: Self) -> Self { if other < self { self } else { other } }
            #[inline] fn min(self, other: Self) -> Self { if other < self { other } else { self } }
            #[inline]
            #[track_caller]
            fn clamp(self, min: Self, max: Self) -> Self {
                if min > max { panic_invalid_clamp_bounds(&min, &max) }
                if self < min { min } else if self > max { max } else { self }
            }
        }
    )*};
}
totally_ordered!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize bool char);

macro_rules! partially_ordered {
    ($($type:ty)*) => {$(
        impl PartialEq for $type { #[inline] fn eq(&self, other: &Self) -> bool { *self == *other } }
        scalar_order!($type, a b => {
            if a < b { Some(Less) } else if a > b { Some(Greater) } else if a == b { Some(Equal) } else { None }
        });
    )*};
}
partially_ordered!(f32 f64);

macro_rules! always_equal {
    ($($type:ty),*) => {$(
        impl PartialEq for $type { #[inline] fn eq(&self, _: &Self) -> bool { true } }
        impl Eq for $type {}
        impl PartialOrd for $type { #[inline] fn partial_cmp(&self, _: &Self) -> Option<Ordering> { Some(Equal) } }
        impl Ord for $type { #[inline] fn cmp(&self, _: &Self) -> Ordering { Equal } }
    )*};
}
always_equal!((), !);

macro_rules! references_equal {
    ($($left:ty, $right:ty;)*) => {$(
        impl<'a, 'b, A: ?Sized + PartialEq<B>, B: ?Sized> PartialEq<$right> for $left {
            #[inline] fn eq(&self, other: &$right) -> bool { A::eq(&**self, &**other) }
            #[inline] fn ne(&self, other: &$right) -> bool { A::ne(&**self, &**other) }
        }
    )*};
}
references_equal!(&'a A, &'b B; &'a mut A, &'b mut B; &'a A, &'b mut B; &'a mut A, &'b B;);

macro_rules! references_ordered {
    ($($left:ty, $right:ty;)*) => {$(
        impl<'a, 'b, A: ?Sized + PartialOrd<B>, B: ?Sized> PartialOrd<$right> for $left {
            #[inline] fn partial_cmp(&self, other: &$right) -> Option<Ordering> { A::partial_cmp(&**self, &**other) }
            #[inline] fn lt(&self, other: &$right) -> bool { A::lt(&**self, &**other) }
            #[inline] fn le(&self, other: &$right) -> bool { A::le(&**self, &**other) }
            #[inline] fn gt(&self, other: &$right) -> bool { A::gt(&**self, &**other) }
            #[inline] fn ge(&self, other: &$right) -> bool { A::ge(&**self, &**other) }
        }
        impl<'a, A: ?Sized + Eq> Eq for $left {}
        impl<'a, A: ?Sized + Ord> Ord for $left {
            #[inline] fn cmp(&self, other: &Self) -> Ordering { A::cmp(&**self, &**other) }
        }
    )*};
}
references_ordered!(&'a A, &'b B; &'a mut A, &'b mut B;);
