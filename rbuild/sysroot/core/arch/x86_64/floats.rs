//! Operations on vectors of floats.

use super::*;

// Two operands.
both_widths! {
    (instructions [a b] "xmm1, xmm2" "ymm1, ymm1, ymm2")
    "sse" __m128 "avx" __m256 {
        _mm_add_ps _mm256_add_ps "addps"; _mm_sub_ps _mm256_sub_ps "subps"; _mm_mul_ps _mm256_mul_ps "mulps";
        _mm_div_ps _mm256_div_ps "divps"; _mm_min_ps _mm256_min_ps "minps"; _mm_max_ps _mm256_max_ps "maxps";
        _mm_and_ps _mm256_and_ps "andps"; _mm_andnot_ps _mm256_andnot_ps "andnps"; _mm_or_ps _mm256_or_ps "orps";
        _mm_xor_ps _mm256_xor_ps "xorps"; _mm_unpacklo_ps _mm256_unpacklo_ps "unpcklps";
        _mm_unpackhi_ps _mm256_unpackhi_ps "unpckhps";
    }
    "sse3" __m128 "avx" __m256 {
        _mm_addsub_ps _mm256_addsub_ps "addsubps"; _mm_hadd_ps _mm256_hadd_ps "haddps";
        _mm_hsub_ps _mm256_hsub_ps "hsubps";
    }
    "sse2" __m128d "avx" __m256d {
        _mm_add_pd _mm256_add_pd "addpd"; _mm_sub_pd _mm256_sub_pd "subpd"; _mm_mul_pd _mm256_mul_pd "mulpd";
        _mm_div_pd _mm256_div_pd "divpd"; _mm_min_pd _mm256_min_pd "minpd"; _mm_max_pd _mm256_max_pd "maxpd";
        _mm_and_pd _mm256_and_pd "andpd"; _mm_andnot_pd _mm256_andnot_pd "andnpd"; _mm_or_pd _mm256_or_pd "orpd";
        _mm_xor_pd _mm256_xor_pd "xorpd"; _mm_unpacklo_pd _mm256_unpacklo_pd "unpcklpd";
        _mm_unpackhi_pd _mm256_unpackhi_pd "unpckhpd";
    }
    "sse3" __m128d "avx" __m256d {
        _mm_addsub_pd _mm256_addsub_pd "addsubpd"; _mm_hadd_pd _mm256_hadd_pd "haddpd";
        _mm_hsub_pd _mm256_hsub_pd "hsubpd";
    }
}

// One operand.
both_widths! {
    (instructions [a] "xmm1, xmm2" "ymm1, ymm2")
    "sse" __m128 "avx" __m256 {
        _mm_sqrt_ps _mm256_sqrt_ps "sqrtps"; _mm_rcp_ps _mm256_rcp_ps "rcpps"; _mm_rsqrt_ps _mm256_rsqrt_ps "rsqrtps";
    }
    "sse3" __m128 "avx" __m256 {
        _mm_movehdup_ps _mm256_movehdup_ps "movshdup"; _mm_moveldup_ps _mm256_moveldup_ps "movsldup";
    }
    "sse2" __m128d "avx" __m256d {
        _mm_sqrt_pd _mm256_sqrt_pd "sqrtpd";
    }
    "sse3" __m128d "avx" __m256d {
        _mm_movedup_pd _mm256_movedup_pd "movddup";
    }
}

// Two operands and a constant.
both_widths! {
    (with_immediate [a b] "xmm1, xmm2, {0}" "ymm1, ymm1, ymm2, {0}")
    "sse" __m128 "avx" __m256 {
        _mm_shuffle_ps _mm256_shuffle_ps "shufps";
    }
    "sse4.1" __m128 "avx" __m256 {
        _mm_blend_ps _mm256_blend_ps "blendps"; _mm_dp_ps _mm256_dp_ps "dpps";
    }
    "sse2" __m128d "avx" __m256d {
        _mm_shuffle_pd _mm256_shuffle_pd "shufpd";
    }
    "sse4.1" __m128d "avx" __m256d {
        _mm_blend_pd _mm256_blend_pd "blendpd";
    }
}

