//! The functions that start a panic.

use crate::fmt::{Arguments, Debug, Display};
use crate::intrinsics;
use crate::panic::PanicInfo;

unsafe extern "Rust" {
    fn __rbuild_panic(info: &PanicInfo<'_>) -> !;
}

#[track_caller]
pub const fn panic_fmt(message: Arguments<'_>) -> ! {
    unsafe {
        __rbuild_panic(&PanicInfo { message: &message, location: intrinsics::caller_location(), can_unwind: true })
    }
}

#[track_caller] pub const fn panic_str(message: &'static str) -> ! { panic_fmt(Arguments::from_text(message)) }

#[track_caller]
pub const fn panic_display<T: Display + ?Sized>(value: &T) -> ! {
    // A constant may only panic with a `&str`.
    if intrinsics::in_const_eval() { panic_str(unsafe { intrinsics::read(value as *const T as *const &'static str) }) }
    panic_fmt(format_args!("{}", value))
}

#[track_caller]
pub fn panic_bounds_check(index: usize, len: usize) -> ! {
    panic_fmt(format_args!("index out of bounds: the len is {len} but the index is {index}"))
}

#[track_caller]
pub fn panic_misaligned(align: usize, address: usize) -> ! {
    let message = "misaligned pointer dereference: address must be a multiple of";
    panic_nounwind_fmt(format_args!("{message} {align:#x} but is {address:#x}"))
}

#[track_caller] pub fn panic_nounwind(message: &'static str) -> ! { panic_nounwind_fmt(Arguments::from_text(message)) }

#[track_caller]
fn panic_nounwind_fmt(message: Arguments<'_>) -> ! {
    unsafe {
        __rbuild_panic(&PanicInfo { message: &message, location: intrinsics::caller_location(), can_unwind: false })
    }
}

pub fn panic_cannot_unwind() -> ! { panic_nounwind("panic in a function that cannot unwind") }
pub fn panic_in_cleanup() -> ! { panic_nounwind("panic in a destructor during cleanup") }

#[track_caller]
pub fn assert_eq_failed(left: &dyn Debug, right: &dyn Debug) -> ! {
    panic_fmt(format_args!("assertion `left == right` failed\n  left: {left:?}\n right: {right:?}"))
}

#[track_caller]
pub fn assert_ne_failed(left: &dyn Debug, right: &dyn Debug) -> ! {
    panic_fmt(format_args!("assertion `left != right` failed\n  left: {left:?}\n right: {right:?}"))
}

#[track_caller]
// The message is evaluated first because it may await, and a `&dyn Debug` held across an await is not `Send`.
pub fn assert_failed_with(message: Arguments<'_>, operator: &str, left: &dyn Debug, right: &dyn Debug) -> ! {
    panic_fmt(format_args!("assertion `left {operator} right` failed: {message}\n  left: {left:?}\n right: {right:?}"))
}
