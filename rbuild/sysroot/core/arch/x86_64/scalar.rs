//! Operations on general registers, and on the state of the processor.

use super::*;
use crate::arch::asm;

#[inline]
#[target_feature(enable = "sse")]
#[const_arguments_last]
pub fn _mm_prefetch<const STRATEGY: i32>(address: *const i8) { unsafe { asm!("prefetcht0 [{0}]", in(reg) address) } }

#[inline] pub fn _mm_pause() { crate::hint::spin_loop() }
#[inline] pub fn _bswap(a: i32) -> i32 { a.swap_bytes() }
#[inline] pub fn _bswap64(a: i64) -> i64 { a.swap_bytes() }

functions! {
    "sse" { _mm_sfence() = unsafe { asm!("sfence") }; }
    "sse2" {
        _mm_lfence() = unsafe { asm!("lfence") };
        _mm_mfence() = unsafe { asm!("mfence") };
    }
    "bmi1" {
        _bextr_u32(a: u32, start: u32, length: u32) -> u32 = _bextr2_u32(a, start & 255 | (length & 255) << 8);
        _bextr_u64(a: u64, start: u32, length: u32) -> u64 = _bextr2_u64(a, (start & 255 | (length & 255) << 8) as u64);
    }
}

unsafe_functions! {
    _rdtsc() -> u64 = {
        let (low, high): (u32, u32);
        asm!("rdtsc", out("eax") low, out("edx") high);
        (high as u64) << 32 | low as u64
    };
    __rdtscp(processor: *mut u32) -> u64 = {
        let (low, high): (u32, u32);
        asm!("rdtscp", out("eax") low, out("edx") high, out("ecx") *processor);
        (high as u64) << 32 | low as u64
    };
    _mm_getcsr() -> u32 = {
        let mut control = 0u32;
        asm!("stmxcsr [{0}]", in(reg) &raw mut control);
        control
    };
    _mm_setcsr(control: u32) = asm!("ldmxcsr [{0}]", in(reg) &control);
}

macro_rules! control_fields {
    ($($get:ident $set:ident $mask:ident;)*) => {$(
        unsafe_functions! {
            $get() -> u32 = _mm_getcsr() & $mask;
            $set(value: u32) = _mm_setcsr(_mm_getcsr() & !$mask | value & $mask);
        }
    )*};
}
control_fields! {
    _MM_GET_EXCEPTION_MASK _MM_SET_EXCEPTION_MASK _MM_MASK_MASK;
    _MM_GET_EXCEPTION_STATE _MM_SET_EXCEPTION_STATE _MM_EXCEPT_MASK;
    _MM_GET_FLUSH_ZERO_MODE _MM_SET_FLUSH_ZERO_MODE _MM_FLUSH_ZERO_MASK;
    _MM_GET_ROUNDING_MODE _MM_SET_ROUNDING_MODE _MM_ROUND_MASK;
}

