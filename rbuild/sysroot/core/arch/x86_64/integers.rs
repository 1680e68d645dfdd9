//! Operations on vectors of integers.

use super::*;

// Two operands.
both_widths! {
    (instructions [a b] "xmm1, xmm2" "ymm1, ymm1, ymm2")
    "sse2" __m128i "avx2" __m256i {
        _mm_and_si128 _mm256_and_si256 "pand"; _mm_andnot_si128 _mm256_andnot_si256 "pandn";
        _mm_or_si128 _mm256_or_si256 "por"; _mm_xor_si128 _mm256_xor_si256 "pxor"; _mm_add_epi8 _mm256_add_epi8 "paddb";
        _mm_add_epi16 _mm256_add_epi16 "paddw"; _mm_add_epi32 _mm256_add_epi32 "paddd";
        _mm_add_epi64 _mm256_add_epi64 "paddq"; _mm_sub_epi8 _mm256_sub_epi8 "psubb";
        _mm_sub_epi16 _mm256_sub_epi16 "psubw"; _mm_sub_epi32 _mm256_sub_epi32 "psubd";
        _mm_sub_epi64 _mm256_sub_epi64 "psubq"; _mm_adds_epi8 _mm256_adds_epi8 "paddsb";
        _mm_adds_epi16 _mm256_adds_epi16 "paddsw"; _mm_adds_epu8 _mm256_adds_epu8 "paddusb";
        _mm_adds_epu16 _mm256_adds_epu16 "paddusw"; _mm_subs_epi8 _mm256_subs_epi8 "psubsb";
        _mm_subs_epi16 _mm256_subs_epi16 "psubsw"; _mm_subs_epu8 _mm256_subs_epu8 "psubusb";
        _mm_subs_epu16 _mm256_subs_epu16 "psubusw"; _mm_cmpeq_epi8 _mm256_cmpeq_epi8 "pcmpeqb";
        _mm_cmpeq_epi16 _mm256_cmpeq_epi16 "pcmpeqw"; _mm_cmpeq_epi32 _mm256_cmpeq_epi32 "pcmpeqd";
        _mm_cmpgt_epi8 _mm256_cmpgt_epi8 "pcmpgtb"; _mm_cmpgt_epi16 _mm256_cmpgt_epi16 "pcmpgtw";
        _mm_cmpgt_epi32 _mm256_cmpgt_epi32 "pcmpgtd"; _mm_max_epi16 _mm256_max_epi16 "pmaxsw";
        _mm_max_epu8 _mm256_max_epu8 "pmaxub"; _mm_min_epi16 _mm256_min_epi16 "pminsw";
        _mm_min_epu8 _mm256_min_epu8 "pminub"; _mm_avg_epu8 _mm256_avg_epu8 "pavgb";
        _mm_avg_epu16 _mm256_avg_epu16 "pavgw"; _mm_sad_epu8 _mm256_sad_epu8 "psadbw";
        _mm_madd_epi16 _mm256_madd_epi16 "pmaddwd"; _mm_mul_epu32 _mm256_mul_epu32 "pmuludq";
        _mm_mullo_epi16 _mm256_mullo_epi16 "pmullw"; _mm_mulhi_epi16 _mm256_mulhi_epi16 "pmulhw";
        _mm_mulhi_epu16 _mm256_mulhi_epu16 "pmulhuw"; _mm_packs_epi16 _mm256_packs_epi16 "packsswb";
        _mm_packs_epi32 _mm256_packs_epi32 "packssdw"; _mm_packus_epi16 _mm256_packus_epi16 "packuswb";
        _mm_unpacklo_epi8 _mm256_unpacklo_epi8 "punpcklbw"; _mm_unpacklo_epi16 _mm256_unpacklo_epi16 "punpcklwd";
        _mm_unpacklo_epi32 _mm256_unpacklo_epi32 "punpckldq"; _mm_unpacklo_epi64 _mm256_unpacklo_epi64 "punpcklqdq";
        _mm_unpackhi_epi8 _mm256_unpackhi_epi8 "punpckhbw"; _mm_unpackhi_epi16 _mm256_unpackhi_epi16 "punpckhwd";
        _mm_unpackhi_epi32 _mm256_unpackhi_epi32 "punpckhdq"; _mm_unpackhi_epi64 _mm256_unpackhi_epi64 "punpckhqdq";
    }
    "sse4.1" __m128i "avx2" __m256i {
        _mm_cmpeq_epi64 _mm256_cmpeq_epi64 "pcmpeqq"; _mm_max_epi8 _mm256_max_epi8 "pmaxsb";
        _mm_max_epi32 _mm256_max_epi32 "pmaxsd"; _mm_max_epu16 _mm256_max_epu16 "pmaxuw";
        _mm_max_epu32 _mm256_max_epu32 "pmaxud"; _mm_min_epi8 _mm256_min_epi8 "pminsb";
        _mm_min_epi32 _mm256_min_epi32 "pminsd"; _mm_min_epu16 _mm256_min_epu16 "pminuw";
        _mm_min_epu32 _mm256_min_epu32 "pminud"; _mm_mul_epi32 _mm256_mul_epi32 "pmuldq";
        _mm_mullo_epi32 _mm256_mullo_epi32 "pmulld"; _mm_packus_epi32 _mm256_packus_epi32 "packusdw";
    }
    "sse4.2" __m128i "avx2" __m256i {
        _mm_cmpgt_epi64 _mm256_cmpgt_epi64 "pcmpgtq";
    }
    "ssse3" __m128i "avx2" __m256i {
        _mm_mulhrs_epi16 _mm256_mulhrs_epi16 "pmulhrsw"; _mm_shuffle_epi8 _mm256_shuffle_epi8 "pshufb";
        _mm_maddubs_epi16 _mm256_maddubs_epi16 "pmaddubsw"; _mm_hadd_epi16 _mm256_hadd_epi16 "phaddw";
        _mm_hadd_epi32 _mm256_hadd_epi32 "phaddd"; _mm_hsub_epi16 _mm256_hsub_epi16 "phsubw";
        _mm_hsub_epi32 _mm256_hsub_epi32 "phsubd"; _mm_hadds_epi16 _mm256_hadds_epi16 "phaddsw";
        _mm_hsubs_epi16 _mm256_hsubs_epi16 "phsubsw"; _mm_sign_epi8 _mm256_sign_epi8 "psignb";
        _mm_sign_epi16 _mm256_sign_epi16 "psignw"; _mm_sign_epi32 _mm256_sign_epi32 "psignd";
    }
}

