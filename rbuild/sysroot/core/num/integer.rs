//! The methods of the integer types.

use super::generic::{self, Integer, Signed, Unsigned};
use super::ParseIntError;
use crate::intrinsics::{self, add_with_overflow, ctlz, ctpop, cttz, mul_with_overflow, sub_with_overflow, transmute};
use crate::panicking::panic_str;
use crate::str::FromStr;

const ADD: &str = "attempt to add with overflow";
const SUB: &str = "attempt to subtract with overflow";
const MUL: &str = "attempt to multiply with overflow";
const NEG: &str = "attempt to negate with overflow";
const POSITIVE: &str = "argument of integer logarithm must be positive";

#[inline]
#[track_caller]
const fn strict<T: Copy>((value, overflowed): (T, bool), message: &'static str) -> T {
    if overflowed { panic_str(message) } else { value }
}

macro_rules! checked { ($result:expr) => { match $result { (value, false) => Some(value), _ => None } }; }

macro_rules! common {
    ($T:ident $bytes:literal) => {
        impl generic::Zeroable for $T {}
        impl Integer for $T {
            const ZERO: $T = 0;
            const ONE: $T = 1;
            const MIN_VALUE: $T = <$T>::MIN;
            const MAX_VALUE: $T = <$T>::MAX;
            #[inline] fn from_u8_value(value: u32) -> $T { value as $T }
        }

        impl FromStr for $T {
            type Err = ParseIntError;
            #[inline] fn from_str(text: &str) -> Result<$T, ParseIntError> { generic::parse(text, 10) }
        }

        impl $T {
            pub const BITS: u32 = $bytes * 8;
            #[inline] pub const fn min_value() -> Self { Self::MIN }
            #[inline] pub const fn max_value() -> Self { Self::MAX }
            #[inline]
            #[track_caller]
            pub const fn from_str_radix(text: &str, radix: u32) -> Result<Self, ParseIntError> {
                generic::parse(text, radix)
            }

            #[must_use] #[inline] pub const fn count_ones(self) -> u32 { ctpop(self) }
            #[must_use] #[inline] pub const fn count_zeros(self) -> u32 { ctpop(!self) }
            #[must_use] #[inline] pub const fn leading_zeros(self) -> u32 { ctlz(self) }
            #[must_use] #[inline] pub const fn trailing_zeros(self) -> u32 { cttz(self) }
            #[must_use] #[inline] pub const fn leading_ones(self) -> u32 { ctlz(!self) }
            #[must_use] #[inline] pub const fn trailing_ones(self) -> u32 { cttz(!self) }
            #[must_use] #[inline] pub const fn rotate_left(self, n: u32) -> Self { intrinsics::rotate_left(self, n) }
            #[must_use] #[inline] pub const fn rotate_right(self, n: u32) -> Self { intrinsics::rotate_right(self, n) }
            #[must_use] #[inline] pub const fn swap_bytes(self) -> Self { intrinsics::bswap(self) }
            #[must_use] #[inline] pub const fn reverse_bits(self) -> Self { generic::reverse_bits(self) }
            #[must_use] #[inline] pub const fn from_be(value: Self) -> Self { intrinsics::bswap(value) }
            #[must_use] #[inline] pub const fn from_le(value: Self) -> Self { value }
            #[must_use] #[inline] pub const fn to_be(self) -> Self { intrinsics::bswap(self) }
            #[must_use] #[inline] pub const fn to_le(self) -> Self { self }
            #[must_use]
            #[inline] pub const fn to_be_bytes(self) -> [u8; $bytes] { unsafe { transmute(intrinsics::bswap(self)) } }
            #[must_use] #[inline] pub const fn to_le_bytes(self) -> [u8; $bytes] { unsafe { transmute(self) } }
            #[must_use] #[inline] pub const fn to_ne_bytes(self) -> [u8; $bytes] { unsafe { transmute(self) } }
            #[inline]
            #[must_use]
            pub const fn from_be_bytes(bytes: [u8; $bytes]) -> Self {
                intrinsics::bswap::<Self>(unsafe { transmute(bytes) })
            }
            #[must_use]
            #[inline] pub const fn from_le_bytes(bytes: [u8; $bytes]) -> Self { unsafe { transmute(bytes) } }
            #[must_use]
            #[inline] pub const fn from_ne_bytes(bytes: [u8; $bytes]) -> Self { unsafe { transmute(bytes) } }

            #[must_use]
            #[inline] pub const fn overflowing_add(self, rhs: Self) -> (Self, bool) { add_with_overflow(self, rhs) }
            #[must_use]
            #[inline] pub const fn overflowing_sub(self, rhs: Self) -> (Self, bool) { sub_with_overflow(self, rhs) }
            #[must_use]
            #[inline] pub const fn overflowing_mul(self, rhs: Self) -> (Self, bool) { mul_with_overflow(self, rhs) }
            #[inline]
            #[track_caller]
            #[must_use]
            pub const fn overflowing_div(self, rhs: Self) -> (Self, bool) {
                generic::overflowing_div(self, rhs)
            }
            #[inline]
            #[track_caller]
            #[must_use]
            pub const fn overflowing_rem(self, rhs: Self) -> (Self, bool) {
                generic::overflowing_rem(self, rhs)
            }
            #[inline]
            #[track_caller]
            #[must_use]
            pub const fn overflowing_div_euclid(self, rhs: Self) -> (Self, bool) {
                if self.overflowing_div(rhs).1 { (self, true) } else { (self.div_euclid(rhs), false) }
            }
            #[inline]
            #[track_caller]
            #[must_use]
            pub const fn overflowing_rem_euclid(self, rhs: Self) -> (Self, bool) {
                if self.overflowing_rem(rhs).1 { (0, true) } else { (self.rem_euclid(rhs), false) }
            }
            #[must_use] #[inline] pub const fn overflowing_neg(self) -> (Self, bool) { sub_with_overflow(0, self) }
            #[inline]
            #[must_use]
            pub const fn overflowing_shl(self, n: u32) -> (Self, bool) {
                (self.wrapping_shl(n), n >= Self::BITS)
            }
            #[inline]
            #[must_use]
            pub const fn overflowing_shr(self, n: u32) -> (Self, bool) {
                (self.wrapping_shr(n), n >= Self::BITS)
            }
            #[must_use]
            #[inline] pub const fn overflowing_pow(self, n: u32) -> (Self, bool) { generic::overflowing_pow(self, n) }

            #[inline]
            #[must_use]
            pub const fn checked_add(self, rhs: Self) -> Option<Self> {
                checked!(add_with_overflow(self, rhs))
            }
            #[inline]
            #[must_use]
            pub const fn checked_sub(self, rhs: Self) -> Option<Self> {
                checked!(sub_with_overflow(self, rhs))
            }
            #[inline]
            #[must_use]
            pub const fn checked_mul(self, rhs: Self) -> Option<Self> {
                checked!(mul_with_overflow(self, rhs))
            }
            #[inline]
            #[must_use]
            pub const fn checked_div(self, rhs: Self) -> Option<Self> {
                if rhs == 0 { None } else { checked!(self.overflowing_div(rhs)) }
            }
            #[inline]
            #[must_use]
            pub const fn checked_rem(self, rhs: Self) -> Option<Self> {
                if rhs == 0 { None } else { checked!(self.overflowing_rem(rhs)) }
            }
            #[inline]
            #[must_use]
            pub const fn checked_div_euclid(self, rhs: Self) -> Option<Self> {
                some!(self.checked_div(rhs));
                Some(self.div_euclid(rhs))
            }
            #[inline]
            #[must_use]
            pub const fn checked_rem_euclid(self, rhs: Self) -> Option<Self> {
                some!(self.checked_rem(rhs));
                Some(self.rem_euclid(rhs))
            }
            #[must_use]
            #[inline] pub const fn checked_neg(self) -> Option<Self> { checked!(sub_with_overflow(0, self)) }
            #[inline]
            #[must_use]
            pub const fn checked_shl(self, n: u32) -> Option<Self> {
                if n < Self::BITS { Some(self << n) } else { None }
            }
            #[inline]
            #[must_use]
            pub const fn checked_shr(self, n: u32) -> Option<Self> {
                if n < Self::BITS { Some(self >> n) } else { None }
            }
            #[inline]
            #[must_use]
            pub const fn checked_pow(self, n: u32) -> Option<Self> {
                checked!(generic::overflowing_pow(self, n))
            }
            #[must_use]
            #[inline] pub const fn checked_ilog(self, base: Self) -> Option<u32> { generic::checked_ilog(self, base) }
            #[inline]
            #[must_use]
            pub const fn checked_ilog2(self) -> Option<u32> {
                if self > 0 { Some(Self::BITS - 1 - ctlz(self)) } else { None }
            }
            #[must_use] #[inline] pub const fn checked_ilog10(self) -> Option<u32> { generic::checked_ilog(self, 10) }

            #[inline]
            #[track_caller]
            #[must_use]
            pub const fn strict_add(self, rhs: Self) -> Self {
                strict(add_with_overflow(self, rhs), ADD)
            }
            #[inline]
            #[track_caller]
            #[must_use]
            pub const fn strict_sub(self, rhs: Self) -> Self {
                strict(sub_with_overflow(self, rhs), SUB)
            }
            #[inline]
            #[track_caller]
            #[must_use]
            pub const fn strict_mul(self, rhs: Self) -> Self {
                strict(mul_with_overflow(self, rhs), MUL)
            }
            #[must_use] #[inline] #[track_caller] pub const fn strict_div(self, rhs: Self) -> Self { self / rhs }
            #[must_use] #[inline] #[track_caller] pub const fn strict_rem(self, rhs: Self) -> Self { self % rhs }
            #[must_use]
            #[inline] #[track_caller] pub const fn strict_div_euclid(self, rhs: Self) -> Self { self.div_euclid(rhs) }
            #[must_use]
            #[inline] #[track_caller] pub const fn strict_rem_euclid(self, rhs: Self) -> Self { self.rem_euclid(rhs) }
            #[must_use]
            #[inline] #[track_caller] pub const fn strict_neg(self) -> Self { strict(self.overflowing_neg(), NEG) }
            #[inline]
            #[track_caller]
            #[must_use]
            pub const fn strict_shl(self, n: u32) -> Self {
                strict(self.overflowing_shl(n), "attempt to shift left with overflow")
            }
            #[inline]
            #[track_caller]
            #[must_use]
            pub const fn strict_shr(self, n: u32) -> Self {
                strict(self.overflowing_shr(n), "attempt to shift right with overflow")
            }
            #[inline]
            #[track_caller]
            #[must_use]
            pub const fn strict_pow(self, n: u32) -> Self {
                strict(self.overflowing_pow(n), MUL)
            }

            #[must_use] #[inline] pub const unsafe fn unchecked_add(self, rhs: Self) -> Self { self + rhs }
            #[must_use] #[inline] pub const unsafe fn unchecked_sub(self, rhs: Self) -> Self { self - rhs }
            #[must_use] #[inline] pub const unsafe fn unchecked_mul(self, rhs: Self) -> Self { self * rhs }
            #[must_use] #[inline] pub const unsafe fn unchecked_shl(self, n: u32) -> Self { self << n }
            #[must_use] #[inline] pub const unsafe fn unchecked_shr(self, n: u32) -> Self { self >> n }
            #[must_use]
            #[inline] pub const fn unbounded_shl(self, n: u32) -> Self { if n < Self::BITS { self << n } else { 0 } }
            #[inline]
            #[must_use]
            pub const fn unbounded_shr(self, n: u32) -> Self {
                if n < Self::BITS { self >> n } else { self >> (Self::BITS - 1) >> 1 }
            }

            #[must_use]
            #[inline] pub const fn saturating_mul(self, rhs: Self) -> Self { generic::saturating_mul(self, rhs) }
            #[inline]
            #[track_caller]
            #[must_use]
            pub const fn saturating_div(self, rhs: Self) -> Self {
                generic::saturating_div(self, rhs)
            }
            #[must_use] #[inline] pub const fn saturating_pow(self, n: u32) -> Self { generic::saturating_pow(self, n) }

            #[must_use]
            #[inline] pub const fn wrapping_add(self, rhs: Self) -> Self { intrinsics::wrapping_add(self, rhs) }
            #[must_use]
            #[inline] pub const fn wrapping_sub(self, rhs: Self) -> Self { intrinsics::wrapping_sub(self, rhs) }
            #[must_use]
            #[inline] pub const fn wrapping_mul(self, rhs: Self) -> Self { intrinsics::wrapping_mul(self, rhs) }
            #[must_use]
            #[inline] #[track_caller] pub const fn wrapping_div(self, rhs: Self) -> Self { self.overflowing_div(rhs).0 }
            #[must_use]
            #[inline] #[track_caller] pub const fn wrapping_rem(self, rhs: Self) -> Self { self.overflowing_rem(rhs).0 }
            #[inline]
            #[track_caller]
            #[must_use]
            pub const fn wrapping_div_euclid(self, rhs: Self) -> Self {
                self.overflowing_div_euclid(rhs).0
            }
            #[inline]
            #[track_caller]
            #[must_use]
            pub const fn wrapping_rem_euclid(self, rhs: Self) -> Self {
                self.overflowing_rem_euclid(rhs).0
            }
            #[must_use] #[inline] pub const fn wrapping_neg(self) -> Self { intrinsics::wrapping_sub(0, self) }
            #[must_use] #[inline] pub const fn wrapping_shl(self, n: u32) -> Self { intrinsics::wrapping_shl(self, n) }
            #[must_use] #[inline] pub const fn wrapping_shr(self, n: u32) -> Self { intrinsics::wrapping_shr(self, n) }
            #[must_use]
            #[inline] pub const fn wrapping_pow(self, n: u32) -> Self { generic::overflowing_pow(self, n).0 }

            #[inline]
            #[inherit_overflow_checks]
            #[must_use]
            pub const fn pow(mut self, mut n: u32) -> Self {
                let mut power = 1;
                loop {
                    if n & 1 == 1 { power *= self; }
                    if n <= 1 { return power; }
                    n >>= 1;
                    self *= self;
                }
            }
            #[track_caller]
            #[must_use]
            pub const fn ilog(self, base: Self) -> u32 {
                if base < 2 { panic_str("base of integer logarithm must be at least 2") }
                self.checked_ilog(base).expect(POSITIVE)
            }
            #[inline]
            #[track_caller]
            #[must_use]
            pub const fn ilog2(self) -> u32 {
                if self > 0 { Self::BITS - 1 - ctlz(self) } else { panic_str(POSITIVE) }
            }
            #[must_use] #[inline] #[track_caller] pub const fn ilog10(self) -> u32 { self.ilog(10) }
        }
    };
}

