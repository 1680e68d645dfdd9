//! The types of AVX-512, and the macros and functions that the generated intrinsics call.

use super::*;
use crate::intrinsics::copy_nonoverlapping;

#[derive(Clone, Copy, Debug)] #[repr(C, align(64))] pub struct __m512i(i64, i64, i64, i64, i64, i64, i64, i64);
#[derive(Clone, Copy, Debug)] #[repr(C, align(64))] pub struct __m512d(f64, f64, f64, f64, f64, f64, f64, f64);
#[derive(Clone, Copy, Debug)] #[repr(C, align(64))]
pub struct __m512(f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32);
macro_rules! half_float_vectors {
    ($($Vector:ident $size:literal;)*) => {
        $(#[derive(Clone, Copy, Debug)] #[repr(C, align($size))] pub struct $Vector([u16; $size / 2]);)*
    };
}
half_float_vectors! { __m128h 16; __m256h 32; __m512h 64; __m128bh 16; __m256bh 32; __m512bh 64; }
pub type __mmask8 = u8;
pub type __mmask16 = u16;
pub type __mmask32 = u32;
pub type __mmask64 = u64;

/// The text that loads a register from the next operand's address. `k8` to `k64` are `k1` with a mask of that width.
macro_rules! load_register {
    (k8) => { "movzx edx, byte ptr [{}]; kmovw k1, edx" };
    (k16) => { "kmovw k1, [{}]" };
    (k32) => { "kmovd k1, [{}]" };
    (k64) => { "kmovq k1, [{}]" };
    (al) => { "movzx eax, byte ptr [{}]" };
    (ax) => { "movzx eax, word ptr [{}]" };
    (eax) => { "mov eax, [{}]" };
    (rax) => { "mov rax, [{}]" };
    (rsi) => { "mov rsi, [{}]" };
    ($vector:ident) => { concat!("vmovups ", stringify!($vector), ", [{}]") };
}

/// The text that stores a register as the result. `k8` to `k64` are `k2`.
macro_rules! store_register {
    (k8) => { "kmovw edx, k2; mov [rdi], dl" };
    (k16) => { "kmovw [rdi], k2" };
    (k32) => { "kmovd [rdi], k2" };
    (k64) => { "kmovq [rdi], k2" };
    (eax) => { "mov [rdi], eax" };
    (rax) => { "mov [rdi], rax" };
    ($vector:ident) => { concat!("vmovups [rdi], ", stringify!($vector)) };
}

/// Loads each parameter into its register, runs `$text` with the immediates, and returns the register `$result`.
macro_rules! run {
    ([$($register:ident $parameter:ident),*] [$($immediate:expr)?] [$($result:ident)?] $text:expr) => {
        unsafe {
            let mut result = crate::intrinsics::uninit();
            crate::arch::asm!(
                $(load_register!($register),)* $text, $(store_register!($result),)? "vzeroupper",
                $(in(reg) &raw const $parameter,)* $(const ($immediate) & 255,)?
                in("rdi") &raw mut result, out("rax") _, out("rdx") _, out("rsi") _, clobber_abi("C"),
            );
            result
        }
    };
}

/// Like `run!`, with the rounding operand that `$mode` selects between `$before` and `$after`.
macro_rules! run_with_rounding {
    ($mode:ident $loads:tt $immediates:tt $result:tt $before:literal $after:literal) => {
        match $mode {
            8 => run!($loads $immediates $result concat!($before, ", {{rn-sae}}", $after)),
            9 => run!($loads $immediates $result concat!($before, ", {{rd-sae}}", $after)),
            10 => run!($loads $immediates $result concat!($before, ", {{ru-sae}}", $after)),
            11 => run!($loads $immediates $result concat!($before, ", {{rz-sae}}", $after)),
            _ => run!($loads $immediates $result concat!($before, $after)),
        }
    };
}

/// Like `run_with_rounding!`, for an instruction that can only suppress exceptions.
macro_rules! run_with_sae {
    ($mode:ident $loads:tt $immediates:tt $result:tt $before:literal $after:literal) => {
        match $mode & _MM_FROUND_NO_EXC {
            0 => run!($loads $immediates $result concat!($before, $after)),
            _ => run!($loads $immediates $result concat!($before, ", {{sae}}", $after)),
        }
    };
}

/// The bytes of `value` as a `To`, truncated or padded with zeros.
#[inline]
fn zero_extend<From, To>(value: From) -> To {
    let size = if size_of::<From>() < size_of::<To>() { size_of::<From>() } else { size_of::<To>() };
    unsafe {
        let mut result = crate::mem::zeroed();
        copy_nonoverlapping(&raw const value as *const u8, &raw mut result as *mut u8, size);
        result
    }
}

/// `vpmullq` needs AVX-512DQ, which `_mm512_mullox_epi64` must not.
fn multiply_lanes(inactive: __m512i, mask: u8, a: __m512i, b: __m512i) -> __m512i {
    let [mut result, a, b]: [[i64; 8]; 3] = cast([inactive, a, b]);
    for index in 0..8 {
        if mask >> index & 1 == 1 { result[index] = a[index].wrapping_mul(b[index]) }
    }
    cast(result)
}

/// Combines the upper half of `lanes` with the lower until one lane is left. The order matters for floats.
fn reduce_lanes<T: Copy, const N: usize>(mut lanes: [T; N], mask: u64, identity: T, combine: fn(T, T) -> T) -> T {
    for index in 0..N {
        if mask >> index & 1 == 0 { lanes[index] = identity }
    }
    let mut count = N;
    while count > 1 {
        count /= 2;
        for index in 0..count { lanes[index] = combine(lanes[index], lanes[index + count]) }
    }
    lanes[0]
}

#[on_demand_items = "generated.rs"]
mod generated {
    use super::*;
    use crate::intrinsics::{read, write};
}
pub use generated::*;
