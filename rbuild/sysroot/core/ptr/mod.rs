//! Free functions on raw pointers, and the trait impls of function pointers.

mod non_null;
mod raw;

use crate::cmp::Ordering;
use crate::hash::{Hash, Hasher};
use crate::marker::FnPtr;
use crate::mem::MaybeUninit;
use crate::{fmt, intrinsics};
pub use non_null::NonNull;

macro_rules! addr_of { ($destination:expr) => { &raw const $destination }; }
macro_rules! addr_of_mut { ($destination:expr) => { &raw mut $destination }; }
pub use {addr_of, addr_of_mut};

#[inline] #[promotable] pub const fn null<T>() -> *const T { 0usize as *const T }
#[inline] #[promotable] pub const fn null_mut<T>() -> *mut T { 0usize as *mut T }
#[inline] pub const fn dangling<T>() -> *const T { intrinsics::align_of::<T>() as *const T }
#[inline] pub const fn dangling_mut<T>() -> *mut T { intrinsics::align_of::<T>() as *mut T }
#[inline] pub const fn without_provenance<T>(address: usize) -> *const T { address as *const T }
#[inline] pub const fn without_provenance_mut<T>(address: usize) -> *mut T { address as *mut T }
#[inline] pub const fn with_exposed_provenance<T>(address: usize) -> *const T { address as *const T }
#[inline] pub const fn with_exposed_provenance_mut<T>(address: usize) -> *mut T { address as *mut T }
#[inline] pub const fn from_ref<T: ?Sized>(reference: &T) -> *const T { reference }
#[inline] pub const fn from_mut<T: ?Sized>(reference: &mut T) -> *mut T { reference }

#[inline]
pub const fn slice_from_raw_parts<T>(data: *const T, len: usize) -> *const [T] {
    intrinsics::ptr_from_parts::<[T]>(data as *const (), len)
}
#[inline]
pub const fn slice_from_raw_parts_mut<T>(data: *mut T, len: usize) -> *mut [T] {
    intrinsics::ptr_from_parts::<[T]>(data as *const (), len)
}

#[inline] pub const unsafe fn read<T>(from: *const T) -> T { unsafe { intrinsics::read(from) } }
#[inline] pub const unsafe fn read_unaligned<T>(from: *const T) -> T { unsafe { intrinsics::read(from) } }
#[inline] pub unsafe fn read_volatile<T>(from: *const T) -> T { unsafe { intrinsics::volatile_read(from) } }
#[inline] pub const unsafe fn write<T>(to: *mut T, value: T) { unsafe { intrinsics::write(to, value) } }
#[inline] pub const unsafe fn write_unaligned<T>(to: *mut T, value: T) { unsafe { intrinsics::write(to, value) } }
#[inline] pub unsafe fn write_volatile<T>(to: *mut T, value: T) { unsafe { intrinsics::volatile_write(to, value) } }
#[inline]
pub const unsafe fn write_bytes<T>(to: *mut T, byte: u8, count: usize) {
    unsafe { intrinsics::write_bytes(to, byte, count) }
}
#[inline]
pub const unsafe fn copy<T>(from: *const T, to: *mut T, count: usize) { unsafe { intrinsics::copy(from, to, count) } }
#[inline] pub unsafe fn drop_in_place<T: ?Sized>(destination: *mut T) {
    unsafe { intrinsics::drop_in_place(destination) }
}

#[inline]
pub const unsafe fn copy_nonoverlapping<T>(from: *const T, to: *mut T, count: usize) {
    unsafe { intrinsics::copy_nonoverlapping(from, to, count) }
}

#[inline]
pub const unsafe fn replace<T>(destination: *mut T, value: T) -> T {
    unsafe {
        let old = intrinsics::read::<T>(destination);
        intrinsics::write(destination, value);
        old
    }
}

/// The copies are untyped, so they include padding.
#[inline]
pub const unsafe fn swap<T>(a: *mut T, b: *mut T) {
    unsafe {
        let (mut from_a, mut from_b): (MaybeUninit<T>, MaybeUninit<T>) = (intrinsics::uninit(), intrinsics::uninit());
        intrinsics::copy_nonoverlapping(a, &raw mut from_a as *mut T, 1);
        intrinsics::copy_nonoverlapping(b, &raw mut from_b as *mut T, 1);
        intrinsics::copy_nonoverlapping(&raw const from_b as *const T, a, 1);
        intrinsics::copy_nonoverlapping(&raw const from_a as *const T, b, 1);
    }
}

/// Like `swap`, but cheaper to compile, since it may skip padding.
#[inline]
pub(crate) const unsafe fn swap_values<T>(a: *mut T, b: *mut T) {
    unsafe {
        let (from_a, from_b) = (intrinsics::read::<T>(a), intrinsics::read::<T>(b));
        intrinsics::write(a, from_b);
        intrinsics::write(b, from_a);
    }
}

pub const unsafe fn swap_nonoverlapping<T>(a: *mut T, b: *mut T, count: usize) {
    let mut i = 0;
    while i < count {
        unsafe { swap(intrinsics::offset(a, i as isize), intrinsics::offset(b, i as isize)) };
        i += 1;
    }
}

#[inline] pub fn eq<T: ?Sized>(a: *const T, b: *const T) -> bool { a == b }
#[inline] pub fn addr_eq<T: ?Sized, U: ?Sized>(a: *const T, b: *const U) -> bool { a as *const () == b as *const () }
#[inline] pub fn fn_addr_eq<T: FnPtr, U: FnPtr>(f: T, g: U) -> bool { code_address(f) == code_address(g) }
pub fn hash<T: ?Sized, S: Hasher>(pointer: *const T, state: &mut S) { Hash::hash(&pointer, state) }

#[inline] fn code_address<F: FnPtr>(f: F) -> usize { unsafe { intrinsics::transmute_unchecked(f) } }

impl<F: FnPtr> PartialEq for F {
    #[inline] fn eq(&self, other: &F) -> bool { code_address(*self) == code_address(*other) }
}
impl<F: FnPtr> Eq for F {}
impl<F: FnPtr> PartialOrd for F { fn partial_cmp(&self, other: &F) -> Option<Ordering> { Some(Ord::cmp(self, other)) } }
impl<F: FnPtr> Ord for F { fn cmp(&self, other: &F) -> Ordering { code_address(*self).cmp(&code_address(*other)) } }
impl<F: FnPtr> Hash for F { fn hash<H: Hasher>(&self, state: &mut H) { state.write_usize(code_address(*self)) } }
impl<F: FnPtr> fmt::Pointer for F {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result { f.address(code_address(*self)) }
}
impl<F: FnPtr> fmt::Debug for F {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result { f.address(code_address(*self)) }
}
