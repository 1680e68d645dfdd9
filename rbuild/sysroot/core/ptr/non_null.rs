//! A covariant pointer that is never null.

use crate::cmp::Ordering;
use crate::fmt::{self, Formatter};
use crate::hash::{Hash, Hasher};
use crate::intrinsics::{self, offset};
use crate::marker::Unsize;
use crate::num::NonZero;
use crate::ops::CoerceUnsized;

#[nonzero]
#[repr(transparent)]
pub struct NonNull<T: ?Sized> { pointer: *const T }

impl<T: ?Sized> NonNull<T> {
    #[inline] pub const unsafe fn new_unchecked(pointer: *mut T) -> Self { NonNull { pointer } }
    #[inline] pub const fn new(pointer: *mut T) -> Option<Self> { unsafe { intrinsics::transmute_unchecked(pointer) } }
    #[inline] pub const fn from_ref(reference: &T) -> Self { NonNull { pointer: reference } }
    #[inline] pub const fn from_mut(reference: &mut T) -> Self { NonNull { pointer: reference as *mut T } }
    #[inline] #[must_use] pub fn addr(self) -> NonZero<usize> { unsafe { NonZero::new_unchecked(self.pointer.addr()) } }
    #[inline] pub fn expose_provenance(self) -> NonZero<usize> { self.addr() }
    #[inline]
    #[must_use] pub fn with_addr(self, address: NonZero<usize>) -> Self {
        NonNull { pointer: self.pointer.with_addr(address.get()) }
    }
    #[inline]
    #[must_use] pub fn map_addr(self, f: impl FnOnce(NonZero<usize>) -> NonZero<usize>) -> Self {
        self.with_addr(f(self.addr()))
    }
    #[inline] #[must_use] pub const fn as_ptr(self) -> *mut T { self.pointer as *mut T }
    #[inline] #[must_use] pub const unsafe fn as_ref<'a>(&self) -> &'a T { unsafe { &*self.pointer } }
    #[inline] #[must_use]
    pub const unsafe fn as_mut<'a>(&mut self) -> &'a mut T { unsafe { &mut *(self.pointer as *mut T) } }
    #[inline] #[must_use] pub const fn cast<U>(self) -> NonNull<U> { NonNull { pointer: self.pointer as *const U } }
    #[inline]
    #[must_use] pub const unsafe fn byte_offset(self, count: isize) -> Self {
        NonNull { pointer: self.pointer.wrapping_byte_offset(count) }
    }
    #[inline]
    #[must_use] pub const unsafe fn byte_add(self, count: usize) -> Self {
        NonNull { pointer: self.pointer.wrapping_byte_add(count) }
    }
    #[inline]
    #[must_use] pub const unsafe fn byte_sub(self, count: usize) -> Self {
        NonNull { pointer: self.pointer.wrapping_byte_sub(count) }
    }
    #[inline]
    pub const unsafe fn byte_offset_from<U: ?Sized>(self, origin: NonNull<U>) -> isize {
        unsafe { self.pointer.byte_offset_from(origin.pointer) }
    }
    #[inline]
    pub const unsafe fn byte_offset_from_unsigned<U: ?Sized>(self, origin: NonNull<U>) -> usize {
        unsafe { self.pointer.byte_offset_from_unsigned(origin.pointer) }
    }
    #[inline] pub unsafe fn drop_in_place(self) { unsafe { intrinsics::drop_in_place(self.pointer as *mut T) } }
}

