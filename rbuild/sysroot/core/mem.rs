//! Sizes, moves and uninitialised memory.

use crate::hash::{Hash, Hasher};
pub use crate::intrinsics::transmute;
use crate::marker::PhantomData;
use crate::ops::{Deref, DerefMut};
use crate::{fmt, intrinsics};

#[builtin_macro] macro_rules! offset_of { () => {} }
pub use offset_of;

#[inline] #[promotable] #[must_use] pub const fn size_of<T>() -> usize { intrinsics::size_of::<T>() }
#[inline] #[promotable] #[must_use] pub const fn align_of<T>() -> usize { intrinsics::align_of::<T>() }
#[inline] #[must_use]
pub const fn size_of_val<T: ?Sized>(value: &T) -> usize { unsafe { intrinsics::size_of_val::<T>(value) } }
#[inline] #[must_use]
pub const fn align_of_val<T: ?Sized>(value: &T) -> usize { unsafe { intrinsics::align_of_val::<T>(value) } }
#[inline] #[must_use] #[deprecated] pub fn min_align_of<T>() -> usize { intrinsics::align_of::<T>() }
#[inline] #[must_use] #[deprecated] pub fn min_align_of_val<T: ?Sized>(value: &T) -> usize { align_of_val(value) }
#[inline] #[must_use] pub const fn needs_drop<T: ?Sized>() -> bool { intrinsics::needs_drop::<T>() }
#[inline] pub fn drop<T>(_value: T) {}
#[inline] pub const fn forget<T>(value: T) { intrinsics::forget(value) }
#[inline] pub const unsafe fn zeroed<T>() -> T { unsafe { MaybeUninit::<T>::zeroed().assume_init() } }
#[inline] #[must_use] #[deprecated] pub unsafe fn uninitialized<T>() -> T { unsafe { intrinsics::uninit() } }
#[inline] pub fn take<T: Default>(destination: &mut T) -> T { replace(destination, T::default()) }

#[inline]
pub const fn swap<T>(a: &mut T, b: &mut T) {
    unsafe {
        let saved = intrinsics::read::<T>(a);
        intrinsics::write::<T>(a, intrinsics::read::<T>(b));
        intrinsics::write::<T>(b, saved);
    }
}

#[inline]
#[must_use]
pub const fn replace<T>(destination: &mut T, value: T) -> T {
    unsafe {
        let old = intrinsics::read::<T>(destination);
        intrinsics::write::<T>(destination, value);
        old
    }
}

#[inline]
#[track_caller]
pub const unsafe fn transmute_copy<Src, Dst>(source: &Src) -> Dst {
    if intrinsics::size_of::<Src>() < intrinsics::size_of::<Dst>() {
        crate::panicking::panic_str("cannot transmute_copy if Dst is larger than Src")
    }
    unsafe { intrinsics::read(source as *const Src as *const Dst) }
}

pub struct Discriminant<T>(i128, PhantomData<fn(T) -> T>);

#[inline]
pub const fn discriminant<T>(value: &T) -> Discriminant<T> {
    Discriminant(intrinsics::wide_discriminant_value(value), PhantomData)
}

