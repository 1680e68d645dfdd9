//! Integers whose operators wrap or saturate.

use super::generic::{self, Integer, Signed, Unsigned};
use crate::fmt;
use crate::intrinsics::{self, bswap, ctlz, ctpop, cttz};
use crate::ops::*;

#[derive(PartialEq, Eq, PartialOrd, Ord, Clone, Copy, Default, Hash)]
#[repr(transparent)]
pub struct Wrapping<T>(pub T);
#[derive(PartialEq, Eq, PartialOrd, Ord, Clone, Copy, Default, Hash)]
#[repr(transparent)]
pub struct Saturating<T>(pub T);

macro_rules! binary {
    ($W:ident $Rhs:ty, $Op:ident $op:ident $Assign:ident $assign:ident $a:ident $b:pat => $result:expr) => {
        impl<T: Integer> $Op<$Rhs> for $W<T> {
            type Output = $W<T>;
            #[inline] fn $op(self, $b: $Rhs) -> $W<T> { let $a = self.0; $W($result) }
        }
        impl<T: Integer> $Op<&$Rhs> for $W<T> {
            type Output = $W<T>;
            #[inline] fn $op(self, rhs: &$Rhs) -> $W<T> { $Op::$op(self, *rhs) }
        }
        impl<T: Integer> $Op<$Rhs> for &$W<T> {
            type Output = $W<T>;
            #[inline] fn $op(self, rhs: $Rhs) -> $W<T> { $Op::$op(*self, rhs) }
        }
        impl<T: Integer> $Op<&$Rhs> for &$W<T> {
            type Output = $W<T>;
            #[inline] fn $op(self, rhs: &$Rhs) -> $W<T> { $Op::$op(*self, *rhs) }
        }
        impl<T: Integer> $Assign<$Rhs> for $W<T> {
            #[inline] fn $assign(&mut self, rhs: $Rhs) { *self = $Op::$op(*self, rhs) }
        }
        impl<T: Integer> $Assign<&$Rhs> for $W<T> {
            #[inline] fn $assign(&mut self, rhs: &$Rhs) { *self = $Op::$op(*self, *rhs) }
        }
    };
}

macro_rules! operators {
    ($a:ident $b:ident; $($Op:ident $op:ident $Assign:ident $assign:ident $wrapping:expr, $saturating:expr;)*) => {$(
        operators!(Wrapping $Op $op $Assign $assign $a $b $wrapping);
        operators!(Saturating $Op $op $Assign $assign $a $b $saturating);
    )*};
    ($W:ident $Op:ident $op:ident $Assign:ident $assign:ident $a:ident $b:ident $result:expr) => {
        binary!($W $W<T>, $Op $op $Assign $assign $a $W($b) => $result);
        impl<T: Integer> $Assign<T> for $W<T> {
            #[inline] fn $assign(&mut self, rhs: T) { *self = $Op::$op(*self, $W(rhs)) }
        }
        impl<T: Integer> $Assign<&T> for $W<T> {
            #[inline] fn $assign(&mut self, rhs: &T) { *self = $Op::$op(*self, $W(*rhs)) }
        }
    };
}
operators! {
    a b;
    Add add AddAssign add_assign intrinsics::wrapping_add(a, b), generic::saturating_add(a, b);
    Sub sub SubAssign sub_assign intrinsics::wrapping_sub(a, b), generic::saturating_sub(a, b);
    Mul mul MulAssign mul_assign intrinsics::wrapping_mul(a, b), generic::saturating_mul(a, b);
    Div div DivAssign div_assign generic::overflowing_div(a, b).0, generic::saturating_div(a, b);
    Rem rem RemAssign rem_assign generic::overflowing_rem(a, b).0,
        generic::checked(generic::overflowing_rem(a, b)).expect("attempt to calculate the remainder with overflow");
    BitAnd bitand BitAndAssign bitand_assign a & b, a & b;
    BitOr bitor BitOrAssign bitor_assign a | b, a | b;
    BitXor bitxor BitXorAssign bitxor_assign a ^ b, a ^ b;
}
binary!(Wrapping usize, Shl shl ShlAssign shl_assign value count => intrinsics::wrapping_shl(value, count as u32));
binary!(Wrapping usize, Shr shr ShrAssign shr_assign value count => intrinsics::wrapping_shr(value, count as u32));