// One operand and a constant.
both_widths! {
    (with_immediate [a] "xmm1, xmm2, {0}" "ymm1, ymm2, {0}")
    "sse4.1" __m128 "avx" __m256 {
        _mm_round_ps _mm256_round_ps "roundps";
    }
    "sse4.1" __m128d "avx" __m256d {
        _mm_round_pd _mm256_round_pd "roundpd";
    }
}

// Operations with a single vector width.
instructions! {
    "sse" (a: __m128, b: __m128) -> __m128 "xmm1, xmm2" {
        _mm_add_ss "addss"; _mm_sub_ss "subss"; _mm_mul_ss "mulss"; _mm_div_ss "divss"; _mm_min_ss "minss";
        _mm_max_ss "maxss"; _mm_move_ss "movss"; _mm_cmpeq_ps "cmpeqps"; _mm_cmpneq_ps "cmpneqps";
        _mm_cmplt_ps "cmpltps"; _mm_cmple_ps "cmpleps"; _mm_cmpnlt_ps "cmpnltps"; _mm_cmpnle_ps "cmpnleps";
        _mm_cmpord_ps "cmpordps"; _mm_cmpunord_ps "cmpunordps"; _mm_cmpeq_ss "cmpeqss"; _mm_cmpneq_ss "cmpneqss";
        _mm_cmplt_ss "cmpltss"; _mm_cmple_ss "cmpless"; _mm_cmpnlt_ss "cmpnltss"; _mm_cmpnle_ss "cmpnless";
        _mm_cmpord_ss "cmpordss"; _mm_cmpunord_ss "cmpunordss"; _mm_movehl_ps "movhlps"; _mm_movelh_ps "movlhps";
    }
    "sse" (a: __m128) -> __m128 "xmm1, xmm2" { _mm_sqrt_ss "sqrtss"; _mm_rcp_ss "rcpss"; _mm_rsqrt_ss "rsqrtss"; }
    "sse2" (a: __m128d, b: __m128d) -> __m128d "xmm1, xmm2" {
        _mm_add_sd "addsd"; _mm_sub_sd "subsd"; _mm_mul_sd "mulsd"; _mm_div_sd "divsd"; _mm_min_sd "minsd";
        _mm_max_sd "maxsd"; _mm_sqrt_sd "sqrtsd"; _mm_move_sd "movsd"; _mm_cmpeq_pd "cmpeqpd"; _mm_cmpneq_pd "cmpneqpd";
        _mm_cmplt_pd "cmpltpd"; _mm_cmple_pd "cmplepd"; _mm_cmpnlt_pd "cmpnltpd"; _mm_cmpnle_pd "cmpnlepd";
        _mm_cmpord_pd "cmpordpd"; _mm_cmpunord_pd "cmpunordpd"; _mm_cmpeq_sd "cmpeqsd"; _mm_cmpneq_sd "cmpneqsd";
        _mm_cmplt_sd "cmpltsd"; _mm_cmple_sd "cmplesd"; _mm_cmpnlt_sd "cmpnltsd"; _mm_cmpnle_sd "cmpnlesd";
        _mm_cmpord_sd "cmpordsd"; _mm_cmpunord_sd "cmpunordsd";
    }
    "sse4.1" (a: __m128, b: __m128, c: __m128) -> __m128 "xmm1, xmm2" { _mm_blendv_ps "blendvps"; }
    "sse4.1" (a: __m128d, b: __m128d, c: __m128d) -> __m128d "xmm1, xmm2" { _mm_blendv_pd "blendvpd"; }
}

