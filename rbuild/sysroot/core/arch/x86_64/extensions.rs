//! Processor state, bit tests, Key Locker, and AMD's SSE4a and TBM.

use super::*;
use crate::arch::asm;
use crate::sync::atomic::Ordering;

macro_rules! state_transfers {
    ($($feature:literal $Pointer:ty { $($name:ident $op:literal)* })* ; $($masked_feature:literal $Masked:ty {
        $($masked_name:ident $masked_op:literal)*
    })*) => {
        $($(
            #[inline] #[target_feature(enable = $feature)]
            pub unsafe fn $name(address: $Pointer) { unsafe { asm!(concat!($op, " [{}]"), in(reg) address) } }
        )*)*
        $($(
            #[inline] #[target_feature(enable = $masked_feature)]
            pub unsafe fn $masked_name(address: $Masked, mask: u64) {
                unsafe { asm!(concat!($masked_op, " [{}]"), in(reg) address, in("rax") mask, in("rdx") mask >> 32) }
            }
        )*)*
    };
}
state_transfers! {
    "fxsr" *mut u8 { _fxsave "fxsave" _fxsave64 "fxsave64" }
    "fxsr" *const u8 { _fxrstor "fxrstor" _fxrstor64 "fxrstor64" };
    "xsave" *mut u8 { _xsave "xsave" _xsave64 "xsave64" }
    "xsave" *const u8 { _xrstor "xrstor" _xrstor64 "xrstor64" }
    "xsave,xsavec" *mut u8 { _xsavec "xsavec" _xsavec64 "xsavec64" }
    "xsave,xsaveopt" *mut u8 { _xsaveopt "xsaveopt" _xsaveopt64 "xsaveopt64" }
    "xsave,xsaves" *mut u8 { _xsaves "xsaves" _xsaves64 "xsaves64" }
    "xsave,xsaves" *const u8 { _xrstors "xrstors" _xrstors64 "xrstors64" }
}

macro_rules! bit_tests {
    ($($name:ident $Pointer:ty, $Index:ident $op:literal;)*) => {$(
        #[inline]
        pub unsafe fn $name(base: $Pointer, index: $Index) -> u8 {
            let carry: u8;
            unsafe { asm!($op, "setc al", in("rdi") base, in("rsi") index, out("al") carry) };
            carry
        }
    )*};
}
bit_tests! {
    _bittest *const i32, i32 "bt [rdi], esi"; _bittest64 *const i64, i64 "bt [rdi], rsi";
    _bittestandset *mut i32, i32 "bts [rdi], esi"; _bittestandset64 *mut i64, i64 "bts [rdi], rsi";
    _bittestandreset *mut i32, i32 "btr [rdi], esi"; _bittestandreset64 *mut i64, i64 "btr [rdi], rsi";
    _bittestandcomplement *mut i32, i32 "btc [rdi], esi"; _bittestandcomplement64 *mut i64, i64 "btc [rdi], rsi";
}

unsafe_functions! {
    _xsetbv(register: u32, value: u64) = asm!("xsetbv", in("ecx") register, in("rax") value, in("rdx") value >> 32);
    _mm_stream_sd(to: *mut f64, a: __m128d) = _mm_store_sd(to, a);
    _mm_stream_ss(to: *mut f32, a: __m128) = _mm_store_ss(to, a);

    _mm_loadiwkey(control: u32, integrity_key: __m128i, low: __m128i, high: __m128i) = asm!(
        "loadiwkey xmm1, xmm2", in("eax") control, in("xmm0") integrity_key, in("xmm1") low, in("xmm2") high,
    );
    _mm_encodekey128_u32(restrictions: u32, key: __m128i, handle: *mut u8) -> u32 = {
        let status: u32;
        asm!(
            "encodekey128 eax, eax", "movups [rdi], xmm0; movups [rdi+16], xmm1; movups [rdi+32], xmm2",
            inout("eax") restrictions => status, in("xmm0") key, in("rdi") handle, clobber_abi("C"),
        );
        status
    };
    _mm_encodekey256_u32(restrictions: u32, low: __m128i, high: __m128i, handle: *mut u8) -> u32 = {
        let status: u32;
        asm!(
            "encodekey256 eax, eax",
            "movups [rdi], xmm0; movups [rdi+16], xmm1; movups [rdi+32], xmm2; movups [rdi+48], xmm3",
            inout("eax") restrictions => status, in("xmm0") low, in("xmm1") high, in("rdi") handle, clobber_abi("C"),
        );
        status
    };
}