impl<T> Copy for Discriminant<T> {}
impl<T> Clone for Discriminant<T> { #[inline] fn clone(&self) -> Self { *self } }
impl<T> PartialEq for Discriminant<T> { #[inline] fn eq(&self, other: &Self) -> bool { self.0 == other.0 } }
impl<T> Eq for Discriminant<T> {}
impl<T> Hash for Discriminant<T> { fn hash<H: Hasher>(&self, state: &mut H) { state.write_isize(self.0 as _) } }
impl<T> fmt::Debug for Discriminant<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result { f.__debug_tuple("Discriminant", &[&self.0]) }
}

#[derive(Copy, Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct ManuallyDrop<T: ?Sized> { value: T }

impl<T> ManuallyDrop<T> {
    #[inline] #[must_use] pub const fn new(value: T) -> Self { ManuallyDrop { value } }
    #[inline] pub const fn into_inner(slot: Self) -> T { slot.value }
    #[inline] #[must_use]
    pub unsafe fn take(slot: &mut Self) -> T { unsafe { intrinsics::read(&raw const slot.value) } }
}

impl<T: ?Sized> ManuallyDrop<T> {
    #[inline] pub unsafe fn drop(slot: &mut Self) { unsafe { intrinsics::drop_in_place(&raw mut slot.value) } }
}

impl<T: ?Sized> Deref for ManuallyDrop<T> {
    type Target = T;
    #[inline] fn deref(&self) -> &T { &self.value }
}
impl<T: ?Sized> DerefMut for ManuallyDrop<T> { #[inline] fn deref_mut(&mut self) -> &mut T { &mut self.value } }

#[repr(transparent)]
pub union MaybeUninit<T> { uninit: (), value: ManuallyDrop<T> }

impl<T> MaybeUninit<T> {
    #[inline] pub const fn new(value: T) -> Self { MaybeUninit { value: ManuallyDrop { value } } }
    #[inline] pub const fn uninit() -> Self { MaybeUninit { uninit: () } }
    #[inline]
    pub const fn zeroed() -> Self {
        let mut slot = MaybeUninit::<T> { uninit: () };
        unsafe { intrinsics::write_bytes(&raw mut slot, 0, 1) };
        slot
    }
    #[inline]
    pub const fn write(&mut self, value: T) -> &mut T {
        let destination = self as *mut Self as *mut T;
        unsafe { intrinsics::write(destination, value); &mut *destination }
    }
    #[inline] pub const fn as_ptr(&self) -> *const T { self as *const Self as *const T }
    #[inline] pub const fn as_mut_ptr(&mut self) -> *mut T { self as *mut Self as *mut T }
    #[inline] pub const unsafe fn assume_init(self) -> T { unsafe { intrinsics::transmute_unchecked(self) } }
    #[inline]
    pub const unsafe fn assume_init_read(&self) -> T {
        unsafe { intrinsics::read(self as *const Self as *const T) }
    }
    #[inline]
    pub unsafe fn assume_init_drop(&mut self) {
        unsafe { intrinsics::drop_in_place(self as *mut Self as *mut T) }
    }
    #[inline] pub const unsafe fn assume_init_ref(&self) -> &T { unsafe { &*(self as *const Self as *const T) } }
    #[inline]
    pub const unsafe fn assume_init_mut(&mut self) -> &mut T {
        unsafe { &mut *(self as *mut Self as *mut T) }
    }
}

impl<T> [MaybeUninit<T>] {
    pub const fn write_copy_of_slice(&mut self, source: &[T]) -> &mut [T] where T: Copy {
        self.copy_from_slice(unsafe { &*(source as *const [T] as *const Self) });
        unsafe { self.assume_init_mut() }
    }
    pub fn write_clone_of_slice(&mut self, source: &[T]) -> &mut [T] where T: Clone {
        assert_eq!(self.len(), source.len(), "destination and source slices have different lengths");
        unsafe {
            crate::array::fill_from_fn(self.as_mut_ptr() as *mut T, source.len(), |i| source[i].clone());
            self.assume_init_mut()
        }
    }
    pub unsafe fn assume_init_drop(&mut self) { unsafe { intrinsics::drop_in_place(self as *mut Self as *mut [T]) } }
    #[inline] pub const unsafe fn assume_init_ref(&self) -> &[T] { unsafe { &*(self as *const Self as *const [T]) } }
    #[inline]
    pub const unsafe fn assume_init_mut(&mut self) -> &mut [T] {
        unsafe { &mut *(self as *mut Self as *mut [T]) }
    }
}

impl<T: Copy> Copy for MaybeUninit<T> {}
impl<T: Copy> Clone for MaybeUninit<T> { #[inline] fn clone(&self) -> Self { *self } }
impl<T> fmt::Debug for MaybeUninit<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "MaybeUninit<{}>", intrinsics::type_name::<T>())
    }
}

impl<T, const N: usize> From<[MaybeUninit<T>; N]> for MaybeUninit<[T; N]> {
    fn from(array: [MaybeUninit<T>; N]) -> Self { unsafe { intrinsics::transmute_unchecked(array) } }
}
impl<T, const N: usize> From<MaybeUninit<[T; N]>> for [MaybeUninit<T>; N] {
    fn from(array: MaybeUninit<[T; N]>) -> Self { unsafe { intrinsics::transmute_unchecked(array) } }
}
impl<T, const N: usize> AsRef<[MaybeUninit<T>; N]> for MaybeUninit<[T; N]> {
    fn as_ref(&self) -> &[MaybeUninit<T>; N] { unsafe { &*(self as *const Self as *const [MaybeUninit<T>; N]) } }
}
impl<T, const N: usize> AsRef<[MaybeUninit<T>]> for MaybeUninit<[T; N]> {
    fn as_ref(&self) -> &[MaybeUninit<T>] { unsafe { &*(self as *const Self as *const [MaybeUninit<T>; N]) } }
}
impl<T, const N: usize> AsMut<[MaybeUninit<T>; N]> for MaybeUninit<[T; N]> {
    fn as_mut(&mut self) -> &mut [MaybeUninit<T>; N] {
        unsafe { &mut *(self as *mut Self as *mut [MaybeUninit<T>; N]) }
    }
}
impl<T, const N: usize> AsMut<[MaybeUninit<T>]> for MaybeUninit<[T; N]> {
    fn as_mut(&mut self) -> &mut [MaybeUninit<T>] { unsafe { &mut *(self as *mut Self as *mut [MaybeUninit<T>; N]) } }
}