/// Comparisons that the processor implements with swapped operands.
macro_rules! swapped {
    ($($feature:literal $Vector:ident $merge:ident { $($packed:ident $scalar:ident $opposite:ident $first:ident;)* })*) => {
        functions! { $($feature { $(
            $packed(a: $Vector, b: $Vector) -> $Vector = $opposite(b, a);
            $scalar(a: $Vector, b: $Vector) -> $Vector = $merge(a, $first(b, a));
        )* })* }
    };
}
swapped! {
    "sse" __m128 _mm_move_ss {
        _mm_cmpgt_ps _mm_cmpgt_ss _mm_cmplt_ps _mm_cmplt_ss;
        _mm_cmpge_ps _mm_cmpge_ss _mm_cmple_ps _mm_cmple_ss;
        _mm_cmpngt_ps _mm_cmpngt_ss _mm_cmpnlt_ps _mm_cmpnlt_ss;
        _mm_cmpnge_ps _mm_cmpnge_ss _mm_cmpnle_ps _mm_cmpnle_ss;
    }
    "sse2" __m128d _mm_move_sd {
        _mm_cmpgt_pd _mm_cmpgt_sd _mm_cmplt_pd _mm_cmplt_sd;
        _mm_cmpge_pd _mm_cmpge_sd _mm_cmple_pd _mm_cmple_sd;
        _mm_cmpngt_pd _mm_cmpngt_sd _mm_cmpnlt_pd _mm_cmpnlt_sd;
        _mm_cmpnge_pd _mm_cmpnge_sd _mm_cmpnle_pd _mm_cmpnle_sd;
    }
}

// Conversions.
instructions! {
    "sse2" (a: __m128i) -> __m128 "xmm1, xmm2" { _mm_cvtepi32_ps "cvtdq2ps"; }
    "sse2" (a: __m128) -> __m128i "xmm1, xmm2" { _mm_cvtps_epi32 "cvtps2dq"; _mm_cvttps_epi32 "cvttps2dq"; }
    "sse2" (a: __m128i) -> __m128d "xmm1, xmm2" { _mm_cvtepi32_pd "cvtdq2pd"; }
    "sse2" (a: __m128) -> __m128d "xmm1, xmm2" { _mm_cvtps_pd "cvtps2pd"; }
    "sse2" (a: __m128d) -> __m128i "xmm1, xmm2" { _mm_cvtpd_epi32 "cvtpd2dq"; _mm_cvttpd_epi32 "cvttpd2dq"; }
    "sse2" (a: __m128d) -> __m128 "xmm1, xmm2" { _mm_cvtpd_ps "cvtpd2ps"; }
    "sse2" (a: __m128, b: __m128d) -> __m128 "xmm1, xmm2" { _mm_cvtsd_ss "cvtsd2ss"; }
    "sse2" (a: __m128d, b: __m128) -> __m128d "xmm1, xmm2" { _mm_cvtss_sd "cvtss2sd"; }
    "f16c" (a: __m128i) -> __m128 "xmm1, xmm2" { _mm_cvtph_ps "vcvtph2ps"; }
    "avx" (a: __m256i) -> __m256 "ymm1, ymm2" { _mm256_cvtepi32_ps "vcvtdq2ps"; }
    "avx" (a: __m256) -> __m256i "ymm1, ymm2" { _mm256_cvtps_epi32 "vcvtps2dq"; _mm256_cvttps_epi32 "vcvttps2dq"; }
    "avx" (a: __m128i) -> __m256d "ymm1, xmm2" { _mm256_cvtepi32_pd "vcvtdq2pd"; }
    "avx" (a: __m128) -> __m256d "ymm1, xmm2" { _mm256_cvtps_pd "vcvtps2pd"; }
    "f16c" (a: __m128i) -> __m256 "ymm1, xmm2" { _mm256_cvtph_ps "vcvtph2ps"; }
    "avx" (a: __m256d) -> __m128i "xmm1, ymm2" { _mm256_cvtpd_epi32 "vcvtpd2dq"; _mm256_cvttpd_epi32 "vcvttpd2dq"; }
    "avx" (a: __m256d) -> __m128 "xmm1, ymm2" { _mm256_cvtpd_ps "vcvtpd2ps"; }
    "sse" (a: __m128) -> i32 "eax, xmm1" {
        _mm_cvtss_si32 "cvtss2si"; _mm_cvt_ss2si "cvtss2si"; _mm_cvttss_si32 "cvttss2si"; _mm_cvtt_ss2si "cvttss2si";
        _mm_movemask_ps "movmskps";
    }
    "sse2" (a: __m128d) -> i32 "eax, xmm1" {
        _mm_cvtsd_si32 "cvtsd2si"; _mm_cvttsd_si32 "cvttsd2si"; _mm_movemask_pd "movmskpd";
    }
    "sse" (a: __m128) -> i64 "rax, xmm1" { _mm_cvtss_si64 "cvtss2si"; _mm_cvttss_si64 "cvttss2si"; }
    "sse2" (a: __m128d) -> i64 "rax, xmm1" {
        _mm_cvtsd_si64 "cvtsd2si"; _mm_cvtsd_si64x "cvtsd2si"; _mm_cvttsd_si64 "cvttsd2si";
        _mm_cvttsd_si64x "cvttsd2si";
    }
    "avx" (a: __m256) -> i32 "eax, ymm1" { _mm256_movemask_ps "vmovmskps"; }
    "avx" (a: __m256d) -> i32 "eax, ymm1" { _mm256_movemask_pd "vmovmskpd"; }
}

