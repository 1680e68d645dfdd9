//! The operations that the compiler implements itself.

use crate::panic::Location;

#[intrinsic] pub const fn size_of<T>() -> usize;
#[intrinsic] pub const fn align_of<T>() -> usize;
#[intrinsic] pub const unsafe fn size_of_val<T: ?Sized>(value: *const T) -> usize;
#[intrinsic] pub const unsafe fn align_of_val<T: ?Sized>(value: *const T) -> usize;
#[intrinsic] pub const fn needs_drop<T: ?Sized>() -> bool;
#[intrinsic] pub const fn clone_is_copy<T>() -> bool;
#[intrinsic] pub fn is_optimized() -> bool;
#[intrinsic] pub fn data_byte_mask<T>() -> u64;
#[intrinsic] pub const fn type_name<T: ?Sized>() -> &'static str;
#[intrinsic] pub const fn type_id<T: ?Sized>() -> u128;
#[intrinsic] pub const fn discriminant_value<T>(value: &T) -> isize;
#[intrinsic] pub const fn wide_discriminant_value<T>(value: &T) -> i128;

#[intrinsic] pub const unsafe fn transmute<Src, Dst>(value: Src) -> Dst;
#[intrinsic] pub const unsafe fn transmute_unchecked<Src, Dst>(value: Src) -> Dst;
#[intrinsic] pub const fn forget<T>(value: T);
#[intrinsic] pub const unsafe fn uninit<T>() -> T;
#[intrinsic] pub const fn black_box<T>(value: T) -> T;
#[intrinsic] pub const unsafe fn drop_in_place<T: ?Sized>(destination: *mut T);

#[intrinsic] pub unsafe fn vector_op<A, B, C, R>(text: &'static str, immediate: i32, a: A, b: B, c: C) -> R;

#[intrinsic] pub const unsafe fn read<T>(from: *const T) -> T;
#[intrinsic] pub const unsafe fn write<T>(to: *mut T, value: T);
#[intrinsic] pub const unsafe fn volatile_read<T>(from: *const T) -> T;
#[intrinsic] pub const unsafe fn volatile_write<T>(to: *mut T, value: T);
#[intrinsic] pub const unsafe fn copy<T>(from: *const T, to: *mut T, count: usize);
#[intrinsic] pub const unsafe fn copy_nonoverlapping<T>(from: *const T, to: *mut T, count: usize);
#[intrinsic] pub const unsafe fn write_bytes<T>(to: *mut T, byte: u8, count: usize);
#[intrinsic] pub const unsafe fn compare_bytes(a: *const u8, b: *const u8, len: usize) -> i32;

#[intrinsic] pub const unsafe fn offset<P>(pointer: P, count: isize) -> P;
#[intrinsic] pub const unsafe fn byte_distance(pointer: *const u8, origin: *const u8) -> isize;
#[intrinsic] pub const fn ptr_metadata<T: ?Sized>(pointer: *const T) -> usize;
#[intrinsic] pub const fn ptr_from_parts<T: ?Sized>(address: *const (), metadata: usize) -> *mut T;

#[intrinsic] pub const fn wrapping_add<T>(a: T, b: T) -> T;
#[intrinsic] pub const fn wrapping_sub<T>(a: T, b: T) -> T;
#[intrinsic] pub const fn wrapping_mul<T>(a: T, b: T) -> T;
#[intrinsic] pub const fn add_with_overflow<T>(a: T, b: T) -> (T, bool);
#[intrinsic] pub const fn sub_with_overflow<T>(a: T, b: T) -> (T, bool);
#[intrinsic] pub const fn mul_with_overflow<T>(a: T, b: T) -> (T, bool);
#[intrinsic] pub const unsafe fn unchecked_div<T>(a: T, b: T) -> T;
#[intrinsic] pub const unsafe fn unchecked_rem<T>(a: T, b: T) -> T;
#[intrinsic] pub const fn wrapping_shl<T>(value: T, count: u32) -> T;
#[intrinsic] pub const fn wrapping_shr<T>(value: T, count: u32) -> T;
#[intrinsic] pub const fn rotate_left<T>(value: T, count: u32) -> T;
#[intrinsic] pub const fn rotate_right<T>(value: T, count: u32) -> T;
#[intrinsic] pub const fn ctpop<T>(value: T) -> u32;
#[intrinsic] pub const fn ctlz<T>(value: T) -> u32;
#[intrinsic] pub const fn cttz<T>(value: T) -> u32;
#[intrinsic] pub const fn bswap<T>(value: T) -> T;
#[intrinsic] pub const fn sqrt<T>(value: T) -> T;
/// Only in constants.
#[intrinsic] pub const fn fused_multiply_add<T>(left: T, right: T, addend: T) -> T;

#[intrinsic] pub unsafe fn atomic_load<T>(from: *const T) -> T;
#[intrinsic] pub unsafe fn atomic_store<T>(to: *mut T, value: T);
#[intrinsic] pub unsafe fn atomic_store_release<T>(to: *mut T, value: T);
#[intrinsic] pub unsafe fn atomic_swap<T>(destination: *mut T, value: T) -> T;
#[intrinsic] pub unsafe fn atomic_add<T>(destination: *mut T, value: T) -> T;
#[intrinsic] pub unsafe fn atomic_compare_exchange<T>(destination: *mut T, old: T, new: T) -> T;
#[intrinsic] pub fn atomic_fence();

#[intrinsic] pub const fn abort() -> !;
#[intrinsic] pub const unsafe fn unreachable() -> !;
#[intrinsic] pub const fn caller_location() -> &'static Location<'static>;
#[intrinsic] pub const fn in_const_eval() -> bool;
#[intrinsic] pub unsafe fn catch_unwind(call: fn(*mut u8), data: *mut u8) -> *mut u8;
#[intrinsic] pub fn spin_hint();