// One operand.
both_widths! {
    (instructions [a] "xmm1, xmm2" "ymm1, ymm2")
    "ssse3" __m128i "avx2" __m256i {
        _mm_abs_epi8 _mm256_abs_epi8 "pabsb"; _mm_abs_epi16 _mm256_abs_epi16 "pabsw";
        _mm_abs_epi32 _mm256_abs_epi32 "pabsd";
    }
}

// Shifts by a constant.
both_widths! {
    (with_immediate [a] "xmm1, {0}" "ymm1, ymm1, {0}")
    "sse2" __m128i "avx2" __m256i {
        _mm_slli_epi16 _mm256_slli_epi16 "psllw"; _mm_slli_epi32 _mm256_slli_epi32 "pslld";
        _mm_slli_epi64 _mm256_slli_epi64 "psllq"; _mm_srli_epi16 _mm256_srli_epi16 "psrlw";
        _mm_srli_epi32 _mm256_srli_epi32 "psrld"; _mm_srli_epi64 _mm256_srli_epi64 "psrlq";
        _mm_srai_epi16 _mm256_srai_epi16 "psraw"; _mm_srai_epi32 _mm256_srai_epi32 "psrad";
        _mm_slli_si128 _mm256_slli_si256 "pslldq"; _mm_srli_si128 _mm256_srli_si256 "psrldq";
    }
}

pub use {_mm_slli_si128 as _mm_bslli_si128, _mm256_slli_si256 as _mm256_bslli_epi128};
pub use {_mm_srli_si128 as _mm_bsrli_si128, _mm256_srli_si256 as _mm256_bsrli_epi128};

