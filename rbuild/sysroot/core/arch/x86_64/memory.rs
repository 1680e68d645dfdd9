//! Loads and stores. None needs alignment, and none bypasses the cache.

use super::*;
use crate::arch::asm;
use crate::intrinsics::{read, write};

unsafe_functions! {
    _mm_loadu_si128 | _mm_load_si128 | _mm_lddqu_si128 | _mm_stream_load_si128 (from: *const __m128i) -> __m128i =
        read(from);
    _mm256_loadu_si256 | _mm256_load_si256 | _mm256_lddqu_si256 | _mm256_stream_load_si256 (from: *const __m256i)
        -> __m256i = read(from);
    _mm_loadu_ps | _mm_load_ps (from: *const f32) -> __m128 = read(from as *const __m128);
    _mm_loadu_pd | _mm_load_pd (from: *const f64) -> __m128d = read(from as *const __m128d);
    _mm256_loadu_ps | _mm256_load_ps (from: *const f32) -> __m256 = read(from as *const __m256);
    _mm256_loadu_pd | _mm256_load_pd (from: *const f64) -> __m256d = read(from as *const __m256d);
    _mm_load_ss(from: *const f32) -> __m128 = _mm_set_ss(read(from));
    _mm_load_sd(from: *const f64) -> __m128d = _mm_set_sd(read(from));
    _mm_load1_ps | _mm_load_ps1 (from: *const f32) -> __m128 = _mm_set1_ps(read(from));
    _mm_load1_pd | _mm_load_pd1 | _mm_loaddup_pd (from: *const f64) -> __m128d = _mm_set1_pd(read(from));
    _mm_loadr_ps(from: *const f32) -> __m128 = { let a = _mm_loadu_ps(from); __m128(a.3, a.2, a.1, a.0) };
    _mm_loadr_pd(from: *const f64) -> __m128d = { let a = _mm_loadu_pd(from); __m128d(a.1, a.0) };
    _mm_loadl_pd(a: __m128d, from: *const f64) -> __m128d = __m128d(read(from), a.1);
    _mm_loadh_pd(a: __m128d, from: *const f64) -> __m128d = __m128d(a.0, read(from));
    _mm_loadl_epi64(from: *const __m128i) -> __m128i = __m128i(read(from as *const i64), 0);
    _mm_loadu_si16(from: *const u8) -> __m128i = __m128i(read(from as *const u16) as i64, 0);
    _mm_loadu_si32(from: *const u8) -> __m128i = __m128i(read(from as *const u32) as i64, 0);
    _mm_loadu_si64(from: *const u8) -> __m128i = __m128i(read(from as *const i64), 0);
    _mm256_loadu2_m128(high: *const f32, low: *const f32) -> __m256 = cast([_mm_loadu_ps(low), _mm_loadu_ps(high)]);
    _mm256_loadu2_m128d(high: *const f64, low: *const f64) -> __m256d = cast([_mm_loadu_pd(low), _mm_loadu_pd(high)]);
    _mm256_loadu2_m128i(high: *const __m128i, low: *const __m128i) -> __m256i = cast([read(low), read(high)]);

    _mm_storeu_si128 | _mm_store_si128 | _mm_stream_si128 (to: *mut __m128i, a: __m128i) = write(to, a);
    _mm256_storeu_si256 | _mm256_store_si256 | _mm256_stream_si256 (to: *mut __m256i, a: __m256i) = write(to, a);
    _mm_storeu_ps | _mm_store_ps | _mm_stream_ps (to: *mut f32, a: __m128) = write(to as *mut __m128, a);
    _mm_storeu_pd | _mm_store_pd | _mm_stream_pd (to: *mut f64, a: __m128d) = write(to as *mut __m128d, a);
    _mm256_storeu_ps | _mm256_store_ps | _mm256_stream_ps (to: *mut f32, a: __m256) = write(to as *mut __m256, a);
    _mm256_storeu_pd | _mm256_store_pd | _mm256_stream_pd (to: *mut f64, a: __m256d) = write(to as *mut __m256d, a);
    _mm_store_ss(to: *mut f32, a: __m128) = write(to, a.0);
    _mm_store_sd | _mm_storel_pd (to: *mut f64, a: __m128d) = write(to, a.0);
    _mm_storeh_pd(to: *mut f64, a: __m128d) = write(to, a.1);
    _mm_store1_ps | _mm_store_ps1 (to: *mut f32, a: __m128) = _mm_storeu_ps(to, _mm_set1_ps(a.0));
    _mm_store1_pd | _mm_store_pd1 (to: *mut f64, a: __m128d) = _mm_storeu_pd(to, _mm_set1_pd(a.0));
    _mm_storer_ps(to: *mut f32, a: __m128) = _mm_storeu_ps(to, __m128(a.3, a.2, a.1, a.0));
    _mm_storer_pd(to: *mut f64, a: __m128d) = _mm_storeu_pd(to, __m128d(a.1, a.0));
    _mm_storel_epi64(to: *mut __m128i, a: __m128i) = write(to as *mut i64, a.0);
    _mm_storeu_si16(to: *mut u8, a: __m128i) = write(to as *mut i16, a.0 as i16);
    _mm_storeu_si32(to: *mut u8, a: __m128i) = write(to as *mut i32, a.0 as i32);
    _mm_storeu_si64(to: *mut u8, a: __m128i) = write(to as *mut i64, a.0);
    _mm_stream_si32(to: *mut i32, a: i32) = write(to, a);
    _mm_stream_si64(to: *mut i64, a: i64) = write(to, a);
    _mm256_storeu2_m128(high: *mut f32, low: *mut f32, a: __m256) = store_halves(high as _, low as _, cast(a));
    _mm256_storeu2_m128d(high: *mut f64, low: *mut f64, a: __m256d) = store_halves(high as _, low as _, cast(a));
    _mm256_storeu2_m128i(high: *mut __m128i, low: *mut __m128i, a: __m256i) = store_halves(high, low, a);
    _mm_maskmoveu_si128(a: __m128i, mask: __m128i, to: *mut i8) = store_masked::<i8, 16>(to, cast(mask), cast(a));
    _mm_clflush(address: *const u8) = asm!("clflush [{0}]", in(reg) address);
}