// Moving lanes.
instructions! {
    "avx" (a: __m128, b: __m128i) -> __m128 "xmm1, xmm1, xmm2" { _mm_permutevar_ps "vpermilps"; }
    "avx" (a: __m128d, b: __m128i) -> __m128d "xmm1, xmm1, xmm2" { _mm_permutevar_pd "vpermilpd"; }
    "avx" (a: __m256, b: __m256i) -> __m256 "ymm1, ymm1, ymm2" { _mm256_permutevar_ps "vpermilps"; }
    "avx" (a: __m256d, b: __m256i) -> __m256d "ymm1, ymm1, ymm2" { _mm256_permutevar_pd "vpermilpd"; }
    "avx2" (a: __m256, b: __m256i) -> __m256 "ymm1, ymm2, ymm1" { _mm256_permutevar8x32_ps "vpermps"; }
    "avx" (a: __m256, b: __m256, c: __m256) -> __m256 "ymm1, ymm1, ymm2, ymm0" { _mm256_blendv_ps "vblendvps"; }
    "avx" (a: __m256d, b: __m256d, c: __m256d) -> __m256d "ymm1, ymm1, ymm2, ymm0" { _mm256_blendv_pd "vblendvpd"; }
    "avx2" (a: __m128) -> __m128 "xmm1, xmm2" { _mm_broadcastss_ps "vbroadcastss"; }
    "avx2" (a: __m128d) -> __m128d "xmm1, xmm2" { _mm_broadcastsd_pd "movddup"; }
    "avx2" (a: __m128) -> __m256 "ymm1, xmm2" { _mm256_broadcastss_ps "vbroadcastss"; }
    "avx2" (a: __m128d) -> __m256d "ymm1, xmm2" { _mm256_broadcastsd_pd "vbroadcastsd"; }
}

