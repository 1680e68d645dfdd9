//! The modules named after the number types, which hold their constants.

macro_rules! integers {
    ($($T:ident)*) => { $(pub mod $T { pub const MIN: $T = <$T>::MIN; pub const MAX: $T = <$T>::MAX; })* };
}
integers!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);

macro_rules! floats {
    ($($T:ident)*) => {$(
        pub mod $T {
            pub const RADIX: u32 = <$T>::RADIX;
            pub const MANTISSA_DIGITS: u32 = <$T>::MANTISSA_DIGITS;
            pub const DIGITS: u32 = <$T>::DIGITS;
            pub const EPSILON: $T = <$T>::EPSILON;
            pub const MIN: $T = <$T>::MIN;
            pub const MIN_POSITIVE: $T = <$T>::MIN_POSITIVE;
            pub const MAX: $T = <$T>::MAX;
            pub const MIN_EXP: i32 = <$T>::MIN_EXP;
            pub const MAX_EXP: i32 = <$T>::MAX_EXP;
            pub const MIN_10_EXP: i32 = <$T>::MIN_10_EXP;
            pub const MAX_10_EXP: i32 = <$T>::MAX_10_EXP;
            pub const NAN: $T = <$T>::NAN;
            pub const INFINITY: $T = <$T>::INFINITY;
            pub const NEG_INFINITY: $T = <$T>::NEG_INFINITY;

            pub mod consts {
                pub const PI: $T = 3.14159265358979323846264338;
                pub const TAU: $T = 6.28318530717958647692528677;
                pub const GOLDEN_RATIO: $T = 1.61803398874989484820458683;
                pub const EULER_GAMMA: $T = 0.57721566490153286060651209;
                pub const FRAC_PI_2: $T = 1.57079632679489661923132169;
                pub const FRAC_PI_3: $T = 1.04719755119659774615421446;
                pub const FRAC_PI_4: $T = 0.78539816339744830961566085;
                pub const FRAC_PI_6: $T = 0.52359877559829887307710723;
                pub const FRAC_PI_8: $T = 0.39269908169872415480783042;
                pub const FRAC_1_PI: $T = 0.31830988618379067153776753;
                pub const FRAC_2_PI: $T = 0.63661977236758134307553505;
                pub const FRAC_2_SQRT_PI: $T = 1.12837916709551257389615890;
                pub const SQRT_2: $T = 1.41421356237309504880168872;
                pub const FRAC_1_SQRT_2: $T = 0.70710678118654752440084436;
                pub const E: $T = 2.71828182845904523536028747;
                pub const LOG2_E: $T = 1.44269504088896340735992468;
                pub const LOG2_10: $T = 3.32192809488736234787031943;
                pub const LOG10_E: $T = 0.43429448190325182765112892;
                pub const LOG10_2: $T = 0.30102999566398119521373889;
                pub const LN_2: $T = 0.69314718055994530941723212;
                pub const LN_10: $T = 2.30258509299404568401799145;
            }
        }
    )*};
}
floats!(f32 f64);
