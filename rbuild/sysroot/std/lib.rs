//! The standard library for x86-64 and aarch64 Linux, over glibc.
#![no_std]

extern crate alloc as alloc_crate;

pub mod alloc;
pub mod ascii;
pub mod backtrace;
pub mod collections;
mod common;
pub mod env;
pub mod ffi;
mod float;
pub mod fs;
pub mod hash;
pub mod io;
mod macros;
pub mod net;
pub mod os;
pub mod panic;
mod panicking;
pub mod path;
pub mod prelude;
pub mod process;
#[unstable]
pub mod rt;
pub mod sync;
mod sys;
pub mod thread;
pub mod time;

pub mod arch {
    pub use crate::is_x86_feature_detected;
    pub use crate::sys::cpu::{__has_capabilities, is_aarch64_feature_detected};
    pub use core::arch::*;

    macro_rules! other_target { ($feature:tt $(,)?) => { compile_error!("this macro is for another architecture") }; }
    pub use {
        other_target as is_loongarch_feature_detected, other_target as is_riscv_feature_detected,
        other_target as is_s390x_feature_detected,
    };
}
pub mod task {
    pub use alloc_crate::task::Wake;
    pub use core::task::*;
}
#[unstable]
pub mod intrinsics {
    pub use core::mem::transmute;
    pub use core::ptr::{copy, copy_nonoverlapping, drop_in_place, write_bytes};
}

pub use alloc_crate::{borrow, boxed, fmt, format, rc, slice, str, string, vec};
pub use core::{any, array, cell, char, clone, cmp, convert, default, error, future, hint, iter, marker, mem, num, ops};
pub use core::{f32, f64, i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize};
pub use core::{option, pin, primitive, ptr, range, result};

pub use core::{
    assert, assert_eq, assert_ne, debug_assert, debug_assert_eq, debug_assert_ne, matches, r#try, write, writeln,
};
pub use core::{cfg, cfg_select, column, compile_error, concat, env, file, format_args, line, module_path, option_env};
pub use core::{include, include_bytes, include_str, stringify, todo, unimplemented, unreachable};
#[doc(hidden)]
pub use core::{__panic_2021, format_args_nl};