macro_rules! pair {
    ($($I:ident $U:ident $bytes:literal;)*) => {$(
        common!($I $bytes);
        common!($U $bytes);
        impl Signed for $I { type Unsigned = $U; }
        impl Unsigned for $U { type Signed = $I; }

        impl $I {
            pub const MIN: Self = !Self::MAX;
            pub const MAX: Self = (<$U>::MAX >> 1) as Self;
            #[must_use] #[inline] pub const fn cast_unsigned(self) -> $U { self as $U }
            #[inline]
            #[must_use]
            pub const fn overflowing_add_unsigned(self, rhs: $U) -> (Self, bool) {
                (self + rhs as Self, self + (rhs as Self) < self)
            }
            #[inline]
            #[must_use]
            pub const fn overflowing_sub_unsigned(self, rhs: $U) -> (Self, bool) {
                (self - rhs as Self, self - rhs as Self > self)
            }
            #[must_use]
            #[inline] pub const fn overflowing_abs(self) -> (Self, bool) { (self.wrapping_abs(), self == Self::MIN) }
            #[inline]
            #[must_use]
            pub const fn checked_add_unsigned(self, rhs: $U) -> Option<Self> {
                checked!(self.overflowing_add_unsigned(rhs))
            }
            #[inline]
            #[must_use]
            pub const fn checked_sub_unsigned(self, rhs: $U) -> Option<Self> {
                checked!(self.overflowing_sub_unsigned(rhs))
            }
            #[must_use] #[inline] pub const fn checked_abs(self) -> Option<Self> { checked!(self.overflowing_abs()) }
            #[inline]
            #[must_use]
            pub const fn checked_isqrt(self) -> Option<Self> {
                if self < 0 { None } else { Some((self as $U).isqrt() as Self) }
            }
            #[inline]
            #[track_caller]
            #[must_use]
            pub const fn strict_add_unsigned(self, rhs: $U) -> Self {
                strict(self.overflowing_add_unsigned(rhs), ADD)
            }
            #[inline]
            #[track_caller]
            #[must_use]
            pub const fn strict_sub_unsigned(self, rhs: $U) -> Self {
                strict(self.overflowing_sub_unsigned(rhs), SUB)
            }
            #[must_use]
            #[inline] #[track_caller] pub const fn strict_abs(self) -> Self { strict(self.overflowing_abs(), NEG) }
            #[must_use] #[inline] pub const unsafe fn unchecked_neg(self) -> Self { -self }
            #[must_use]
            #[inline] pub const fn saturating_add(self, rhs: Self) -> Self { generic::saturating_add(self, rhs) }
            #[must_use]
            #[inline] pub const fn saturating_sub(self, rhs: Self) -> Self { generic::saturating_sub(self, rhs) }
            #[inline]
            #[must_use]
            pub const fn saturating_add_unsigned(self, rhs: $U) -> Self {
                self.checked_add_unsigned(rhs).unwrap_or(Self::MAX)
            }
            #[inline]
            #[must_use]
            pub const fn saturating_sub_unsigned(self, rhs: $U) -> Self {
                self.checked_sub_unsigned(rhs).unwrap_or(Self::MIN)
            }
            #[must_use]
            #[inline] pub const fn saturating_neg(self) -> Self { if self == Self::MIN { Self::MAX } else { -self } }
            #[must_use]
            #[inline] pub const fn saturating_abs(self) -> Self { if self < 0 { self.saturating_neg() } else { self } }
            #[must_use] #[inline] pub const fn wrapping_add_unsigned(self, rhs: $U) -> Self { self + rhs as Self }
            #[must_use] #[inline] pub const fn wrapping_sub_unsigned(self, rhs: $U) -> Self { self - rhs as Self }
            #[must_use] #[inline] pub const fn wrapping_abs(self) -> Self { if self < 0 { -self } else { self } }
            #[must_use] #[inline] pub const fn unsigned_abs(self) -> $U { (if self < 0 { -self } else { self }) as $U }
            #[must_use]
            #[inline] #[inherit_overflow_checks] pub const fn abs(self) -> Self { if self < 0 { -self } else { self } }
            #[inline]
            #[must_use]
            pub const fn abs_diff(self, other: Self) -> $U {
                (if self < other { other - self } else { self - other }) as $U
            }
            #[must_use] #[inline] pub const fn signum(self) -> Self { (self > 0) as Self - (self < 0) as Self }
            #[must_use] #[inline] pub const fn is_positive(self) -> bool { self > 0 }
            #[must_use] #[inline] pub const fn is_negative(self) -> bool { self < 0 }
            #[track_caller]
            #[must_use]
            pub const fn isqrt(self) -> Self {
                self.checked_isqrt().expect("argument of integer square root cannot be negative")
            }
            #[inline]
            #[track_caller]
            #[must_use]
            pub const fn div_euclid(self, rhs: Self) -> Self {
                let quotient = self / rhs;
                if self % rhs < 0 { quotient - rhs.signum() } else { quotient }
            }
            #[inline]
            #[track_caller]
            #[must_use]
            pub const fn rem_euclid(self, rhs: Self) -> Self {
                let rest = self % rhs;
                if rest < 0 { rest + rhs.wrapping_abs() } else { rest }
            }
            #[inline]
            #[must_use]
            pub const fn midpoint(self, rhs: Self) -> Self {
                let floor = (self & rhs) + ((self ^ rhs) >> 1);
                floor + ((floor < 0) as Self & (self ^ rhs))
            }
        }

        impl $U {
            pub const MIN: Self = 0;
            pub const MAX: Self = !0;
            #[must_use] #[inline] pub const fn cast_signed(self) -> $I { self as $I }
            #[inline]
            #[must_use]
            pub const fn overflowing_add_signed(self, rhs: $I) -> (Self, bool) {
                (self + rhs as Self, (self + (rhs as Self) < self) != (rhs < 0))
            }
            #[inline]
            #[must_use]
            pub const fn overflowing_sub_signed(self, rhs: $I) -> (Self, bool) {
                (self - rhs as Self, (self < rhs as Self) != (rhs < 0))
            }
            #[inline]
            #[must_use]
            pub const fn checked_add_signed(self, rhs: $I) -> Option<Self> {
                checked!(self.overflowing_add_signed(rhs))
            }
            #[inline]
            #[must_use]
            pub const fn checked_sub_signed(self, rhs: $I) -> Option<Self> {
                checked!(self.overflowing_sub_signed(rhs))
            }
            #[inline]
            pub const fn checked_signed_diff(self, rhs: Self) -> Option<$I> {
                let difference = (self - rhs) as $I;
                if (self < rhs) == (difference < 0) { Some(difference) } else { None }
            }
            #[inline]
            #[track_caller]
            #[must_use]
            pub const fn strict_add_signed(self, rhs: $I) -> Self {
                strict(self.overflowing_add_signed(rhs), ADD)
            }
            #[inline]
            #[track_caller]
            #[must_use]
            pub const fn strict_sub_signed(self, rhs: $I) -> Self {
                strict(self.overflowing_sub_signed(rhs), SUB)
            }
            #[inline]
            #[must_use]
            pub const fn saturating_add(self, rhs: Self) -> Self {
                let sum = self + rhs;
                if sum < self { Self::MAX } else { sum }
            }
            #[must_use]
            #[inline] pub const fn saturating_sub(self, rhs: Self) -> Self { if self < rhs { 0 } else { self - rhs } }
            #[inline]
            #[must_use]
            pub const fn saturating_add_signed(self, rhs: $I) -> Self {
                self.checked_add_signed(rhs).unwrap_or(generic::limit(rhs < 0))
            }
            #[inline]
            #[must_use]
            pub const fn saturating_sub_signed(self, rhs: $I) -> Self {
                self.checked_sub_signed(rhs).unwrap_or(generic::limit(rhs > 0))
            }
            #[must_use] #[inline] pub const fn wrapping_add_signed(self, rhs: $I) -> Self { self + rhs as Self }
            #[must_use] #[inline] pub const fn wrapping_sub_signed(self, rhs: $I) -> Self { self - rhs as Self }
            #[inline]
            #[must_use]
            pub fn carrying_add(self, rhs: Self, carry: bool) -> (Self, bool) {
                let (sum, overflowed) = add_with_overflow(self, rhs);
                (sum + carry as Self, overflowed || (carry && sum == Self::MAX))
            }
            #[inline]
            #[must_use]
            pub fn borrowing_sub(self, rhs: Self, borrow: bool) -> (Self, bool) {
                (self - rhs - borrow as Self, self < rhs || (borrow && self == rhs))
            }
            #[inline]
            #[must_use]
            pub fn carrying_mul(self, rhs: Self, carry: Self) -> (Self, Self) {
                generic::wide_mul_add(self, rhs, carry, 0)
            }
            #[inline]
            #[must_use]
            pub fn carrying_mul_add(self, rhs: Self, carry: Self, add: Self) -> (Self, Self) {
                generic::wide_mul_add(self, rhs, carry, add)
            }
            #[inline]
            #[must_use]
            pub const fn abs_diff(self, other: Self) -> Self {
                if self < other { other - self } else { self - other }
            }
            #[must_use] #[inline] pub const fn isqrt(self) -> Self { generic::isqrt(self) }
            #[must_use] #[inline] #[track_caller] pub const fn div_euclid(self, rhs: Self) -> Self { self / rhs }
            #[must_use] #[inline] #[track_caller] pub const fn rem_euclid(self, rhs: Self) -> Self { self % rhs }
            #[inline]
            #[track_caller]
            #[must_use]
            pub const fn div_ceil(self, rhs: Self) -> Self {
                self / rhs + (self % rhs != 0) as Self
            }
            #[inline]
            #[inherit_overflow_checks]
            #[must_use]
            pub const fn next_multiple_of(self, rhs: Self) -> Self {
                match self % rhs { 0 => self, rest => self + (rhs - rest) }
            }
            #[inline]
            #[must_use]
            pub const fn checked_next_multiple_of(self, rhs: Self) -> Option<Self> {
                match some!(self.checked_rem(rhs)) { 0 => Some(self), rest => self.checked_add(rhs - rest) }
            }
            #[inline]
            #[must_use]
            pub const fn is_multiple_of(self, rhs: Self) -> bool {
                if rhs == 0 { self == 0 } else { self % rhs == 0 }
            }
            #[must_use] #[inline] pub const fn is_power_of_two(self) -> bool { self != 0 && self & (self - 1) == 0 }
            #[inline]
            #[inherit_overflow_checks]
            #[must_use]
            pub const fn next_power_of_two(self) -> Self {
                if self <= 1 { 1 } else { (Self::MAX >> ctlz(self - 1)) + 1 }
            }
            #[inline]
            #[must_use]
            pub const fn checked_next_power_of_two(self) -> Option<Self> {
                if self <= 1 { Some(1) } else { (Self::MAX >> ctlz(self - 1)).checked_add(1) }
            }
            #[must_use] #[inline] pub const fn midpoint(self, rhs: Self) -> Self { (self & rhs) + ((self ^ rhs) >> 1) }
        }
    )*};
}
pair!(i8 u8 1; i16 u16 2; i32 u32 4; i64 u64 8; i128 u128 16; isize usize 8;);
