//! The string comparisons of SSE4.2.

use super::*;
use crate::arch::asm;

/// The mask, index and flags of one comparison.
struct ComparisonResult { mask: __m128i, index: i32, flags: u64 }

const CARRY: u64 = 1;
const ZERO: u64 = 1 << 6;
const SIGN: u64 = 1 << 7;
const OVERFLOW: u64 = 1 << 11;

/// The implicit-length instructions, for NUL-terminated text, ignore the lengths.
macro_rules! compare {
    ($op:literal $MODE:ident $a:ident $a_length:expr, $b:ident $b_length:expr) => {{
        let mut comparison = ComparisonResult { mask: __m128i(0, 0), index: 0, flags: 0 };
        unsafe {
            asm!(
                "movups xmm1, [{a}]", "movups xmm2, [{b}]",
                concat!($op, "m xmm1, xmm2, {mode}"), "movups [{mask}], xmm0",
                concat!($op, "i xmm1, xmm2, {mode}"), "pushfq", "pop {flags}",
                mode = const $MODE & 255, a = in(reg) &$a, b = in(reg) &$b, mask = in(reg) &raw mut comparison.mask,
                flags = out(reg) comparison.flags, in("eax") $a_length, in("edx") $b_length,
                out("ecx") comparison.index,
                out("xmm0") _, out("xmm1") _, out("xmm2") _,
            );
        }
        comparison
    }};
}

macro_rules! comparisons {
    ($($implicit:ident $explicit:ident -> $Result:ident = |$comparison:ident| $result:expr;)*) => {$(
        #[inline] #[target_feature(enable = "sse4.2")] #[const_arguments_last]
        pub fn $implicit<const IMM8: i32>(a: __m128i, b: __m128i) -> $Result {
            let $comparison = compare!("pcmpistr" IMM8 a 0, b 0);
            $result
        }
        #[inline] #[target_feature(enable = "sse4.2")] #[const_arguments_last]
        pub fn $explicit<const IMM8: i32>(a: __m128i, a_length: i32, b: __m128i, b_length: i32) -> $Result {
            let $comparison = compare!("pcmpestr" IMM8 a a_length, b b_length);
            $result
        }
    )*};
}
comparisons! {
    _mm_cmpistrm _mm_cmpestrm -> __m128i = |comparison| comparison.mask;
    _mm_cmpistri _mm_cmpestri -> i32 = |comparison| comparison.index;
    _mm_cmpistra _mm_cmpestra -> i32 = |comparison| (comparison.flags & (CARRY | ZERO) == 0) as i32;
    _mm_cmpistrc _mm_cmpestrc -> i32 = |comparison| (comparison.flags & CARRY != 0) as i32;
    _mm_cmpistro _mm_cmpestro -> i32 = |comparison| (comparison.flags & OVERFLOW != 0) as i32;
    _mm_cmpistrs _mm_cmpestrs -> i32 = |comparison| (comparison.flags & SIGN != 0) as i32;
    _mm_cmpistrz _mm_cmpestrz -> i32 = |comparison| (comparison.flags & ZERO != 0) as i32;
}
