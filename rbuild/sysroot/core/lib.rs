//! The part of the standard library that needs neither an allocator nor an operating system.
#![no_core]

#[macro_use]
mod macros;
#[macro_use]
mod internal_macros;
#[no_implicit_prelude]
mod derives;

pub mod alloc;
pub mod any;
pub mod arch;
pub mod array;
pub mod ascii;
mod bool;
pub mod borrow;
pub mod cell;
pub mod char;
pub mod clone;
pub mod cmp;
pub mod convert;
pub mod default;
pub mod error;
pub mod ffi;
pub mod fmt;
pub mod future;
pub mod hash;
pub mod hint;
#[unstable]
pub mod intrinsics;
pub mod iter;
pub mod marker;
pub mod mem;
pub mod net;
pub mod num;
pub mod ops;
pub mod option;
pub mod panic;
#[unstable]
pub mod panicking;
pub mod pin;
pub mod prelude;
pub mod primitive;
pub mod ptr;
pub mod range;
pub mod result;
pub mod slice;
pub mod str;
pub mod sync;
pub mod task;
pub mod time;
mod tuple;
mod unicode;

pub use num::modules::{f32, f64, i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize};