unsafe fn store_halves(high: *mut __m128i, low: *mut __m128i, a: __m256i) {
    unsafe {
        write(low, __m128i(a.0, a.1));
        write(high, __m128i(a.2, a.3));
    }
}

/// The sign of a mask lane selects it. The memory of unselected lanes is not accessed.
unsafe fn store_masked<Bits: Copy + Into<i64>, const N: usize>(to: *mut Bits, mask: [Bits; N], lanes: [Bits; N]) {
    for at in 0..N {
        if mask[at].into() < 0 { unsafe { write(to.wrapping_add(at), lanes[at]) } }
    }
}

/// Reads the first `count` lanes where the mask is negative. The lanes after those are zero.
unsafe fn load_masked<Bits: Copy + Default + Into<i64>, const N: usize>(
    mut lanes: [Bits; N], mask: [Bits; N], count: usize, address: impl Fn(usize) -> *const Bits,
) -> [Bits; N] {
    for at in 0..count {
        if mask[at].into() < 0 { lanes[at] = unsafe { read(address(at)) } }
    }
    lanes[count..].fill(Bits::default());
    lanes
}

macro_rules! masked {
    ($($Vector:ident $Mask:ident $Lane:ident [$Bits:ident; $count:literal] $load:ident $store:ident;)*) => {$(
        unsafe_functions! {
            $load(from: *const $Lane, mask: $Mask) -> $Vector =
                cast(load_masked([0 as $Bits; $count], cast(mask), $count, |at| from.wrapping_add(at).cast()));
            $store(to: *mut $Lane, mask: $Mask, a: $Vector) =
                store_masked::<$Bits, $count>(to.cast(), cast(mask), cast(a));
        }
    )*};
}
masked! {
    __m128i __m128i i32 [i32; 4] _mm_maskload_epi32 _mm_maskstore_epi32;
    __m128i __m128i i64 [i64; 2] _mm_maskload_epi64 _mm_maskstore_epi64;
    __m128 __m128i f32 [i32; 4] _mm_maskload_ps _mm_maskstore_ps;
    __m128d __m128i f64 [i64; 2] _mm_maskload_pd _mm_maskstore_pd;
    __m256i __m256i i32 [i32; 8] _mm256_maskload_epi32 _mm256_maskstore_epi32;
    __m256i __m256i i64 [i64; 4] _mm256_maskload_epi64 _mm256_maskstore_epi64;
    __m256 __m256i f32 [i32; 8] _mm256_maskload_ps _mm256_maskstore_ps;
    __m256d __m256i f64 [i64; 4] _mm256_maskload_pd _mm256_maskstore_pd;
}