macro_rules! unary {
    ($($W:ident $Bound:ident $Op:ident $op:ident $value:ident => $result:expr;)*) => {$(
        impl<T: $Bound> $Op for $W<T> {
            type Output = $W<T>;
            #[inline] fn $op(self) -> $W<T> { let $value = self.0; $W($result) }
        }
        impl<T: $Bound> $Op for &$W<T> { type Output = $W<T>; #[inline] fn $op(self) -> $W<T> { $Op::$op(*self) } }
    )*};
}
unary! {
    Wrapping Integer Not not value => !value;
    Saturating Integer Not not value => !value;
    Wrapping Integer Neg neg value => intrinsics::wrapping_sub(T::ZERO, value);
    Saturating Signed Neg neg value => generic::saturating_sub(T::ZERO, value);
}

macro_rules! formats {
    ($($Trait:ident)*) => {$(
        impl<T: fmt::$Trait> fmt::$Trait for Wrapping<T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result { T::fmt(&self.0, f) }
        }
        impl<T: fmt::$Trait> fmt::$Trait for Saturating<T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result { T::fmt(&self.0, f) }
        }
    )*};
}
formats!(Debug Display Binary Octal LowerHex UpperHex);

impl<T: Integer> Wrapping<T> { pub const fn reverse_bits(self) -> Self { Wrapping(generic::reverse_bits(self.0)) } }

impl<T: Integer> Saturating<T> {
    pub const MIN: Self = Saturating(T::MIN_VALUE);
    pub const MAX: Self = Saturating(T::MAX_VALUE);
    pub const BITS: u32 = generic::bits::<T>();
    #[inline] pub const fn count_ones(self) -> u32 { ctpop(self.0) }
    #[inline] pub const fn count_zeros(self) -> u32 { Self::BITS - ctpop(self.0) }
    #[inline] pub const fn leading_zeros(self) -> u32 { ctlz(self.0) }
    #[inline] pub const fn trailing_zeros(self) -> u32 { cttz(self.0) }
    #[inline] pub const fn rotate_left(self, n: u32) -> Self { Saturating(intrinsics::rotate_left(self.0, n)) }
    #[inline] pub const fn rotate_right(self, n: u32) -> Self { Saturating(intrinsics::rotate_right(self.0, n)) }
    #[inline] pub const fn swap_bytes(self) -> Self { Saturating(bswap(self.0)) }
    #[inline] pub const fn reverse_bits(self) -> Self { Saturating(generic::reverse_bits(self.0)) }
    #[inline] pub const fn from_be(value: Self) -> Self { value.swap_bytes() }
    #[inline] pub const fn from_le(value: Self) -> Self { value }
    #[inline] pub const fn to_be(self) -> Self { self.swap_bytes() }
    #[inline] pub const fn to_le(self) -> Self { self }
    #[inline] pub const fn pow(self, n: u32) -> Self { Saturating(generic::saturating_pow(self.0, n)) }
}

impl<T: Signed> Saturating<T> {
    #[inline] pub const fn abs(self) -> Self { if self.is_negative() { -self } else { self } }
    #[inline] pub const fn signum(self) -> Self { Saturating(self.0.clamp(!T::ZERO, T::ONE)) }
    #[inline] pub const fn is_positive(self) -> bool { self.0 > T::ZERO }
    #[inline] pub const fn is_negative(self) -> bool { self.0 < T::ZERO }
}

impl<T: Unsigned> Saturating<T> { #[inline] pub const fn is_power_of_two(self) -> bool { ctpop(self.0) == 1 } }
