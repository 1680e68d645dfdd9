//! The AES, SHA, carry-less and Galois field extensions.

use super::*;

instructions! {
    "aes" (a: __m128i, b: __m128i) -> __m128i "xmm1, xmm2" {
        _mm_aesenc_si128 "aesenc"; _mm_aesenclast_si128 "aesenclast"; _mm_aesdec_si128 "aesdec";
        _mm_aesdeclast_si128 "aesdeclast";
    }
    "aes" (a: __m128i) -> __m128i "xmm1, xmm2" { _mm_aesimc_si128 "aesimc"; }
    "sha" (a: __m128i, b: __m128i) -> __m128i "xmm1, xmm2" {
        _mm_sha1msg1_epu32 "sha1msg1"; _mm_sha1msg2_epu32 "sha1msg2"; _mm_sha1nexte_epu32 "sha1nexte";
        _mm_sha256msg1_epu32 "sha256msg1"; _mm_sha256msg2_epu32 "sha256msg2";
    }
    "sha" (a: __m128i, b: __m128i, c: __m128i) -> __m128i "xmm1, xmm2" { _mm_sha256rnds2_epu32 "sha256rnds2"; }
    "gfni" (a: __m128i, b: __m128i) -> __m128i "xmm1, xmm2" { _mm_gf2p8mul_epi8 "gf2p8mulb"; }
    "vaes" (a: __m256i, b: __m256i) -> __m256i "ymm1, ymm1, ymm2" {
        _mm256_aesenc_epi128 "vaesenc"; _mm256_aesenclast_epi128 "vaesenclast"; _mm256_aesdec_epi128 "vaesdec";
        _mm256_aesdeclast_epi128 "vaesdeclast";
    }
    "gfni,avx" (a: __m256i, b: __m256i) -> __m256i "ymm1, ymm1, ymm2" { _mm256_gf2p8mul_epi8 "vgf2p8mulb"; }
}

with_immediate! {
    "aes" (a: __m128i) -> __m128i "xmm1, xmm2, {0}" { _mm_aeskeygenassist_si128 "aeskeygenassist"; }
    "sha" (a: __m128i, b: __m128i) -> __m128i "xmm1, xmm2, {0}" { _mm_sha1rnds4_epu32 "sha1rnds4"; }
    "pclmulqdq" (a: __m128i, b: __m128i) -> __m128i "xmm1, xmm2, {0}" { _mm_clmulepi64_si128 "pclmulqdq"; }
    "gfni" (a: __m128i, b: __m128i) -> __m128i "xmm1, xmm2, {0}" {
        _mm_gf2p8affine_epi64_epi8 "gf2p8affineqb"; _mm_gf2p8affineinv_epi64_epi8 "gf2p8affineinvqb";
    }
    "vpclmulqdq" (a: __m256i, b: __m256i) -> __m256i "ymm1, ymm1, ymm2, {0}" { _mm256_clmulepi64_epi128 "vpclmulqdq"; }
    "gfni,avx" (a: __m256i, b: __m256i) -> __m256i "ymm1, ymm1, ymm2, {0}" {
        _mm256_gf2p8affine_epi64_epi8 "vgf2p8affineqb"; _mm256_gf2p8affineinv_epi64_epi8 "vgf2p8affineinvqb";
    }
}