// Fused multiplications.
instructions! {
    "fma" (a: __m128, b: __m128, c: __m128) -> __m128 "xmm1, xmm2, xmm0" {
        _mm_fmadd_ps "vfmadd213ps"; _mm_fmsub_ps "vfmsub213ps"; _mm_fnmadd_ps "vfnmadd213ps";
        _mm_fnmsub_ps "vfnmsub213ps"; _mm_fmaddsub_ps "vfmaddsub213ps"; _mm_fmsubadd_ps "vfmsubadd213ps";
        _mm_fmadd_ss "vfmadd213ss"; _mm_fmsub_ss "vfmsub213ss"; _mm_fnmadd_ss "vfnmadd213ss";
        _mm_fnmsub_ss "vfnmsub213ss";
    }
    "fma" (a: __m128d, b: __m128d, c: __m128d) -> __m128d "xmm1, xmm2, xmm0" {
        _mm_fmadd_pd "vfmadd213pd"; _mm_fmsub_pd "vfmsub213pd"; _mm_fnmadd_pd "vfnmadd213pd";
        _mm_fnmsub_pd "vfnmsub213pd"; _mm_fmaddsub_pd "vfmaddsub213pd"; _mm_fmsubadd_pd "vfmsubadd213pd";
        _mm_fmadd_sd "vfmadd213sd"; _mm_fmsub_sd "vfmsub213sd"; _mm_fnmadd_sd "vfnmadd213sd";
        _mm_fnmsub_sd "vfnmsub213sd";
    }
    "fma" (a: __m256, b: __m256, c: __m256) -> __m256 "ymm1, ymm2, ymm0" {
        _mm256_fmadd_ps "vfmadd213ps"; _mm256_fmsub_ps "vfmsub213ps"; _mm256_fnmadd_ps "vfnmadd213ps";
        _mm256_fnmsub_ps "vfnmsub213ps"; _mm256_fmaddsub_ps "vfmaddsub213ps"; _mm256_fmsubadd_ps "vfmsubadd213ps";
    }
    "fma" (a: __m256d, b: __m256d, c: __m256d) -> __m256d "ymm1, ymm2, ymm0" {
        _mm256_fmadd_pd "vfmadd213pd"; _mm256_fmsub_pd "vfmsub213pd"; _mm256_fnmadd_pd "vfnmadd213pd";
        _mm256_fnmsub_pd "vfnmsub213pd"; _mm256_fmaddsub_pd "vfmaddsub213pd"; _mm256_fmsubadd_pd "vfmsubadd213pd";
    }
}

// Rounding.
instructions! {
    "sse4.1" (a: __m128) -> __m128 "xmm1, xmm2, 1" { _mm_floor_ps "roundps"; }
    "sse4.1" (a: __m128d) -> __m128d "xmm1, xmm2, 1" { _mm_floor_pd "roundpd"; }
    "sse4.1" (a: __m128, b: __m128) -> __m128 "xmm1, xmm2, 1" { _mm_floor_ss "roundss"; }
    "sse4.1" (a: __m128d, b: __m128d) -> __m128d "xmm1, xmm2, 1" { _mm_floor_sd "roundsd"; }
    "avx" (a: __m256) -> __m256 "ymm1, ymm2, 1" { _mm256_floor_ps "vroundps"; }
    "avx" (a: __m256d) -> __m256d "ymm1, ymm2, 1" { _mm256_floor_pd "vroundpd"; }
    "sse4.1" (a: __m128) -> __m128 "xmm1, xmm2, 2" { _mm_ceil_ps "roundps"; }
    "sse4.1" (a: __m128d) -> __m128d "xmm1, xmm2, 2" { _mm_ceil_pd "roundpd"; }
    "sse4.1" (a: __m128, b: __m128) -> __m128 "xmm1, xmm2, 2" { _mm_ceil_ss "roundss"; }
    "sse4.1" (a: __m128d, b: __m128d) -> __m128d "xmm1, xmm2, 2" { _mm_ceil_sd "roundsd"; }
    "avx" (a: __m256) -> __m256 "ymm1, ymm2, 2" { _mm256_ceil_ps "vroundps"; }
    "avx" (a: __m256d) -> __m256d "ymm1, ymm2, 2" { _mm256_ceil_pd "vroundpd"; }
}

