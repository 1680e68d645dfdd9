//! The methods of the float types that do not need libm.

use crate::cmp::Ordering;
use crate::intrinsics::transmute;

#[derive(Copy, Clone, PartialEq, Eq, Debug)]
pub enum FpCategory { Nan, Infinite, Zero, Subnormal, Normal }

#[unstable] pub trait FloatToInt<Int> { fn truncate(self) -> Int; }

macro_rules! truncations {
    ($($Int:ident)*) => {$(
        impl FloatToInt<$Int> for f32 { #[inline] fn truncate(self) -> $Int { self as $Int } }
        impl FloatToInt<$Int> for f64 { #[inline] fn truncate(self) -> $Int { self as $Int } }
    )*};
}
truncations!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);

impl f32 {
    pub const MANTISSA_DIGITS: u32 = 24;
    pub const DIGITS: u32 = 6;
    pub const EPSILON: f32 = 1.1920929e-7;
    pub const MIN_POSITIVE: f32 = 1.17549435e-38;
    pub const MAX: f32 = 3.40282347e38;
    pub const MIN_EXP: i32 = -125;
    pub const MAX_EXP: i32 = 128;
    pub const MIN_10_EXP: i32 = -37;
    pub const MAX_10_EXP: i32 = 38;
    pub const NAN: f32 = f32::from_bits(0x7fc0_0000);
    pub const INFINITY: f32 = f32::from_bits(0x7f80_0000);
    #[inline] pub const fn midpoint(self, other: f32) -> f32 { ((self as f64 + other as f64) / 2.0) as f32 }
}

impl f64 {
    pub const MANTISSA_DIGITS: u32 = 53;
    pub const DIGITS: u32 = 15;
    pub const EPSILON: f64 = 2.220446049250313e-16;
    pub const MIN_POSITIVE: f64 = 2.2250738585072014e-308;
    pub const MAX: f64 = 1.7976931348623157e308;
    pub const MIN_EXP: i32 = -1021;
    pub const MAX_EXP: i32 = 1024;
    pub const MIN_10_EXP: i32 = -307;
    pub const MAX_10_EXP: i32 = 308;
    pub const NAN: f64 = f64::from_bits(0x7ff8_0000_0000_0000);
    pub const INFINITY: f64 = f64::from_bits(0x7ff0_0000_0000_0000);
    pub const fn midpoint(self, other: f64) -> f64 {
        if (self + other).is_infinite() { self / 2.0 + other / 2.0 } else { (self + other) / 2.0 }
    }
}

macro_rules! float {
    ($T:ident $Bits:ident $Signed:ident $bytes:literal) => {
        impl $T {
            pub const RADIX: u32 = 2;
            pub const MIN: $T = -Self::MAX;
            pub const NEG_INFINITY: $T = -Self::INFINITY;

            #[must_use] #[inline] pub const fn to_bits(self) -> $Bits { unsafe { transmute(self) } }
            #[must_use] #[inline] pub const fn from_bits(bits: $Bits) -> Self { unsafe { transmute(bits) } }
            #[must_use] #[inline] pub const fn to_be_bytes(self) -> [u8; $bytes] { self.to_bits().to_be_bytes() }
            #[must_use] #[inline] pub const fn to_le_bytes(self) -> [u8; $bytes] { unsafe { transmute(self) } }
            #[must_use] #[inline] pub const fn to_ne_bytes(self) -> [u8; $bytes] { unsafe { transmute(self) } }
            #[inline]
            #[must_use]
            pub const fn from_be_bytes(bytes: [u8; $bytes]) -> Self {
                Self::from_bits(<$Bits>::from_be_bytes(bytes))
            }
            #[must_use]
            #[inline] pub const fn from_le_bytes(bytes: [u8; $bytes]) -> Self { unsafe { transmute(bytes) } }
            #[must_use]
            #[inline] pub const fn from_ne_bytes(bytes: [u8; $bytes]) -> Self { unsafe { transmute(bytes) } }

            #[must_use] #[inline] pub const fn is_nan(self) -> bool { self != self }
            #[must_use] #[inline] pub const fn is_infinite(self) -> bool { self.abs() == Self::INFINITY }
            #[must_use] #[inline] pub const fn is_finite(self) -> bool { self.abs() < Self::INFINITY }
            #[must_use]
            #[inline] pub const fn is_subnormal(self) -> bool { self != 0.0 && self.abs() < Self::MIN_POSITIVE }
            #[must_use]
            #[inline] pub const fn is_normal(self) -> bool { self.is_finite() && self.abs() >= Self::MIN_POSITIVE }
            #[must_use] #[inline] pub const fn is_sign_positive(self) -> bool { self.to_bits() as $Signed >= 0 }
            #[must_use] #[inline] pub const fn is_sign_negative(self) -> bool { (self.to_bits() as $Signed) < 0 }
            pub const fn classify(self) -> FpCategory {
                match () {
                    _ if self.is_normal() => FpCategory::Normal,
                    _ if self.is_subnormal() => FpCategory::Subnormal,
                    _ if self.is_infinite() => FpCategory::Infinite,
                    _ if self == 0.0 => FpCategory::Zero,
                    _ => FpCategory::Nan,
                }
            }

            pub const fn next_up(self) -> Self {
                if !(self < Self::INFINITY) { return self; }
                Self::from_bits(
                    if self == 0.0 { 1 } else if self > 0.0 { self.to_bits() + 1 } else { self.to_bits() - 1 }
                )
            }
            pub const fn next_down(self) -> Self { -(-self).next_up() }
            #[must_use] #[inline] pub const fn recip(self) -> Self { 1.0 / self }
            #[must_use] #[inline] pub const fn to_degrees(self) -> Self { self * 57.295779513082320876798154814105 }
            #[must_use] #[inline] pub const fn to_radians(self) -> Self { self * (crate::$T::consts::PI / 180.0) }
            #[inline]
            #[must_use]
            pub const fn max(self, other: Self) -> Self {
                if self < other || self != self { other } else { self }
            }
            #[inline]
            #[must_use]
            pub const fn min(self, other: Self) -> Self {
                if other < self || self != self { other } else { self }
            }
            #[must_use] #[inline] pub const fn abs(self) -> Self { Self::from_bits(self.to_bits() & <$Bits>::MAX >> 1) }
            #[inline]
            #[must_use]
            pub const fn signum(self) -> Self {
                if self != self { Self::NAN } else { Self::copysign(1.0, self) }
            }
            #[inline]
            #[must_use]
            pub const fn copysign(self, sign: Self) -> Self {
                Self::from_bits(self.abs().to_bits() | sign.to_bits() & !(<$Bits>::MAX >> 1))
            }
            #[inline]
            pub unsafe fn to_int_unchecked<Int>(self) -> Int where Self: FloatToInt<Int> {
                FloatToInt::truncate(self)
            }
            #[inline]
            #[must_use]
            pub const fn clamp(self, min: Self, max: Self) -> Self {
                if !(min <= max) { panic_invalid_clamp_bounds(&min, &max) }
                if self < min { min } else if self > max { max } else { self }
            }
            #[inline]
            #[must_use]
            pub fn total_cmp(&self, other: &Self) -> Ordering {
                // Inverting the non-sign bits of a negative float gives its total order.
                let (a, b) = (self.to_bits() as $Signed, other.to_bits() as $Signed);
                if a & b < 0 { Ord::cmp(&b, &a) } else { Ord::cmp(&a, &b) }
            }
        }
    };
}
float!(f32 u32 i32 4);
float!(f64 u64 i64 8);

const fn panic_invalid_clamp_bounds(min: &dyn crate::fmt::Debug, max: &dyn crate::fmt::Debug) -> ! {
    panic!("min > max, or either was NaN. min = {min:?}, max = {max:?}")
}
