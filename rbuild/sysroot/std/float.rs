//! The floating-point methods that `core` lacks; most come from libm.

macro_rules! float_methods {
    ($type:ident, $integer:ty, $whole:literal, $pow:ident $hypot:ident $atan2:ident $fma:ident $fdim:ident,
     $($method:ident $function:ident),*) => {
        #[link(name = "m")]
        unsafe extern "C" {
            $(safe fn $function(x: $type) -> $type;)*
            safe fn $pow(x: $type, y: $type) -> $type;
            safe fn $hypot(x: $type, y: $type) -> $type;
            safe fn $atan2(y: $type, x: $type) -> $type;
            safe fn $fdim(x: $type, y: $type) -> $type;
            safe fn $fma(x: $type, y: $type, z: $type) -> $type;
        }

        impl $type {
            $(#[inline] pub fn $method(self) -> $type { $function(self) })*
            #[inline] #[must_use] pub fn powf(self, n: $type) -> $type { $pow(self, n) }
            #[inline] #[must_use] pub fn hypot(self, other: $type) -> $type { $hypot(self, other) }
            #[inline] #[must_use] pub fn atan2(self, other: $type) -> $type { $atan2(self, other) }
            #[inline] #[must_use] #[deprecated] pub fn abs_sub(self, other: $type) -> $type { $fdim(self, other) }
            #[inline]
            #[must_use] pub const fn mul_add(self, a: $type, b: $type) -> $type {
                use core::intrinsics::{fused_multiply_add, in_const_eval};
                if in_const_eval() { fused_multiply_add(self, a, b) } else { $fma(self, a, b) }
            }
            #[inline] #[must_use] pub fn sqrt(self) -> $type { core::intrinsics::sqrt(self) }
            #[must_use] pub fn log(self, base: $type) -> $type { self.ln() / base.ln() }
            pub fn sin_cos(self) -> ($type, $type) { (self.sin(), self.cos()) }
            #[must_use] pub fn powi(self, n: i32) -> $type {
                let (mut power, mut square, mut bits) = (1.0, self, n.unsigned_abs());
                while bits != 0 {
                    if bits & 1 == 1 { power *= square; }
                    square *= square;
                    bits >>= 1;
                }
                if n < 0 { 1.0 / power } else { power }
            }

            // Rounding is written in Rust so that constants can use it. From `$whole` up, every value is an integer.
            #[must_use] pub const fn trunc(self) -> $type {
                if self.abs() < $whole { (self as $integer as $type).copysign(self) } else { self }
            }
            #[must_use] pub const fn floor(self) -> $type {
                let whole = self.trunc();
                if whole > self { whole - 1.0 } else { whole }
            }
            #[must_use] pub const fn ceil(self) -> $type {
                let whole = self.trunc();
                if whole < self { whole + 1.0 } else { whole }
            }
            #[must_use] pub const fn round(self) -> $type {
                let whole = self.trunc();
                if (self - whole).abs() >= 0.5 { whole + self.signum() } else { whole }
            }
            #[must_use] pub const fn round_ties_even(self) -> $type {
                if self.abs() < $whole { (self.abs() + $whole - $whole).copysign(self) } else { self }
            }
            #[must_use] pub const fn fract(self) -> $type { self - self.trunc() }
            #[must_use] pub fn div_euclid(self, divisor: $type) -> $type {
                let quotient = (self / divisor).trunc();
                if self % divisor < 0.0 { quotient - divisor.signum() } else { quotient }
            }
            #[must_use] pub fn rem_euclid(self, divisor: $type) -> $type {
                let remainder = self % divisor;
                if remainder < 0.0 { remainder + divisor.abs() } else { remainder }
            }
        }
    };
}

float_methods!(
    f64, i64, 4503599627370496.0, pow hypot atan2 fma fdim,
    exp exp, exp2 exp2, exp_m1 expm1, ln log, log2 log2, log10 log10, ln_1p log1p, cbrt cbrt, sin sin, cos cos, tan tan,
    asin asin, acos acos, atan atan, sinh sinh, cosh cosh, tanh tanh, asinh asinh, acosh acosh, atanh atanh
);
float_methods!(
    f32, i32, 8388608.0, powf hypotf atan2f fmaf fdimf,
    exp expf, exp2 exp2f, exp_m1 expm1f, ln logf, log2 log2f, log10 log10f, ln_1p log1pf, cbrt cbrtf, sin sinf,
    cos cosf, tan tanf, asin asinf, acos acosf, atan atanf, sinh sinhf, cosh coshf, tanh tanhf, asinh asinhf,
    acosh acoshf, atanh atanhf
);