with_immediate! {
    "sse4.1" (a: __m128, b: __m128) -> __m128 "xmm1, xmm2, {0}" { _mm_round_ss "roundss"; _mm_insert_ps "insertps"; }
    "sse4.1" (a: __m128d, b: __m128d) -> __m128d "xmm1, xmm2, {0}" { _mm_round_sd "roundsd"; _mm_dp_pd "dppd"; }
    "avx" (a: __m128) -> __m128 "xmm1, xmm2, {0}" { _mm_permute_ps "vpermilps"; }
    "avx" (a: __m128d) -> __m128d "xmm1, xmm2, {0}" { _mm_permute_pd "vpermilpd"; }
    "f16c" (a: __m128) -> __m128i "xmm1, xmm2, {0}" { _mm_cvtps_ph "vcvtps2ph"; }
    "f16c" (a: __m256) -> __m128i "xmm1, ymm2, {0}" { _mm256_cvtps_ph "vcvtps2ph"; }
    "avx" (a: __m256) -> __m256 "ymm1, ymm2, {0}" { _mm256_permute_ps "vpermilps"; }
    "avx" (a: __m256d) -> __m256d "ymm1, ymm2, {0}" { _mm256_permute_pd "vpermilpd"; }
    "avx2" (a: __m256d) -> __m256d "ymm1, ymm2, {0}" { _mm256_permute4x64_pd "vpermpd"; }
    "avx" (a: __m128, b: __m128) -> __m128 "xmm1, xmm1, xmm2, {0}" { _mm_cmp_ps "vcmpps"; _mm_cmp_ss "vcmpss"; }
    "avx" (a: __m128d, b: __m128d) -> __m128d "xmm1, xmm1, xmm2, {0}" { _mm_cmp_pd "vcmppd"; _mm_cmp_sd "vcmpsd"; }
    "avx" (a: __m256, b: __m256) -> __m256 "ymm1, ymm1, ymm2, {0}" {
        _mm256_cmp_ps "vcmpps"; _mm256_permute2f128_ps "vperm2f128";
    }
    "avx" (a: __m256d, b: __m256d) -> __m256d "ymm1, ymm1, ymm2, {0}" {
        _mm256_cmp_pd "vcmppd"; _mm256_permute2f128_pd "vperm2f128";
    }
}

/// The quiet and the signalling form differ only in an exception flag, which Rust may not rely on.
macro_rules! lowest_lanes {
    ($($operator:tt $single:ident $quiet_single:ident $double:ident $quiet_double:ident;)*) => {$(
        functions! {
            "sse" { $single(a: __m128, b: __m128) -> i32 = (a.0 $operator b.0) as i32; }
            "sse2" { $double(a: __m128d, b: __m128d) -> i32 = (a.0 $operator b.0) as i32; }
        }
        pub use {$single as $quiet_single, $double as $quiet_double};
    )*};
}
lowest_lanes! {
    == _mm_comieq_ss _mm_ucomieq_ss _mm_comieq_sd _mm_ucomieq_sd;
    != _mm_comineq_ss _mm_ucomineq_ss _mm_comineq_sd _mm_ucomineq_sd;
    < _mm_comilt_ss _mm_ucomilt_ss _mm_comilt_sd _mm_ucomilt_sd;
    <= _mm_comile_ss _mm_ucomile_ss _mm_comile_sd _mm_ucomile_sd;
    > _mm_comigt_ss _mm_ucomigt_ss _mm_comigt_sd _mm_ucomigt_sd;
    >= _mm_comige_ss _mm_ucomige_ss _mm_comige_sd _mm_ucomige_sd;
}

functions! {
    "sse" {
        _mm_cvtsi32_ss(a: __m128, b: i32) -> __m128 = __m128(b as f32, a.1, a.2, a.3);
        _mm_cvtsi64_ss(a: __m128, b: i64) -> __m128 = __m128(b as f32, a.1, a.2, a.3);
        _MM_TRANSPOSE4_PS(a: &mut __m128, b: &mut __m128, c: &mut __m128, d: &mut __m128) = (*a, *b, *c, *d) = (
            __m128(a.0, b.0, c.0, d.0), __m128(a.1, b.1, c.1, d.1),
            __m128(a.2, b.2, c.2, d.2), __m128(a.3, b.3, c.3, d.3),
        );
    }
    "sse2" {
        _mm_cvtsi32_sd(a: __m128d, b: i32) -> __m128d = __m128d(b as f64, a.1);
        _mm_cvtsi64_sd(a: __m128d, b: i64) -> __m128d = __m128d(b as f64, a.1);
    }
}
pub use {_mm_cvtsi32_ss as _mm_cvt_si2ss, _mm_cvtsi64_sd as _mm_cvtsi64x_sd};