// Shifts by a vector.
instructions! {
    "sse2" (a: __m128i, b: __m128i) -> __m128i "xmm1, xmm2" {
        _mm_sll_epi16 "psllw"; _mm_sll_epi32 "pslld"; _mm_sll_epi64 "psllq"; _mm_srl_epi16 "psrlw";
        _mm_srl_epi32 "psrld"; _mm_srl_epi64 "psrlq"; _mm_sra_epi16 "psraw"; _mm_sra_epi32 "psrad";
    }
    "avx2" (a: __m256i, b: __m128i) -> __m256i "ymm1, ymm1, xmm2" {
        _mm256_sll_epi16 "vpsllw"; _mm256_sll_epi32 "vpslld"; _mm256_sll_epi64 "vpsllq"; _mm256_srl_epi16 "vpsrlw";
        _mm256_srl_epi32 "vpsrld"; _mm256_srl_epi64 "vpsrlq"; _mm256_sra_epi16 "vpsraw"; _mm256_sra_epi32 "vpsrad";
    }
    "avx2" (a: __m128i, b: __m128i) -> __m128i "xmm1, xmm1, xmm2" {
        _mm_sllv_epi32 "vpsllvd"; _mm_sllv_epi64 "vpsllvq"; _mm_srlv_epi32 "vpsrlvd"; _mm_srlv_epi64 "vpsrlvq";
        _mm_srav_epi32 "vpsravd";
    }
    "avx2" (a: __m256i, b: __m256i) -> __m256i "ymm1, ymm1, ymm2" {
        _mm256_sllv_epi32 "vpsllvd"; _mm256_sllv_epi64 "vpsllvq"; _mm256_srlv_epi32 "vpsrlvd";
        _mm256_srlv_epi64 "vpsrlvq"; _mm256_srav_epi32 "vpsravd";
    }
}

// One operand and a constant.
both_widths! {
    (with_immediate [a] "xmm1, xmm2, {0}" "ymm1, ymm2, {0}")
    "sse2" __m128i "avx2" __m256i {
        _mm_shuffle_epi32 _mm256_shuffle_epi32 "pshufd"; _mm_shufflelo_epi16 _mm256_shufflelo_epi16 "pshuflw";
        _mm_shufflehi_epi16 _mm256_shufflehi_epi16 "pshufhw";
    }
}

// Two operands and a constant.
both_widths! {
    (with_immediate [a b] "xmm1, xmm2, {0}" "ymm1, ymm1, ymm2, {0}")
    "ssse3" __m128i "avx2" __m256i {
        _mm_alignr_epi8 _mm256_alignr_epi8 "palignr";
    }
    "sse4.1" __m128i "avx2" __m256i {
        _mm_blend_epi16 _mm256_blend_epi16 "pblendw"; _mm_mpsadbw_epu8 _mm256_mpsadbw_epu8 "mpsadbw";
    }
}

// Widening, broadcasts and masks.
instructions! {
    "sse4.1" (a: __m128i) -> __m128i "xmm1, xmm2" {
        _mm_cvtepi8_epi16 "pmovsxbw"; _mm_cvtepi8_epi32 "pmovsxbd"; _mm_cvtepi8_epi64 "pmovsxbq";
        _mm_cvtepi16_epi32 "pmovsxwd"; _mm_cvtepi16_epi64 "pmovsxwq"; _mm_cvtepi32_epi64 "pmovsxdq";
        _mm_cvtepu8_epi16 "pmovzxbw"; _mm_cvtepu8_epi32 "pmovzxbd"; _mm_cvtepu8_epi64 "pmovzxbq";
        _mm_cvtepu16_epi32 "pmovzxwd"; _mm_cvtepu16_epi64 "pmovzxwq"; _mm_cvtepu32_epi64 "pmovzxdq";
        _mm_minpos_epu16 "phminposuw";
    }
    "avx2" (a: __m128i) -> __m128i "xmm1, xmm2" {
        _mm_broadcastb_epi8 "vpbroadcastb"; _mm_broadcastw_epi16 "vpbroadcastw"; _mm_broadcastd_epi32 "vpbroadcastd";
        _mm_broadcastq_epi64 "vpbroadcastq";
    }
    "sse4.1" (a: __m128i, b: __m128i, c: __m128i) -> __m128i "xmm1, xmm2" { _mm_blendv_epi8 "pblendvb"; }
    "avx2" (a: __m128i) -> __m256i "ymm1, xmm2" {
        _mm256_cvtepi8_epi16 "vpmovsxbw"; _mm256_cvtepi8_epi32 "vpmovsxbd"; _mm256_cvtepi8_epi64 "vpmovsxbq";
        _mm256_cvtepi16_epi32 "vpmovsxwd"; _mm256_cvtepi16_epi64 "vpmovsxwq"; _mm256_cvtepi32_epi64 "vpmovsxdq";
        _mm256_cvtepu8_epi16 "vpmovzxbw"; _mm256_cvtepu8_epi32 "vpmovzxbd"; _mm256_cvtepu8_epi64 "vpmovzxbq";
        _mm256_cvtepu16_epi32 "vpmovzxwd"; _mm256_cvtepu16_epi64 "vpmovzxwq"; _mm256_cvtepu32_epi64 "vpmovzxdq";
        _mm256_broadcastb_epi8 "vpbroadcastb"; _mm256_broadcastw_epi16 "vpbroadcastw";
        _mm256_broadcastd_epi32 "vpbroadcastd"; _mm256_broadcastq_epi64 "vpbroadcastq";
    }
    "avx2" (a: __m256i, b: __m256i, c: __m256i) -> __m256i "ymm1, ymm1, ymm2, ymm0" { _mm256_blendv_epi8 "vpblendvb"; }
    "avx2" (a: __m256i, b: __m256i) -> __m256i "ymm1, ymm2, ymm1" { _mm256_permutevar8x32_epi32 "vpermd"; }
    "sse2" (a: __m128i) -> i32 "eax, xmm1" { _mm_movemask_epi8 "pmovmskb"; }
    "avx2" (a: __m256i) -> i32 "eax, ymm1" { _mm256_movemask_epi8 "vpmovmskb"; }
}