macro_rules! gathers {
    ($($Vector:ident $Lane:ident [$Bits:ident; $lanes:literal] $Offsets:ident [$Offset:ident; $count:literal]
       $all:ident $masked:ident;)*) => {$(
        #[inline] #[const_arguments_last]
        pub unsafe fn $all<const SCALE: i32>(from: *const $Lane, offsets: $Offsets) -> $Vector {
            unsafe { $masked::<SCALE>(cast([0 as $Bits; $lanes]), from, offsets, cast([-1 as $Bits; $lanes])) }
        }
        #[inline] #[const_arguments_last]
        pub unsafe fn $masked<const SCALE: i32>(
            rest: $Vector, from: *const $Lane, offsets: $Offsets, mask: $Vector,
        ) -> $Vector {
            let offsets: [$Offset; $count] = cast(offsets);
            let address = |at: usize| from.wrapping_byte_offset(offsets[at] as isize * SCALE as isize).cast();
            cast(unsafe { load_masked::<$Bits, $lanes>(cast(rest), cast(mask), $count, address) })
        }
    )*};
}
gathers! {
    __m128i i32 [i32; 4] __m128i [i32; 4] _mm_i32gather_epi32 _mm_mask_i32gather_epi32;
    __m128i i64 [i64; 2] __m128i [i32; 2] _mm_i32gather_epi64 _mm_mask_i32gather_epi64;
    __m128 f32 [i32; 4] __m128i [i32; 4] _mm_i32gather_ps _mm_mask_i32gather_ps;
    __m128d f64 [i64; 2] __m128i [i32; 2] _mm_i32gather_pd _mm_mask_i32gather_pd;
    __m128i i32 [i32; 4] __m128i [i64; 2] _mm_i64gather_epi32 _mm_mask_i64gather_epi32;
    __m128i i64 [i64; 2] __m128i [i64; 2] _mm_i64gather_epi64 _mm_mask_i64gather_epi64;
    __m128 f32 [i32; 4] __m128i [i64; 2] _mm_i64gather_ps _mm_mask_i64gather_ps;
    __m128d f64 [i64; 2] __m128i [i64; 2] _mm_i64gather_pd _mm_mask_i64gather_pd;
    __m256i i32 [i32; 8] __m256i [i32; 8] _mm256_i32gather_epi32 _mm256_mask_i32gather_epi32;
    __m256i i64 [i64; 4] __m128i [i32; 4] _mm256_i32gather_epi64 _mm256_mask_i32gather_epi64;
    __m256 f32 [i32; 8] __m256i [i32; 8] _mm256_i32gather_ps _mm256_mask_i32gather_ps;
    __m256d f64 [i64; 4] __m128i [i32; 4] _mm256_i32gather_pd _mm256_mask_i32gather_pd;
    __m128i i32 [i32; 4] __m256i [i64; 4] _mm256_i64gather_epi32 _mm256_mask_i64gather_epi32;
    __m256i i64 [i64; 4] __m256i [i64; 4] _mm256_i64gather_epi64 _mm256_mask_i64gather_epi64;
    __m128 f32 [i32; 4] __m256i [i64; 4] _mm256_i64gather_ps _mm256_mask_i64gather_ps;
    __m256d f64 [i64; 4] __m256i [i64; 4] _mm256_i64gather_pd _mm256_mask_i64gather_pd;
}
