//! The x86-64 intrinsics. Those of AVX-512 and the later VEX extensions are generated: see `avx512.rs`.

#[macro_use]
mod define;

mod avx512;
mod constants;
mod crypto;
mod detect;
mod extensions;
mod floats;
mod integers;
mod lanes;
mod memory;
mod scalar;
mod strings;

pub use avx512::*;
pub use constants::*;
pub use crypto::*;
pub use detect::*;
pub use extensions::*;
pub use floats::*;
pub use integers::*;
pub use lanes::*;
pub use memory::*;
pub use scalar::*;
pub use strings::*;

#[derive(Clone, Copy, Debug)] #[repr(C, align(16))] pub struct __m128i(i64, i64);
#[derive(Clone, Copy, Debug)] #[repr(C, align(32))] pub struct __m256i(i64, i64, i64, i64);
#[derive(Clone, Copy, Debug)] #[repr(C, align(16))] pub struct __m128(f32, f32, f32, f32);
#[derive(Clone, Copy, Debug)] #[repr(C, align(16))] pub struct __m128d(f64, f64);
#[derive(Clone, Copy, Debug)] #[repr(C, align(32))] pub struct __m256(f32, f32, f32, f32, f32, f32, f32, f32);
#[derive(Clone, Copy, Debug)] #[repr(C, align(32))] pub struct __m256d(f64, f64, f64, f64);

/// The first bytes of `value` as a `To`, which is no larger.
#[inline]
fn cast<From: Copy, To>(value: From) -> To { unsafe { crate::intrinsics::read(&raw const value as *const To) } }
