//! The methods and trait impls of `*const T` and `*mut T`.

use crate::cmp::Ordering;
use crate::fmt::{self, Formatter};
use crate::hash::{Hash, Hasher};
use crate::intrinsics::{self, align_of_val, byte_distance, offset, ptr_from_parts, ptr_metadata, size_of};
use crate::panicking::panic_str;

/// The number of `stride`-byte steps from `address` to a multiple of `align`, or `usize::MAX` if there is none.
fn align_offset(address: usize, stride: usize, align: usize) -> usize {
    if !align.is_power_of_two() { panic_str("align_offset: align is not a power-of-two") }
    let missing = address.wrapping_neg() & (align - 1);
    if missing == 0 || stride == 1 { return missing; }
    let shared = stride.trailing_zeros();
    if missing.trailing_zeros() < shared { return usize::MAX; }
    // Newton's iteration doubles the correct low bits of the odd factor's inverse.
    let odd = stride >> shared;
    let mut inverse = odd;
    while odd.wrapping_mul(inverse) != 1 {
        inverse = inverse.wrapping_mul(2usize.wrapping_sub(odd.wrapping_mul(inverse)));
    }
    (missing >> shared).wrapping_mul(inverse) & ((align >> shared) - 1)
}

const fn is_null(address: *const u8) -> bool {
    unsafe { intrinsics::transmute::<*const u8, Option<&u8>>(address) }.is_none()
}

macro_rules! pointer {
    ($kind:tt) => {
        impl<T: ?Sized> *$kind T {
            #[inline]
            pub const fn is_null(self) -> bool {
                if intrinsics::in_const_eval() { is_null(self as *const u8) } else { self as *const u8 as usize == 0 }
            }
            #[inline] pub const fn cast<U>(self) -> *$kind U { self as *$kind U }
            #[inline] #[must_use] pub fn addr(self) -> usize { self as *const () as usize }
            #[inline] pub fn expose_provenance(self) -> usize { self as *const () as usize }
            #[inline]
            #[must_use] pub fn with_addr(self, address: usize) -> Self {
                ptr_from_parts::<T>(address as *const (), ptr_metadata::<T>(self))
            }
            #[inline] #[must_use]
            pub fn map_addr(self, f: impl FnOnce(usize) -> usize) -> Self { self.with_addr(f(self.addr())) }
            #[inline]
            pub const unsafe fn as_ref<'a>(self) -> Option<&'a T> {
                unsafe { intrinsics::transmute_unchecked(self) }
            }
            #[inline] #[must_use] pub const unsafe fn as_ref_unchecked<'a>(self) -> &'a T { unsafe { &*self } }
            #[inline] #[must_use]
            pub const unsafe fn byte_offset(self, count: isize) -> Self { self.wrapping_byte_offset(count) }
            #[inline]
            #[must_use] pub const unsafe fn byte_add(self, count: usize) -> Self {
                self.wrapping_byte_offset(count as isize)
            }
            #[inline]
            #[must_use] pub const unsafe fn byte_sub(self, count: usize) -> Self {
                self.wrapping_byte_offset(-(count as isize))
            }
            #[inline]
            #[must_use] pub const fn wrapping_byte_offset(self, count: isize) -> Self {
                ptr_from_parts::<T>(unsafe { offset(self as *const u8, count) } as *const (), ptr_metadata::<T>(self))
            }
            #[inline]
            #[must_use] pub const fn wrapping_byte_add(self, count: usize) -> Self {
                self.wrapping_byte_offset(count as isize)
            }
            #[inline]
            #[must_use] pub const fn wrapping_byte_sub(self, count: usize) -> Self {
                self.wrapping_byte_offset(-(count as isize))
            }
            #[inline]
            pub const unsafe fn byte_offset_from<U: ?Sized>(self, origin: *const U) -> isize {
                unsafe { byte_distance(self as *const u8, origin as *const u8) }
            }
            #[inline]
            pub const unsafe fn byte_offset_from_unsigned<U: ?Sized>(self, origin: *$kind U) -> usize {
                unsafe { byte_distance(self as *const u8, origin as *const u8) as usize }
            }
        }

        impl<T> *$kind T {
            #[inline] pub const unsafe fn offset(self, count: isize) -> Self { unsafe { offset(self, count) } }
            #[inline] pub const unsafe fn add(self, count: usize) -> Self { unsafe { offset(self, count as isize) } }
            #[inline] pub const unsafe fn sub(self, count: usize) -> Self { unsafe { offset(self, -(count as isize)) } }
            #[inline] pub const fn wrapping_offset(self, count: isize) -> Self { unsafe { offset(self, count) } }
            #[inline] pub const fn wrapping_add(self, count: usize) -> Self { unsafe { offset(self, count as isize) } }
            #[inline]
            pub const fn wrapping_sub(self, count: usize) -> Self {
                unsafe { offset(self, -(count as isize)) }
            }
            #[inline]
            pub const unsafe fn offset_from(self, origin: *const T) -> isize {
                unsafe { byte_distance(self as *const u8, origin as *const u8) / size_of::<T>() as isize }
            }
            #[inline]
            pub const unsafe fn offset_from_unsigned(self, origin: *const T) -> usize {
                unsafe { byte_distance(self as *const u8, origin as *const u8) as usize / size_of::<T>() }
            }
            #[inline] pub const unsafe fn read(self) -> T { unsafe { intrinsics::read::<T>(self) } }
            #[inline] pub const unsafe fn read_unaligned(self) -> T { unsafe { intrinsics::read::<T>(self) } }
            #[inline] pub unsafe fn read_volatile(self) -> T { unsafe { intrinsics::volatile_read::<T>(self) } }
            #[inline]
            pub const unsafe fn copy_to(self, to: *mut T, count: usize) {
                unsafe { intrinsics::copy::<T>(self, to, count) }
            }
            #[inline]
            pub const unsafe fn copy_to_nonoverlapping(self, to: *mut T, count: usize) {
                unsafe { intrinsics::copy_nonoverlapping::<T>(self, to, count) }
            }
            #[inline]
            pub fn align_offset(self, align: usize) -> usize {
                align_offset(self as usize, size_of::<T>(), align)
            }
            #[inline] pub fn is_aligned(self) -> bool { self as usize & (unsafe { align_of_val::<T>(self) } - 1) == 0 }
        }

        impl<T> *$kind [T] {
            #[inline] pub const fn len(self) -> usize { ptr_metadata::<[T]>(self) }
            #[inline] pub const fn is_empty(self) -> bool { ptr_metadata::<[T]>(self) == 0 }
        }

        impl<T: ?Sized> PartialEq for *$kind T { #[inline] fn eq(&self, other: &Self) -> bool { *self == *other } }
        impl<T: ?Sized> Eq for *$kind T {}
        impl<T: ?Sized> PartialOrd for *$kind T {
            #[inline] fn partial_cmp(&self, other: &Self) -> Option<Ordering> { Some(Ord::cmp(self, other)) }
        }
        impl<T: ?Sized> Ord for *$kind T {
            #[inline]
            fn cmp(&self, other: &Self) -> Ordering {
                let by_metadata = Ord::cmp(&ptr_metadata::<T>(*self), &ptr_metadata::<T>(*other));
                Ord::cmp(&self.addr(), &other.addr()).then(by_metadata)
            }
        }
        impl<T: ?Sized> Hash for *$kind T {
            fn hash<H: Hasher>(&self, state: &mut H) {
                state.write_usize(self.addr());
                if size_of::<Self>() > size_of::<usize>() { state.write_usize(ptr_metadata::<T>(*self)) }
            }
        }
        impl<T> Default for *$kind T { #[inline] fn default() -> Self { 0usize as Self } }
        impl<T: ?Sized> fmt::Pointer for *$kind T {
            fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
                if size_of::<Self>() == size_of::<usize>() { return f.address(self.addr()); }
                f.__debug_struct("Pointer", "addr metadata", &[&(*self as *const ()), &ptr_metadata::<T>(*self)])
            }
        }
        impl<T: ?Sized> fmt::Debug for *$kind T {
            fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result { fmt::Pointer::fmt(self, f) }
        }
    };
}
pointer!(const);
pointer!(mut);