with_immediate! {
    "avx2" (a: __m128i, b: __m128i) -> __m128i "xmm1, xmm1, xmm2, {0}" { _mm_blend_epi32 "vpblendd"; }
    "avx2" (a: __m256i, b: __m256i) -> __m256i "ymm1, ymm1, ymm2, {0}" {
        _mm256_blend_epi32 "vpblendd"; _mm256_permute2x128_si256 "vperm2i128";
    }
    "avx" (a: __m256i, b: __m256i) -> __m256i "ymm1, ymm1, ymm2, {0}" { _mm256_permute2f128_si256 "vperm2f128"; }
    "avx2" (a: __m256i) -> __m256i "ymm1, ymm2, {0}" { _mm256_permute4x64_epi64 "vpermq"; }
}

/// The instruction sets the zero flag if no bit is in both operands, and the carry flag if none is in the second alone.
macro_rules! bit_tests {
    ($($feature:literal $Vector:ident $zero:ident $carry:ident $neither:ident $test:literal;)*) => {$(
        instructions! {
            $feature (a: $Vector, b: $Vector) -> i32 "al; movzx eax, al" {
                $zero concat!($test, "; setz"); $carry concat!($test, "; setc"); $neither concat!($test, "; seta");
            }
        }
    )*};
}
bit_tests! {
    "sse4.1" __m128i _mm_testz_si128 _mm_testc_si128 _mm_testnzc_si128 "ptest xmm1, xmm2";
    "avx" __m256i _mm256_testz_si256 _mm256_testc_si256 _mm256_testnzc_si256 "vptest ymm1, ymm2";
    "avx" __m128 _mm_testz_ps _mm_testc_ps _mm_testnzc_ps "vtestps xmm1, xmm2";
    "avx" __m256 _mm256_testz_ps _mm256_testc_ps _mm256_testnzc_ps "vtestps ymm1, ymm2";
    "avx" __m128d _mm_testz_pd _mm_testc_pd _mm_testnzc_pd "vtestpd xmm1, xmm2";
    "avx" __m256d _mm256_testz_pd _mm256_testc_pd _mm256_testnzc_pd "vtestpd ymm1, ymm2";
}
pub use {_mm_testnzc_si128 as _mm_test_mix_ones_zeros, _mm_testz_si128 as _mm_test_all_zeros};

functions! {
    "sse2" {
        _mm_cmplt_epi8(a: __m128i, b: __m128i) -> __m128i = _mm_cmpgt_epi8(b, a);
        _mm_cmplt_epi16(a: __m128i, b: __m128i) -> __m128i = _mm_cmpgt_epi16(b, a);
        _mm_cmplt_epi32(a: __m128i, b: __m128i) -> __m128i = _mm_cmpgt_epi32(b, a);
    }
    "sse4.1" { _mm_test_all_ones(a: __m128i) -> i32 = (a.0 & a.1 == -1) as i32; }
}
