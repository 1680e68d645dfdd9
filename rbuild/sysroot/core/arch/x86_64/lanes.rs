//! Constructing vectors, and extracting their lanes.

use super::*;

/// `set` takes the highest lane first, `setr` the lowest.
macro_rules! from_lanes {
    (@ [] $($done:ident)*) => { [$($done),*] };
    (@ [$first:ident $($rest:ident)*] $($done:ident)*) => { from_lanes!(@ [$($rest)*] $first $($done)*) };
    ($($feature:literal $Vector:ident $set:ident $setr:ident $Lane:ident [$($lane:ident)*];)*) => {$(
        #[inline] #[target_feature(enable = $feature)]
        pub fn $setr($($lane: $Lane),*) -> $Vector { cast([$($lane),*]) }
        #[inline] #[target_feature(enable = $feature)]
        pub fn $set($($lane: $Lane),*) -> $Vector { cast(from_lanes!(@ [$($lane)*])) }
    )*};
}
from_lanes! {
    "sse" __m128 _mm_set_ps _mm_setr_ps f32 [a b c d];
    "sse2" __m128d _mm_set_pd _mm_setr_pd f64 [a b];
    "sse2" __m128i _mm_set_epi8 _mm_setr_epi8 i8 [a b c d e f g h i j k l m n o p];
    "sse2" __m128i _mm_set_epi16 _mm_setr_epi16 i16 [a b c d e f g h];
    "sse2" __m128i _mm_set_epi32 _mm_setr_epi32 i32 [a b c d];
    "avx" __m256i _mm256_set_epi8 _mm256_setr_epi8 i8 [
        a b c d e f g h i j k l m n o p q r s t u v w x y z aa ab ac ad ae af
    ];
    "avx" __m256i _mm256_set_epi16 _mm256_setr_epi16 i16 [a b c d e f g h i j k l m n o p];
    "avx" __m256i _mm256_set_epi32 _mm256_setr_epi32 i32 [a b c d e f g h];
    "avx" __m256i _mm256_set_epi64x _mm256_setr_epi64x i64 [a b c d];
    "avx" __m256 _mm256_set_ps _mm256_setr_ps f32 [a b c d e f g h];
    "avx" __m256d _mm256_set_pd _mm256_setr_pd f64 [a b c d];
    "avx" __m256i _mm256_set_m128i _mm256_setr_m128i __m128i [a b];
    "avx" __m256 _mm256_set_m128 _mm256_setr_m128 __m128 [a b];
    "avx" __m256d _mm256_set_m128d _mm256_setr_m128d __m128d [a b];
}

/// `$ones` has the lowest bit of each lane of a word set.
macro_rules! splats {
    ($($narrow:ident $wide:ident $Lane:ident $Bits:ident $ones:literal;)*) => {$(
        #[inline] #[target_feature(enable = "sse2")]
        pub fn $narrow(a: $Lane) -> __m128i { let word = a as $Bits as i64 * $ones; __m128i(word, word) }
        #[inline] #[target_feature(enable = "avx")]
        pub fn $wide(a: $Lane) -> __m256i { let word = a as $Bits as i64 * $ones; __m256i(word, word, word, word) }
    )*};
}
splats! {
    _mm_set1_epi8 _mm256_set1_epi8 i8 u8 0x0101_0101_0101_0101;
    _mm_set1_epi16 _mm256_set1_epi16 i16 u16 0x0001_0001_0001_0001;
    _mm_set1_epi32 _mm256_set1_epi32 i32 u32 0x0000_0001_0000_0001;
    _mm_set1_epi64x _mm256_set1_epi64x i64 u64 1;
}

macro_rules! zeros {
    ($($feature:literal $Vector:ident $zero:ident $undefined:ident;)*) => {$(
        functions! { $feature { $zero() -> $Vector = unsafe { crate::mem::zeroed() }; } }
        pub use $zero as $undefined;
    )*};
}
zeros! {
    "sse" __m128 _mm_setzero_ps _mm_undefined_ps;
    "sse2" __m128d _mm_setzero_pd _mm_undefined_pd;
    "sse2" __m128i _mm_setzero_si128 _mm_undefined_si128;
    "avx" __m256 _mm256_setzero_ps _mm256_undefined_ps;
    "avx" __m256d _mm256_setzero_pd _mm256_undefined_pd;
    "avx" __m256i _mm256_setzero_si256 _mm256_undefined_si256;
}

/// The same bits as another type, or the lowest of them.
macro_rules! casts {
    ($($feature:literal { $($name:ident $From:ident $To:ident;)* })*) => {
        functions! { $($feature { $($name(a: $From) -> $To = cast(a);)* })* }
    };
}
casts! {
    "sse" { _mm_cvtss_f32 __m128 f32; }
    "sse2" {
        _mm_castps_pd __m128 __m128d; _mm_castps_si128 __m128 __m128i; _mm_castpd_ps __m128d __m128;
        _mm_castpd_si128 __m128d __m128i; _mm_castsi128_ps __m128i __m128; _mm_castsi128_pd __m128i __m128d;
        _mm_cvtsd_f64 __m128d f64; _mm_cvtsi128_si32 __m128i i32; _mm_cvtsi128_si64 __m128i i64;
        _mm_cvtsi128_si64x __m128i i64;
    }
    "avx" {
        _mm256_castps_pd __m256 __m256d; _mm256_castps_si256 __m256 __m256i; _mm256_castpd_ps __m256d __m256;
        _mm256_castpd_si256 __m256d __m256i; _mm256_castsi256_ps __m256i __m256; _mm256_castsi256_pd __m256i __m256d;
        _mm256_castps256_ps128 __m256 __m128; _mm256_castpd256_pd128 __m256d __m128d;
        _mm256_castsi256_si128 __m256i __m128i;
        _mm256_cvtss_f32 __m256 f32; _mm256_cvtsd_f64 __m256d f64; _mm256_cvtsi256_si32 __m256i i32;
    }
}