impl<T: ?Sized> *const T { #[inline] pub const fn cast_mut(self) -> *mut T { self as *mut T } }

impl<T: ?Sized> *mut T {
    #[inline] pub const fn cast_const(self) -> *const T { self }
    #[inline]
    pub const unsafe fn as_mut<'a>(self) -> Option<&'a mut T> {
        unsafe { intrinsics::transmute_unchecked(self) }
    }
    #[inline] #[must_use] pub const unsafe fn as_mut_unchecked<'a>(self) -> &'a mut T { unsafe { &mut *self } }
    #[inline] pub unsafe fn drop_in_place(self) { unsafe { intrinsics::drop_in_place(self) } }
}

impl<T> *mut T {
    #[inline]
    pub const unsafe fn copy_from(self, from: *const T, count: usize) {
        unsafe { intrinsics::copy(from, self, count) }
    }
    #[inline]
    pub const unsafe fn copy_from_nonoverlapping(self, from: *const T, count: usize) {
        unsafe { intrinsics::copy_nonoverlapping(from, self, count) }
    }
    #[inline] pub const unsafe fn write(self, value: T) { unsafe { intrinsics::write(self, value) } }
    #[inline] pub const unsafe fn write_unaligned(self, value: T) { unsafe { intrinsics::write(self, value) } }
    #[inline] pub unsafe fn write_volatile(self, value: T) { unsafe { intrinsics::volatile_write(self, value) } }
    #[inline]
    pub const unsafe fn write_bytes(self, byte: u8, count: usize) {
        unsafe { intrinsics::write_bytes(self, byte, count) }
    }
    #[inline] pub const unsafe fn replace(self, value: T) -> T { unsafe { super::replace(self, value) } }
    #[inline] pub const unsafe fn swap(self, other: *mut T) { unsafe { super::swap(self, other) } }
}

impl<T> *const [T] {
    #[must_use] pub const fn as_array<const N: usize>(self) -> Option<*const [T; N]> {
        if self.len() == N { Some(self as *const [T; N]) } else { None }
    }
}

impl<T> *mut [T] {
    #[must_use] pub const fn as_mut_array<const N: usize>(self) -> Option<*mut [T; N]> {
        if self.len() == N { Some(self as *mut [T; N]) } else { None }
    }
}