/// Each returns the zero flag, which is set if `handle` is invalid.
macro_rules! key_locker_ciphers {
    ($($single:ident $single_op:literal $wide:ident $wide_op:literal;)*) => {
        $(unsafe_functions! {
            $single(output: *mut __m128i, input: __m128i, handle: *const u8) -> u8 = {
                let status: u8;
                asm!(
                    concat!($single_op, " xmm0, [rdx]"), "setz al", "movups [rdi], xmm0",
                    in("rdi") output, in("rdx") handle, inout("xmm0") input => _, out("al") status,
                );
                status
            };
            $wide(output: *mut __m128i, input: *const __m128i, handle: *const u8) -> u8 =
                key_locker_ciphers!(@ $wide_op output input handle 0 1 2 3 4 5 6 7);
        })*
    };
    (@ $op:literal $output:ident $input:ident $handle:ident $($index:literal)*) => {{
        let status: u8;
        asm!(
            $(concat!("movups xmm", $index, ", [rsi+16*", $index, "]"),)* concat!($op, " [rdx]"), "setz al",
            $(concat!("movups [rdi+16*", $index, "], xmm", $index),)*
            in("rdi") $output, in("rsi") $input, in("rdx") $handle, out("al") status, clobber_abi("C"),
        );
        status
    }};
}
key_locker_ciphers! {
    _mm_aesenc128kl_u8 "aesenc128kl" _mm_aesencwide128kl_u8 "aesencwide128kl";
    _mm_aesdec128kl_u8 "aesdec128kl" _mm_aesdecwide128kl_u8 "aesdecwide128kl";
    _mm_aesenc256kl_u8 "aesenc256kl" _mm_aesencwide256kl_u8 "aesencwide256kl";
    _mm_aesdec256kl_u8 "aesdec256kl" _mm_aesdecwide256kl_u8 "aesdecwide256kl";
}

instructions! {
    "sse4a" (a: __m128i, b: __m128i) -> __m128i "xmm1, xmm2" { _mm_extract_si64 "extrq"; _mm_insert_si64 "insertq"; }
}

#[inline] #[target_feature(enable = "sse4a")] #[const_arguments_last(LEN, IDX)]
pub fn _mm_extracti_si64<const LEN: i32, const IDX: i32>(a: __m128i) -> __m128i {
    _mm_extract_si64(a, __m128i((IDX << 8 | LEN) as i64, 0))
}

#[inline] #[target_feature(enable = "sse4a")] #[const_arguments_last(LEN, IDX)]
pub fn _mm_inserti_si64<const LEN: i32, const IDX: i32>(a: __m128i, b: __m128i) -> __m128i {
    _mm_insert_si64(a, __m128i(b.0, (IDX << 8 | LEN) as i64))
}

macro_rules! trailing_bits {
    ($x:ident: $($narrow:ident $wide:ident = $result:expr;)*) => {
        functions! { "tbm" { $($narrow($x: u32) -> u32 = $result; $wide($x: u64) -> u64 = $result;)* } }
    };
}
trailing_bits! {
    x:
    _blcfill_u32 _blcfill_u64 = x & x.wrapping_add(1);
    _blci_u32 _blci_u64 = x | !x.wrapping_add(1);
    _blcic_u32 _blcic_u64 = !x & x.wrapping_add(1);
    _blcmsk_u32 _blcmsk_u64 = x ^ x.wrapping_add(1);
    _blcs_u32 _blcs_u64 = x | x.wrapping_add(1);
    _blsfill_u32 _blsfill_u64 = x | x.wrapping_sub(1);
    _blsic_u32 _blsic_u64 = !x | x.wrapping_sub(1);
    _t1mskc_u32 _t1mskc_u64 = !x | x.wrapping_add(1);
    _tzmsk_u32 _tzmsk_u64 = !x & x.wrapping_sub(1);
}

#[inline] #[target_feature(enable = "tbm")] #[const_arguments_last]
pub fn _bextri_u32<const CONTROL: u32>(a: u32) -> u32 { extract_bit_field(a as u64, CONTROL as u64) as u32 }

#[inline] #[target_feature(enable = "tbm")] #[const_arguments_last]
pub fn _bextri_u64<const CONTROL: u64>(a: u64) -> u64 { extract_bit_field(a, CONTROL) }

/// The low byte of `control` is the start of the field, and the next is its length.
#[inline]
fn extract_bit_field(a: u64, control: u64) -> u64 {
    a.unbounded_shr(control as u8 as u32) & !u64::MAX.unbounded_shl((control >> 8) as u8 as u32)
}

/// Every ordering is sequentially consistent.
#[inline] #[target_feature(enable = "cmpxchg16b")]
pub unsafe fn cmpxchg16b(
    destination: *mut u128, old: u128, new: u128, _success: Ordering, failure: Ordering,
) -> u128 {
    if let Ordering::Release | Ordering::AcqRel = failure { panic!("there is no such thing as a release failure ordering") }
    let (low, high): (u64, u64);
    // `rbx` may not be an operand.
    unsafe {
        asm!(
            "xchg rsi, rbx", "lock cmpxchg16b [rdi]", "mov rbx, rsi", in("rdi") destination,
            inout("rsi") new as u64 => _, in("rcx") (new >> 64) as u64,
            inout("rax") old as u64 => low, inout("rdx") (old >> 64) as u64 => high,
        )
    };
    (high as u128) << 64 | low as u128
}