functions! {
    "sse" {
        _mm_set_ss(a: f32) -> __m128 = __m128(a, 0.0, 0.0, 0.0);
        _mm_set1_ps(a: f32) -> __m128 = __m128(a, a, a, a);
    }
    "sse2" {
        _mm_set_sd(a: f64) -> __m128d = __m128d(a, 0.0);
        _mm_set1_pd(a: f64) -> __m128d = __m128d(a, a);
        _mm_set_epi64x(high: i64, low: i64) -> __m128i = __m128i(low, high);
        _mm_cvtsi32_si128(a: i32) -> __m128i = __m128i(a as u32 as i64, 0);
        _mm_cvtsi64_si128(a: i64) -> __m128i = __m128i(a, 0);
        _mm_move_epi64(a: __m128i) -> __m128i = __m128i(a.0, 0);
    }
    "avx" {
        _mm256_set1_ps(a: f32) -> __m256 = __m256(a, a, a, a, a, a, a, a);
        _mm256_set1_pd(a: f64) -> __m256d = __m256d(a, a, a, a);
        _mm256_zextps128_ps256(a: __m128) -> __m256 = __m256(a.0, a.1, a.2, a.3, 0.0, 0.0, 0.0, 0.0);
        _mm256_zextpd128_pd256(a: __m128d) -> __m256d = __m256d(a.0, a.1, 0.0, 0.0);
        _mm256_zextsi128_si256(a: __m128i) -> __m256i = __m256i(a.0, a.1, 0, 0);
        _mm_broadcast_ss(a: &f32) -> __m128 = _mm_set1_ps(*a);
        _mm256_broadcast_ss(a: &f32) -> __m256 = _mm256_set1_ps(*a);
        _mm256_broadcast_sd(a: &f64) -> __m256d = _mm256_set1_pd(*a);
        _mm256_broadcast_ps(a: &__m128) -> __m256 = cast([*a; 2]);
        _mm256_broadcast_pd(a: &__m128d) -> __m256d = cast([*a; 2]);
        // No vector stays in a register from one operation to the next.
        _mm256_zeroupper() = ();
    }
    "avx2" { _mm256_broadcastsi128_si256(a: __m128i) -> __m256i = __m256i(a.0, a.1, a.0, a.1); }
}
pub use {_mm_cvtsi64_si128 as _mm_cvtsi64x_si128, _mm_set1_pd as _mm_set_pd1, _mm_set1_ps as _mm_set_ps1};
pub use {_mm256_broadcastsi128_si256 as _mm_broadcastsi128_si256, _mm256_zeroupper as _mm256_zeroall};
pub use {_mm256_zextpd128_pd256 as _mm256_castpd128_pd256, _mm256_zextps128_ps256 as _mm256_castps128_ps256};
pub use _mm256_zextsi128_si256 as _mm256_castsi128_si256;

/// Scalars are converted on insertion and extraction.
macro_rules! lanes {
    ($($Vector:ident [$Lane:ty; $count:literal] $feature:literal $extract:ident $Out:ident
       $($insert_feature:literal $insert:ident $In:ident)?;)*) => {$(
        #[inline] #[target_feature(enable = $feature)] #[const_arguments_last]
        pub fn $extract<const INDEX: i32>(a: $Vector) -> $Out { cast::<_, [$Lane; $count]>(a)[INDEX as usize] as $Out }
        $(
            #[inline] #[target_feature(enable = $insert_feature)] #[const_arguments_last]
            pub fn $insert<const INDEX: i32>(a: $Vector, value: $In) -> $Vector {
                let mut lanes: [$Lane; $count] = cast(a);
                lanes[INDEX as usize] = value as $Lane;
                cast(lanes)
            }
        )?
    )*};
}
lanes! {
    __m128i [u8; 16] "sse4.1" _mm_extract_epi8 i32 "sse4.1" _mm_insert_epi8 i32;
    __m128i [u16; 8] "sse2" _mm_extract_epi16 i32 "sse2" _mm_insert_epi16 i32;
    __m128i [i32; 4] "sse4.1" _mm_extract_epi32 i32 "sse4.1" _mm_insert_epi32 i32;
    __m128i [i64; 2] "sse4.1" _mm_extract_epi64 i64 "sse4.1" _mm_insert_epi64 i64;
    __m128 [i32; 4] "sse4.1" _mm_extract_ps i32;
    __m256i [u8; 32] "avx2" _mm256_extract_epi8 i32 "avx" _mm256_insert_epi8 i8;
    __m256i [u16; 16] "avx2" _mm256_extract_epi16 i32 "avx" _mm256_insert_epi16 i16;
    __m256i [i32; 8] "avx" _mm256_extract_epi32 i32 "avx" _mm256_insert_epi32 i32;
    __m256i [i64; 4] "avx" _mm256_extract_epi64 i64 "avx" _mm256_insert_epi64 i64;
    __m256i [__m128i; 2] "avx" _mm256_extractf128_si256 __m128i "avx" _mm256_insertf128_si256 __m128i;
    __m256i [__m128i; 2] "avx2" _mm256_extracti128_si256 __m128i "avx2" _mm256_inserti128_si256 __m128i;
    __m256 [__m128; 2] "avx" _mm256_extractf128_ps __m128 "avx" _mm256_insertf128_ps __m128;
    __m256d [__m128d; 2] "avx" _mm256_extractf128_pd __m128d "avx" _mm256_insertf128_pd __m128d;
}