impl<T> NonNull<T> {
    #[inline] #[must_use]
    pub const fn dangling() -> Self { NonNull { pointer: intrinsics::align_of::<T>() as *const T } }
    #[inline]
    #[must_use] pub const fn without_provenance(address: NonZero<usize>) -> Self {
        NonNull { pointer: address.get() as *const T }
    }
    #[inline] pub fn with_exposed_provenance(address: NonZero<usize>) -> Self { Self::without_provenance(address) }
    #[inline]
    pub const unsafe fn offset(self, count: isize) -> Self {
        NonNull { pointer: unsafe { offset(self.pointer, count) } }
    }
    #[inline]
    pub const unsafe fn add(self, count: usize) -> Self {
        NonNull { pointer: unsafe { offset(self.pointer, count as isize) } }
    }
    #[inline]
    pub const unsafe fn sub(self, count: usize) -> Self {
        NonNull { pointer: unsafe { offset(self.pointer, -(count as isize)) } }
    }
    #[inline]
    pub const unsafe fn offset_from(self, origin: Self) -> isize {
        unsafe { self.pointer.offset_from(origin.pointer) }
    }
    #[inline]
    pub const unsafe fn offset_from_unsigned(self, origin: Self) -> usize {
        unsafe { self.pointer.offset_from_unsigned(origin.pointer) }
    }
    #[inline] pub const unsafe fn read(self) -> T { unsafe { intrinsics::read(self.pointer) } }
    #[inline] pub const unsafe fn read_unaligned(self) -> T { unsafe { intrinsics::read(self.pointer) } }
    #[inline] pub unsafe fn read_volatile(self) -> T { unsafe { intrinsics::volatile_read(self.pointer) } }
    #[inline]
    pub const unsafe fn copy_to(self, to: Self, count: usize) {
        unsafe { intrinsics::copy(self.pointer, to.as_ptr(), count) }
    }
    #[inline]
    pub const unsafe fn copy_to_nonoverlapping(self, to: Self, count: usize) {
        unsafe { intrinsics::copy_nonoverlapping(self.pointer, to.as_ptr(), count) }
    }
    #[inline] pub const unsafe fn copy_from(self, from: Self, count: usize) { unsafe { from.copy_to(self, count) } }
    #[inline]
    pub const unsafe fn copy_from_nonoverlapping(self, from: Self, count: usize) {
        unsafe { from.copy_to_nonoverlapping(self, count) }
    }
    #[inline] pub const unsafe fn write(self, value: T) { unsafe { intrinsics::write(self.pointer as *mut T, value) } }
    #[inline]
    pub const unsafe fn write_unaligned(self, value: T) {
        unsafe { intrinsics::write(self.pointer as *mut T, value) }
    }
    #[inline]
    pub unsafe fn write_volatile(self, value: T) {
        unsafe { intrinsics::volatile_write(self.as_ptr(), value) }
    }
    #[inline]
    pub const unsafe fn write_bytes(self, byte: u8, count: usize) {
        unsafe { intrinsics::write_bytes(self.as_ptr(), byte, count) }
    }
    #[inline] pub const unsafe fn replace(self, value: T) -> T { unsafe { super::replace(self.as_ptr(), value) } }
    #[inline] pub const unsafe fn swap(self, other: Self) { unsafe { super::swap(self.as_ptr(), other.as_ptr()) } }
    #[inline] pub fn align_offset(self, align: usize) -> usize { self.pointer.align_offset(align) }
    #[inline] pub fn is_aligned(self) -> bool { self.pointer.is_aligned() }
}

impl<T> NonNull<[T]> {
    #[inline]
    #[must_use] pub const fn slice_from_raw_parts(data: NonNull<T>, len: usize) -> Self {
        NonNull { pointer: intrinsics::ptr_from_parts::<[T]>(data.pointer as *const (), len) }
    }
    #[inline] #[must_use] pub const fn len(self) -> usize { intrinsics::ptr_metadata(self.pointer) }
    #[inline] #[must_use] pub const fn is_empty(self) -> bool { self.len() == 0 }
}

impl<T: ?Sized + Unsize<U>, U: ?Sized> CoerceUnsized<NonNull<U>> for NonNull<T> {}
impl<T: ?Sized> Copy for NonNull<T> {}
impl<T: ?Sized> Clone for NonNull<T> { #[inline] fn clone(&self) -> Self { *self } }
impl<T: ?Sized> PartialEq for NonNull<T> {
    #[inline] fn eq(&self, other: &Self) -> bool { self.pointer == other.pointer }
}
impl<T: ?Sized> Eq for NonNull<T> {}
impl<T: ?Sized> PartialOrd for NonNull<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> { Some(Ord::cmp(self, other)) }
}
impl<T: ?Sized> Ord for NonNull<T> {
    fn cmp(&self, other: &Self) -> Ordering { Ord::cmp(&self.pointer, &other.pointer) }
}
impl<T: ?Sized> Hash for NonNull<T> { fn hash<H: Hasher>(&self, state: &mut H) { Hash::hash(&self.pointer, state) } }
impl<T: ?Sized> fmt::Debug for NonNull<T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result { fmt::Pointer::fmt(&self.pointer, f) }
}
impl<T: ?Sized> fmt::Pointer for NonNull<T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result { fmt::Pointer::fmt(&self.pointer, f) }
}
impl<T: ?Sized> From<&T> for NonNull<T> { #[inline] fn from(reference: &T) -> Self { NonNull { pointer: reference } } }
impl<T: ?Sized> From<&mut T> for NonNull<T> {
    #[inline] fn from(reference: &mut T) -> Self { NonNull { pointer: reference as *mut T } }
}
