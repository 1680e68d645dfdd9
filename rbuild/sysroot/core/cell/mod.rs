//! Mutation through shared references.

mod once;
mod ref_cell;

use crate::cmp::Ordering;
use crate::fmt::{self, Formatter};
use crate::intrinsics;
use crate::marker::Unsize;
use crate::ops::CoerceUnsized;
pub use once::{LazyCell, OnceCell};
pub use ref_cell::{BorrowError, BorrowMutError, Ref, RefCell, RefMut};

#[repr(transparent)]
pub struct UnsafeCell<T: ?Sized> { value: T }

impl<T> UnsafeCell<T> {
    #[inline] pub const fn new(value: T) -> Self { UnsafeCell { value } }
    #[inline] pub const fn into_inner(self) -> T { self.value }
}

impl<T: ?Sized> UnsafeCell<T> {
    #[inline] pub const fn from_mut(value: &mut T) -> &mut Self { unsafe { &mut *(value as *mut T as *mut Self) } }
    #[inline] pub const fn get(&self) -> *mut T { &raw const self.value as *mut T }
    #[inline] pub const fn get_mut(&mut self) -> &mut T { &mut self.value }
    #[inline] pub const fn raw_get(this: *const Self) -> *mut T { this as *const T as *mut T }
}

impl<T: Default> Default for UnsafeCell<T> { fn default() -> Self { UnsafeCell::new(T::default()) } }
impl<T> From<T> for UnsafeCell<T> { fn from(value: T) -> Self { UnsafeCell { value } } }
impl<T: ?Sized> fmt::Debug for UnsafeCell<T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result { f.debug_struct("UnsafeCell").finish_non_exhaustive() }
}

#[repr(transparent)]
pub struct Cell<T: ?Sized> { value: UnsafeCell<T> }

impl<T> Cell<T> {
    #[inline] pub const fn new(value: T) -> Self { Cell { value: UnsafeCell { value } } }
    #[inline] pub fn set(&self, value: T) { self.replace(value); }
    pub fn swap(&self, other: &Self) {
        let distance = (self.as_ptr() as usize).abs_diff(other.as_ptr() as usize);
        if distance == 0 { return; }
        if distance < size_of::<T>() {
            crate::panicking::panic_str("`Cell::swap` on overlapping non-identical `Cell`s")
        }
        unsafe { crate::ptr::swap(self.as_ptr(), other.as_ptr()) }
    }
    #[inline]
    pub const fn replace(&self, value: T) -> T {
        let destination = self as *const Self as *mut T;
        unsafe {
            let old = intrinsics::read::<T>(destination);
            intrinsics::write(destination, value);
            old
        }
    }
    #[inline] pub const fn into_inner(self) -> T { self.value.value }
}

impl<T: Copy> Cell<T> {
    #[inline] pub const fn get(&self) -> T { unsafe { *(self as *const Self as *const T) } }
    #[inline] pub fn update(&self, f: impl FnOnce(T) -> T) { self.set(f(self.get())) }
}

impl<T: ?Sized> Cell<T> {
    #[inline] pub const fn as_ptr(&self) -> *mut T { self.value.get() }
    #[inline] pub const fn get_mut(&mut self) -> &mut T { &mut self.value.value }
    #[inline] pub const fn from_mut(value: &mut T) -> &Self { unsafe { &*(value as *mut T as *const Self) } }
}

impl<T: Default> Cell<T> { #[inline] pub fn take(&self) -> T { self.replace(T::default()) } }

impl<T> Cell<[T]> {
    pub const fn as_slice_of_cells(&self) -> &[Cell<T>] { unsafe { &*(self as *const Self as *const [Cell<T>]) } }
}

impl<T, const N: usize> Cell<[T; N]> {
    pub const fn as_array_of_cells(&self) -> &[Cell<T>; N] { unsafe { &*(self as *const Self as *const [Cell<T>; N]) } }
}

impl<T, const N: usize> AsRef<[Cell<T>; N]> for Cell<[T; N]> {
    fn as_ref(&self) -> &[Cell<T>; N] { self.as_array_of_cells() }
}
impl<T, const N: usize> AsRef<[Cell<T>]> for Cell<[T; N]> {
    fn as_ref(&self) -> &[Cell<T>] { self.as_array_of_cells() }
}
impl<T> AsRef<[Cell<T>]> for Cell<[T]> { fn as_ref(&self) -> &[Cell<T>] { self.as_slice_of_cells() } }
impl<T: Copy> Clone for Cell<T> { #[inline] fn clone(&self) -> Self { Cell::new(self.get()) } }
impl<T: Default> Default for Cell<T> { #[inline] fn default() -> Self { Cell::new(T::default()) } }
impl<T> From<T> for Cell<T> { fn from(value: T) -> Self { Cell::new(value) } }
impl<T: Copy + PartialEq> PartialEq for Cell<T> { fn eq(&self, other: &Self) -> bool { self.get() == other.get() } }
impl<T: Copy + Eq> Eq for Cell<T> {}
impl<T: Copy + PartialOrd> PartialOrd for Cell<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> { self.get().partial_cmp(&other.get()) }
}
impl<T: Copy + Ord> Ord for Cell<T> { fn cmp(&self, other: &Self) -> Ordering { self.get().cmp(&other.get()) } }
impl<T: Copy + fmt::Debug> fmt::Debug for Cell<T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result { f.__debug_struct("Cell", "value", &[&self.get()]) }
}

impl<T: CoerceUnsized<U>, U> CoerceUnsized<UnsafeCell<U>> for UnsafeCell<T> {}
impl<T: CoerceUnsized<U>, U> CoerceUnsized<Cell<U>> for Cell<T> {}
impl<T: CoerceUnsized<U>, U> CoerceUnsized<RefCell<U>> for RefCell<T> {}
impl<'b, T: ?Sized + Unsize<U>, U: ?Sized> CoerceUnsized<Ref<'b, U>> for Ref<'b, T> {}
impl<'b, T: ?Sized + Unsize<U>, U: ?Sized> CoerceUnsized<RefMut<'b, U>> for RefMut<'b, T> {}
