//! Hints to the optimiser.

use crate::intrinsics;

#[inline] pub const unsafe fn unreachable_unchecked() -> ! { unsafe { intrinsics::unreachable() } }
#[inline] pub const unsafe fn assert_unchecked(_condition: bool) {}
#[inline] pub const fn black_box<T>(value: T) -> T { intrinsics::black_box(value) }
#[inline] pub const fn cold_path() {}
#[inline] pub fn spin_loop() { intrinsics::spin_hint() }
#[inline]
pub fn select_unpredictable<T>(condition: bool, if_true: T, if_false: T) -> T {
    if condition { if_true } else { if_false }
}
