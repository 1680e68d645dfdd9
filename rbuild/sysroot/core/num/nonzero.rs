//! Integers that are never zero.

use super::convert::Narrower;
use super::generic::{self, Integer, Signed, Unsigned, Zeroable, checked};
use super::{IntErrorKind, ParseIntError, TryFromIntError};
use crate::intrinsics::{add_with_overflow, ctlz, ctpop};
use crate::intrinsics::{cttz, mul_with_overflow, sub_with_overflow, transmute_unchecked};
use crate::intrinsics::{unchecked_div, unchecked_rem, wrapping_add, wrapping_shl, wrapping_sub};
use crate::ops::{BitOr, BitOrAssign, Div, DivAssign, Neg, Rem, RemAssign};
use crate::{fmt, str};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[nonzero]
#[repr(transparent)]
pub struct NonZero<T: Zeroable>(T);

impl<T: Zeroable> NonZero<T> {
    #[inline] pub const fn new(value: T) -> Option<Self> { unsafe { transmute_unchecked(value) } }
    #[inline] pub const unsafe fn new_unchecked(value: T) -> Self { NonZero(value) }
    #[inline] pub const fn get(self) -> T { self.0 }
}
impl From<NonZero<char>> for char { #[inline] fn from(value: NonZero<char>) -> char { value.0 } }

impl<T: Integer> NonZero<T> {
    pub const BITS: u32 = generic::bits::<T>();
    pub const MIN: Self = NonZero(if T::MIN_VALUE == T::ZERO { T::ONE } else { T::MIN_VALUE });
    pub const MAX: Self = NonZero(T::MAX_VALUE);
    #[inline] #[must_use] pub const fn leading_zeros(self) -> u32 { ctlz(self.0) }
    #[inline] #[must_use] pub const fn trailing_zeros(self) -> u32 { cttz(self.0) }
    #[inline] #[must_use] pub const fn count_ones(self) -> NonZero<u32> { NonZero(ctpop(self.0)) }
    #[inline]
    #[must_use] pub const fn checked_mul(self, other: Self) -> Option<Self> {
        Self::from_overflowing(mul_with_overflow(self.0, other.0))
    }
    #[inline]
    #[must_use] pub const fn saturating_mul(self, other: Self) -> Self {
        NonZero(generic::saturating_mul(self.0, other.0))
    }
    #[inline]
    #[must_use] pub const fn checked_pow(self, n: u32) -> Option<Self> {
        Self::from_overflowing(generic::overflowing_pow(self.0, n))
    }
    #[inline] #[must_use]
    pub const fn saturating_pow(self, n: u32) -> Self { NonZero(generic::saturating_pow(self.0, n)) }
    #[inline] const fn from_overflowing(result: (T, bool)) -> Option<Self> { Some(NonZero(some!(checked(result)))) }
}

impl<T: Unsigned> NonZero<T> {
    #[inline]
    #[must_use] pub const fn checked_add(self, other: T) -> Option<Self> {
        Self::from_overflowing(add_with_overflow(self.0, other))
    }
    #[inline] #[must_use]
    pub const fn saturating_add(self, other: T) -> Self { NonZero(generic::saturating_add(self.0, other)) }
    #[inline]
    #[must_use] pub const fn checked_next_power_of_two(self) -> Option<Self> {
        if self.is_power_of_two() { Some(self) } else { Self::new(wrapping_shl(wrapping_shl(T::ONE, self.ilog2()), 1)) }
    }
    #[inline] #[must_use] pub const fn ilog2(self) -> u32 { Self::BITS - 1 - ctlz(self.0) }
    #[inline] #[must_use]
    pub const fn ilog10(self) -> u32 { generic::checked_ilog(self.0, T::from_u8_value(10)).unwrap() }
    #[inline] #[must_use]
    pub const fn midpoint(self, other: Self) -> Self { NonZero(generic::unsigned_midpoint(self.0, other.0)) }
    #[inline] #[must_use] pub const fn is_power_of_two(self) -> bool { ctpop(self.0) == 1 }
    #[inline] #[must_use] pub const fn isqrt(self) -> Self { NonZero(generic::isqrt(self.0)) }
    #[inline] #[must_use] pub const fn cast_signed(self) -> NonZero<T::Signed> { unsafe { transmute_unchecked(self) } }
    #[inline]
    #[must_use] pub const fn div_ceil(self, rhs: Self) -> Self {
        NonZero(wrapping_add(unsafe { unchecked_div(wrapping_sub(self.0, T::ONE), rhs.0) }, T::ONE))
    }
}

