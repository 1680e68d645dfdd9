//! Moving and overwriting a slice's elements.

use super::part;
use crate::intrinsics::{self, offset, ptr_metadata};
use crate::ops::RangeBounds;
use crate::panicking::panic_str;
use crate::ptr;

#[track_caller]
const fn panic_length_mismatch(to: usize, from: usize) -> ! {
    if intrinsics::in_const_eval() {
        panic_str("copy_from_slice: source slice length does not match destination slice length")
    }
    panic!("copy_from_slice: source slice length ({from}) does not match destination slice length ({to})")
}

impl<T> [T] {
    #[inline]
    #[track_caller]
    pub const fn swap(&mut self, a: usize, b: usize) {
        unsafe { ptr::swap_values(&raw mut self[a], &raw mut self[b]) }
    }

    pub const fn reverse(&mut self) {
        let (first, mut low, mut high) = (self.as_mut_ptr(), 0, self.len() as isize - 1);
        while low < high {
            unsafe { ptr::swap_values(offset(first, low), offset(first, high)) };
            low += 1;
            high -= 1;
        }
    }

    #[track_caller]
    pub const fn rotate_left(&mut self, mid: usize) {
        let len = self.len();
        if mid > len { panic_str("assertion failed: mid <= self.len()") }
        unsafe {
            (*part(self, 0, mid)).reverse();
            (*part(self, mid, len)).reverse();
        }
        self.reverse()
    }
    #[track_caller]
    pub const fn rotate_right(&mut self, k: usize) {
        if k > self.len() { panic_str("assertion failed: k <= self.len()") }
        self.rotate_left(self.len() - k)
    }

    pub fn fill(&mut self, value: T) where T: Clone {
        if intrinsics::clone_is_copy::<T>() && intrinsics::size_of::<T>() == 1 {
            return unsafe { intrinsics::write_bytes(self.as_mut_ptr(), *(&raw const value as *const u8), self.len()) };
        }
        let Some((last, rest)) = self.split_last_mut() else { return };
        for element in rest { element.clone_from(&value) }
        *last = value;
    }
    pub fn fill_with<F: FnMut() -> T>(&mut self, mut f: F) { for element in self { *element = f() } }

    #[track_caller]
    pub fn clone_from_slice(&mut self, source: &[T]) where T: Clone {
        if self.len() != source.len() { panic_str("destination and source slices have different lengths") }
        let mut i = 0;
        while i < source.len() {
            self[i].clone_from(&source[i]);
            i += 1;
        }
    }
    #[inline]
    #[track_caller]
    pub const fn copy_from_slice(&mut self, source: &[T]) where T: Copy {
        let len = ptr_metadata::<[T]>(self);
        if len != ptr_metadata(source) { panic_length_mismatch(len, ptr_metadata(source)) }
        unsafe { intrinsics::copy_nonoverlapping(source as *const [T] as *const T, self as *mut [T] as *mut T, len) }
    }
    #[track_caller]
    pub fn copy_within<R: RangeBounds<usize>>(&mut self, source: R, destination: usize) where T: Copy {
        let source = super::__range(source, self.len());
        let (first, count) = (self.as_mut_ptr(), source.end - source.start);
        if destination > self.len() - count { panic_str("dest is out of bounds") }
        unsafe { intrinsics::copy::<T>(first.add(source.start), first.add(destination), count) }
    }
    #[track_caller]
    pub fn swap_with_slice(&mut self, other: &mut [T]) {
        if self.len() != other.len() { panic_str("destination and source slices have different lengths") }
        unsafe { ptr::swap_nonoverlapping(self.as_mut_ptr(), other.as_mut_ptr(), other.len()) }
    }
}