macro_rules! carries {
    ($($(#[$feature:meta])? $name:ident $T:ident $method:ident;)*) => {$(
        #[inline] $(#[$feature])?
        pub fn $name(carry: u8, a: $T, b: $T, out: &mut $T) -> u8 {
            let (result, carry) = a.$method(b, carry != 0);
            *out = result;
            carry as u8
        }
    )*};
}
carries! {
    _addcarry_u32 u32 carrying_add; _subborrow_u32 u32 borrowing_sub;
    _addcarry_u64 u64 carrying_add; _subborrow_u64 u64 borrowing_sub;
    #[target_feature(enable = "adx")] _addcarryx_u32 u32 carrying_add;
    #[target_feature(enable = "adx")] _addcarryx_u64 u64 carrying_add;
}

macro_rules! counts {
    ($($feature:literal $name:ident $T:ident -> $Count:ident $method:ident;)*) => {
        functions! { $($feature { $name(a: $T) -> $Count = a.$method() as $Count; })* }
    };
}
counts! {
    "popcnt" _popcnt32 i32 -> i32 count_ones;
    "popcnt" _popcnt64 i64 -> i32 count_ones;
    "lzcnt" _lzcnt_u32 u32 -> u32 leading_zeros;
    "lzcnt" _lzcnt_u64 u64 -> u64 leading_zeros;
    "bmi1" _tzcnt_u16 u16 -> u16 trailing_zeros;
    "bmi1" _tzcnt_u32 u32 -> u32 trailing_zeros;
    "bmi1" _tzcnt_u64 u64 -> u64 trailing_zeros;
    "bmi1" _mm_tzcnt_32 u32 -> i32 trailing_zeros;
    "bmi1" _mm_tzcnt_64 u64 -> i64 trailing_zeros;
}

macro_rules! bit_operations {
    ($($T:ident $and_not:ident $isolate:ident $mask:ident $reset:ident $multiply:ident;)*) => {$(
        functions! {
            "bmi1" {
                $and_not(a: $T, b: $T) -> $T = !a & b;
                $isolate(a: $T) -> $T = a & a.wrapping_neg();
                $mask(a: $T) -> $T = a ^ a.wrapping_sub(1);
                $reset(a: $T) -> $T = a & a.wrapping_sub(1);
            }
            "bmi2" {
                $multiply(a: $T, b: $T, high: &mut $T) -> $T = {
                    let product = a.carrying_mul(b, 0);
                    *high = product.1;
                    product.0
                };
            }
        }
    )*};
}
bit_operations! {
    u32 _andn_u32 _blsi_u32 _blsmsk_u32 _blsr_u32 _mulx_u32;
    u64 _andn_u64 _blsi_u64 _blsmsk_u64 _blsr_u64 _mulx_u64;
}

macro_rules! two_registers {
    ($($feature:literal $name:ident($A:ident, $B:ident) $instruction:literal;)*) => {$(
        #[inline]
        #[target_feature(enable = $feature)]
        pub fn $name(mut a: $A, b: $B) -> $A {
            unsafe { asm!($instruction, inout(reg) a, in(reg) b as u64) };
            a
        }
    )*};
}
two_registers! {
    "sse4.2" _mm_crc32_u8(u32, u8) "crc32 {0:e}, {1:l}";
    "sse4.2" _mm_crc32_u16(u32, u16) "crc32 {0:e}, {1:x}";
    "sse4.2" _mm_crc32_u32(u32, u32) "crc32 {0:e}, {1:e}";
    "sse4.2" _mm_crc32_u64(u64, u64) "crc32 {0}, {1}";
    "bmi1" _bextr2_u32(u32, u32) "bextr {0:e}, {0:e}, {1:e}";
    "bmi1" _bextr2_u64(u64, u64) "bextr {0}, {0}, {1}";
    "bmi2" _bzhi_u32(u32, u32) "bzhi {0:e}, {0:e}, {1:e}";
    "bmi2" _bzhi_u64(u64, u32) "bzhi {0}, {0}, {1}";
    "bmi2" _pdep_u32(u32, u32) "pdep {0:e}, {0:e}, {1:e}";
    "bmi2" _pdep_u64(u64, u64) "pdep {0}, {0}, {1}";
    "bmi2" _pext_u32(u32, u32) "pext {0:e}, {0:e}, {1:e}";
    "bmi2" _pext_u64(u64, u64) "pext {0}, {0}, {1}";
}

/// Each returns 1 if the processor produced a random number.
macro_rules! random_numbers {
    ($($feature:literal $name:ident $T:ident $register:literal;)*) => {$(
        #[inline]
        #[target_feature(enable = $feature)]
        pub fn $name(out: &mut $T) -> i32 {
            let ready: u8;
            unsafe { asm!(concat!($feature, " ", $register), "setc {1}", out(reg) *out, out(reg_byte) ready) };
            ready as i32
        }
    )*};
}
random_numbers! {
    "rdrand" _rdrand16_step u16 "{0:x}"; "rdrand" _rdrand32_step u32 "{0:e}"; "rdrand" _rdrand64_step u64 "{0}";
    "rdseed" _rdseed16_step u16 "{0:x}"; "rdseed" _rdseed32_step u32 "{0:e}"; "rdseed" _rdseed64_step u64 "{0}";
}