impl<T: Signed> NonZero<T> {
    #[inline] #[must_use]
    pub const fn abs(self) -> Self where T: Neg<Output = T> { if self.is_negative() { -self } else { self } }
    #[inline] #[must_use] pub const fn checked_abs(self) -> Option<Self> { checked(self.overflowing_abs()) }
    #[inline]
    #[must_use] pub const fn overflowing_abs(self) -> (Self, bool) {
        if self.is_negative() { self.overflowing_neg() } else { (self, false) }
    }
    #[inline] #[must_use] pub const fn saturating_abs(self) -> Self { self.checked_abs().unwrap_or(Self::MAX) }
    #[inline] #[must_use] pub const fn wrapping_abs(self) -> Self { self.overflowing_abs().0 }
    #[inline] #[must_use]
    pub const fn unsigned_abs(self) -> NonZero<T::Unsigned> { self.wrapping_abs().cast_unsigned() }
    #[inline] #[must_use] pub const fn is_positive(self) -> bool { self.0 > T::ZERO }
    #[inline] #[must_use] pub const fn is_negative(self) -> bool { self.0 < T::ZERO }
    #[inline] pub const fn checked_neg(self) -> Option<Self> { checked(self.overflowing_neg()) }
    #[inline]
    pub const fn overflowing_neg(self) -> (Self, bool) {
        let (value, overflowed) = sub_with_overflow(T::ZERO, self.0);
        (NonZero(value), overflowed)
    }
    #[inline] pub const fn saturating_neg(self) -> Self { self.checked_neg().unwrap_or(Self::MAX) }
    #[inline] pub const fn wrapping_neg(self) -> Self { self.overflowing_neg().0 }
    #[inline] #[must_use]
    pub const fn cast_unsigned(self) -> NonZero<T::Unsigned> { unsafe { transmute_unchecked(self) } }
}

impl<T: Signed + Neg<Output = T>> Neg for NonZero<T> {
    type Output = Self;
    #[inline] fn neg(self) -> Self { NonZero(-self.0) }
}
impl<T: Signed + Neg<Output = T>> Neg for &NonZero<T> {
    type Output = NonZero<T>;
    #[inline] fn neg(self) -> NonZero<T> { -*self }
}
impl<T: Integer> BitOr for NonZero<T> {
    type Output = Self;
    #[inline] fn bitor(self, rhs: Self) -> Self { NonZero(self.0 | rhs.0) }
}
impl<T: Integer> BitOr<T> for NonZero<T> {
    type Output = Self;
    #[inline] fn bitor(self, rhs: T) -> Self { NonZero(self.0 | rhs) }
}
impl<T: Integer> BitOrAssign for NonZero<T> {
    #[inline] fn bitor_assign(&mut self, rhs: Self) { self.0 = self.0 | rhs.0 }
}
impl<T: Integer> BitOrAssign<T> for NonZero<T> {
    #[inline] fn bitor_assign(&mut self, rhs: T) { self.0 = self.0 | rhs }
}

impl<T: Integer + Narrower<U>, U: Integer + From<T>> From<NonZero<T>> for NonZero<U> {
    #[inline] fn from(value: NonZero<T>) -> Self { NonZero(U::from(value.0)) }
}

impl<T: Integer, U: Integer + TryFrom<T, Error = TryFromIntError>> TryFrom<NonZero<T>> for NonZero<U> {
    type Error = TryFromIntError;
    #[inline] fn try_from(value: NonZero<T>) -> Result<Self, TryFromIntError> { Ok(NonZero(ok!(U::try_from(value.0)))) }
}

impl<T: Integer> str::FromStr for NonZero<T> {
    type Err = ParseIntError;
    fn from_str(text: &str) -> Result<Self, ParseIntError> {
        Self::new(ok!(generic::parse(text, 10))).ok_or(ParseIntError { kind: IntErrorKind::Zero })
    }
}

macro_rules! formats {
    ($($Trait:ident)*) => {
        $(
            impl<T: Zeroable + fmt::$Trait> fmt::$Trait for NonZero<T> {
                fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result { fmt::$Trait::fmt(&self.0, f) }
            }
        )*
    };
}
formats!(Debug Display Binary Octal LowerHex UpperHex LowerExp UpperExp);

macro_rules! each_type {
    ($($Alias:ident $T:ident)*) => {$(
        pub type $Alias = NonZero<$T>;
        impl From<NonZero<$T>> for $T { #[inline] fn from(value: NonZero<$T>) -> $T { value.0 } }
        impl BitOr<NonZero<$T>> for $T {
            type Output = NonZero<$T>;
            #[inline] fn bitor(self, rhs: NonZero<$T>) -> NonZero<$T> { NonZero(self | rhs.0) }
        }
        impl TryFrom<$T> for NonZero<$T> {
            type Error = TryFromIntError;
            #[inline]
            fn try_from(value: $T) -> Result<Self, TryFromIntError> {
                Self::new(value).ok_or(TryFromIntError(()))
            }
        }
    )*};
}
each_type! {
    NonZeroU8 u8 NonZeroU16 u16 NonZeroU32 u32 NonZeroU64 u64 NonZeroU128 u128 NonZeroUsize usize
    NonZeroI8 i8 NonZeroI16 i16 NonZeroI32 i32 NonZeroI64 i64 NonZeroI128 i128 NonZeroIsize isize
}

macro_rules! divisions {
    ($($T:ident)*) => {$(
        impl Div<NonZero<$T>> for $T {
            type Output = $T;
            #[inline] fn div(self, rhs: NonZero<$T>) -> $T { unsafe { unchecked_div(self, rhs.0) } }
        }
        impl Rem<NonZero<$T>> for $T {
            type Output = $T;
            #[inline] fn rem(self, rhs: NonZero<$T>) -> $T { unsafe { unchecked_rem(self, rhs.0) } }
        }
        impl DivAssign<NonZero<$T>> for $T {
            #[inline] fn div_assign(&mut self, rhs: NonZero<$T>) { *self = *self / rhs }
        }
        impl RemAssign<NonZero<$T>> for $T {
            #[inline] fn rem_assign(&mut self, rhs: NonZero<$T>) { *self = *self % rhs }
        }
    )*};
}
divisions!(u8 u16 u32 u64 u128 usize);
