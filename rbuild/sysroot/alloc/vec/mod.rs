//! `Vec`: a growable array.
mod drain;
mod into_iter;
mod traits;

pub use drain::{Drain, ExtractIf, Splice};
pub use into_iter::IntoIter;

use crate::boxed::Box;
use crate::collections::TryReserveError;
use crate::raw::{Block, RawVec, Unique, allocate, allocate_zeroed, array_bytes, free};
use core::intrinsics::{
    align_of, clone_is_copy, copy, drop_in_place, forget, needs_drop, offset, read, size_of, transmute_unchecked, write,
    write_bytes,
};
use core::marker::PhantomData;
use core::mem::MaybeUninit;
use core::ops::RangeBounds;

/// Has the layout of `RawVec`, which implements growth.
#[repr(C)]
#[valid_range(0xffff_ffff_ffff_ffff, 0x7fff_ffff_ffff_ffff)]
pub struct Vec<T> { pub(crate) cap: usize, pub(crate) ptr: Unique<T>, pub(crate) len: usize, marker: PhantomData<T> }

macro_rules! stored_capacity {
    ($capacity:expr) => { if size_of::<T>() == 0 { !0 } else { $capacity } };
}

macro_rules! raw {
    ($vec:ident) => { (*($vec as *mut Vec<T> as *mut RawVec)) };
}

#[doc(hidden)]
#[unstable]
pub fn from_array<T, const N: usize>(items: [T; N]) -> Vec<T> {
    let block = allocate(size_of::<[T; N]>(), align_of::<T>());
    unsafe { write(block as *mut [T; N], items) };
    Vec { ptr: Unique(block as *const T), cap: stored_capacity!(N), len: N, marker: PhantomData }
}

#[doc(hidden)]
pub fn from_elem<T: Clone>(element: T, count: usize) -> Vec<T> {
    if clone_is_copy::<T>() {
        let (pattern, data_mask) = (&raw const element as *const u8, core::intrinsics::data_byte_mask::<T>());
        let block = unsafe { allocate_repeated(pattern, data_mask, count, size_of::<T>(), align_of::<T>()) };
        Vec { ptr: Unique(block as *const T), cap: stored_capacity!(count), len: count, marker: PhantomData }
    } else {
        let mut items = Vec::with_capacity(count);
        items.extend_with(count, element);
        items
    }
}

/// A new block holding `count` copies of the `size` bytes at `pattern`.
/// A clear bit N of `data_mask` marks byte N as padding, which need not be zero for a zeroed allocation to serve.
pub(crate) unsafe fn allocate_repeated(
    pattern: *const u8, data_mask: u64, count: usize, size: usize, align: usize
) -> *mut u8 {
    let bytes = array_bytes(count, size);
    unsafe {
        let mut zeros = 0;
        while zeros < size && (zeros < 64 && data_mask >> zeros & 1 == 0 || *offset(pattern, zeros as isize) == 0) {
            zeros += 1;
        }
        if zeros == size || count == 0 { return allocate_zeroed(bytes, align); }
        let block = allocate(bytes, align);
        fill(block, pattern, count, size);
        block
    }
}

/// Writes `count` copies, at least one, by repeatedly doubling the initialized prefix.
unsafe fn fill(to: *mut u8, pattern: *const u8, count: usize, size: usize) {
    unsafe {
        if size == 1 { return write_bytes(to, *pattern, count); }
        copy(pattern, to, size);
        let (mut filled, bytes) = (size, count * size);
        while filled < bytes {
            let step = if filled < bytes - filled { filled } else { bytes - filled };
            copy(to as *const u8, offset(to, filled as isize), step);
            filled += step;
        }
    }
}

#[cold]
#[track_caller]
fn panic_invalid_index(operation: &str, index: usize, relation: &str, len: usize) -> ! {
    panic!("{operation} index (is {index}) should be {relation} len (is {len})")
}

/// Removes elements in one pass. On drop, also in a panic, closes the gap from `write_index` to `read_index`.
pub(crate) struct RemovalGuard { vec: *mut RawVec, size: usize, write_index: usize, read_index: usize, len: usize }

impl RemovalGuard {
    /// Truncates the length to `start`, so that leaking the guard leaks elements instead of exposing moved ones.
    unsafe fn new(vec: *mut RawVec, size: usize, start: usize) -> RemovalGuard {
        unsafe {
            let len = (*vec).len;
            (*vec).len = start;
            RemovalGuard { vec, size, write_index: start, read_index: start, len }
        }
    }
    #[inline]
    fn at(&self, index: usize) -> *mut u8 { unsafe { offset((*self.vec).ptr, (index * self.size) as isize) } }
    fn keep(&mut self) {
        if self.write_index != self.read_index {
            unsafe { copy(self.at(self.read_index) as *const u8, self.at(self.write_index), self.size) }
        }
        self.write_index += 1;
        self.read_index += 1;
    }
}

impl Drop for RemovalGuard {
    fn drop(&mut self) {
        let rest = self.len - self.read_index;
        unsafe {
            if self.write_index != self.read_index {
                copy(self.at(self.read_index) as *const u8, self.at(self.write_index), rest * self.size);
            }
            (*self.vec).len = self.write_index + rest;
        }
    }
}

impl<T> Vec<T> {
    #[inline]
    #[must_use]
    pub const fn new() -> Vec<T> {
        Vec { ptr: Unique(align_of::<T>() as *const T), cap: 0, len: 0, marker: PhantomData }
    }
    #[inline]
    #[must_use]
    pub fn with_capacity(capacity: usize) -> Vec<T> {
        let block = allocate(array_bytes(capacity, size_of::<T>()), align_of::<T>());
        Vec { ptr: Unique(block as *const T), cap: stored_capacity!(capacity), len: 0, marker: PhantomData }
    }
    #[inline]
    pub unsafe fn from_raw_parts(ptr: *mut T, length: usize, capacity: usize) -> Vec<T> {
        Vec { ptr: Unique(ptr as *const T), cap: stored_capacity!(capacity), len: length, marker: PhantomData }
    }
    #[must_use]
    pub fn into_raw_parts(self) -> (*mut T, usize, usize) {
        let parts = (self.ptr.0 as *mut T, self.len, self.capacity());
        forget(self);
        parts
    }

    #[inline]
    pub const fn capacity(&self) -> usize { if size_of::<T>() == 0 { !0 } else { self.cap } }
    #[inline]
    pub const fn len(&self) -> usize { self.len }
    #[inline]
    pub const fn is_empty(&self) -> bool { self.len == 0 }
    #[inline]
    pub const fn as_slice(&self) -> &[T] { unsafe { &*raw_slice!(T, self.ptr.0, self.len) } }
    #[inline]
    pub const fn as_mut_slice(&mut self) -> &mut [T] { unsafe { &mut *raw_slice!(T, self.ptr.0, self.len) } }
    #[inline]
    pub const fn as_ptr(&self) -> *const T { self.ptr.0 }
    #[inline]
    pub const fn as_mut_ptr(&mut self) -> *mut T { self.ptr.0 as *mut T }
    #[inline]
    pub unsafe fn set_len(&mut self, new_len: usize) { self.len = new_len; }
    pub fn spare_capacity_mut(&mut self) -> &mut [MaybeUninit<T>] {
        unsafe { &mut *raw_slice!(MaybeUninit<T>, offset(self.ptr.0, self.len as isize), self.capacity() - self.len) }
    }

    #[inline]
    pub fn reserve(&mut self, additional: usize) {
        if additional > self.cap - self.len {
            unsafe { raw!(self).reserve(additional, size_of::<T>(), align_of::<T>(), false) }
        }
    }
    pub fn reserve_exact(&mut self, additional: usize) {
        unsafe { raw!(self).reserve(additional, size_of::<T>(), align_of::<T>(), true) }
    }
    pub fn try_reserve(&mut self, additional: usize) -> Result<(), TryReserveError> {
        unsafe { raw!(self).try_reserve(additional, size_of::<T>(), align_of::<T>(), false) }
    }
    pub fn try_reserve_exact(&mut self, additional: usize) -> Result<(), TryReserveError> {
        unsafe { raw!(self).try_reserve(additional, size_of::<T>(), align_of::<T>(), true) }
    }
    pub fn shrink_to_fit(&mut self) { unsafe { raw!(self).shrink(0, size_of::<T>(), align_of::<T>()) } }
    pub fn shrink_to(&mut self, min_capacity: usize) {
        unsafe { raw!(self).shrink(min_capacity, size_of::<T>(), align_of::<T>()) }
    }
    pub fn into_boxed_slice(self) -> Box<[T]> {
        unsafe {
            let mut raw: RawVec = transmute_unchecked(self);
            raw.shrink(0, size_of::<T>(), align_of::<T>());
            transmute_unchecked(raw_slice!(T, raw.ptr, raw.len))
        }
    }
    pub fn leak<'a>(self) -> &'a mut [T] {
        let (ptr, len, _) = self.into_raw_parts();
        unsafe { &mut *raw_slice!(T, ptr, len) }
    }

    pub fn push(&mut self, value: T) {
        let len = self.len;
        unsafe {
            if len == self.cap { raw!(self).reserve(1, size_of::<T>(), align_of::<T>(), false); }
            write(offset(self.ptr.0 as *mut T, len as isize), value);
        }
        self.len = len + 1;
    }
    #[must_use]
    pub fn push_mut(&mut self, value: T) -> &mut T {
        self.push(value);
        unsafe { &mut *offset(self.ptr.0 as *mut T, self.len as isize - 1) }
    }
    #[inline]
    pub fn pop(&mut self) -> Option<T> {
        if self.len == 0 { return None; }
        self.len -= 1;
        Some(unsafe { read(offset(self.ptr.0, self.len as isize)) })
    }
    pub fn pop_if(&mut self, predicate: impl FnOnce(&mut T) -> bool) -> Option<T> {
        if predicate(self.last_mut()?) { self.pop() } else { None }
    }
    #[track_caller]
    #[inline]
    pub fn insert(&mut self, index: usize, element: T) { self.insert_mut(index, element); }
    #[track_caller]
    #[must_use]
    pub fn insert_mut(&mut self, index: usize, element: T) -> &mut T {
        let len = self.len;
        if index > len { panic_invalid_index("insertion", index, "<=", len) }
        unsafe {
            if len == self.cap { raw!(self).reserve(1, size_of::<T>(), align_of::<T>(), false); }
            let element_pointer = offset(self.ptr.0 as *mut T, index as isize);
            copy(element_pointer as *const T, offset(element_pointer, 1), len - index);
            write(element_pointer, element);
            self.len = len + 1;
            &mut *element_pointer
        }
    }
    #[track_caller]
    pub fn remove(&mut self, index: usize) -> T {
        if index >= self.len { panic_invalid_index("removal", index, "<", self.len) }
        self.len -= 1;
        unsafe {
            let element_pointer = offset(self.ptr.0, index as isize);
            let removed = read(element_pointer);
            copy(offset(element_pointer, 1), element_pointer as *mut T, self.len - index);
            removed
        }
    }
    #[track_caller]
    pub fn swap_remove(&mut self, index: usize) -> T {
        if index >= self.len { panic_invalid_index("swap_remove", index, "<", self.len) }
        self.len -= 1;
        unsafe {
            let element_pointer = offset(self.ptr.0, index as isize);
            let removed = read(element_pointer);
            write(element_pointer as *mut T, read(offset(self.ptr.0, self.len as isize)));
            removed
        }
    }
    #[inline]
    pub fn truncate(&mut self, len: usize) {
        if len >= self.len { return; }
        let count = self.len - len;
        self.len = len;
        if needs_drop::<T>() { unsafe { drop_in_place(raw_slice!(T, offset(self.ptr.0, len as isize), count)) } }
    }
    #[inline]
    pub fn clear(&mut self) { self.truncate(0) }

    /// Moves `count` elements to the end; the caller must not drop the originals.
    #[inline]
    pub(crate) unsafe fn append_raw(&mut self, from: *const T, count: usize) {
        unsafe { raw!(self).append(from as *const u8, count, size_of::<T>(), align_of::<T>()) }
    }
    pub fn append(&mut self, other: &mut Vec<T>) {
        unsafe { self.append_raw(other.ptr.0, other.len) };
        other.len = 0;
    }
    #[track_caller]
    #[must_use]
    pub fn split_off(&mut self, at: usize) -> Vec<T> {
        if at > self.len { panic_invalid_index("`at` split", at, "<=", self.len) }
        let mut tail = Vec::with_capacity(self.len - at);
        unsafe { tail.append_raw(offset(self.ptr.0, at as isize), self.len - at) };
        self.len = at;
        tail
    }
    pub fn resize_with<F: FnMut() -> T>(&mut self, new_len: usize, mut make: F) {
        self.truncate(new_len);
        self.reserve(new_len - self.len);
        while self.len < new_len { self.push(make()); }
    }

    #[inline]
    fn begin_removal(&mut self, start: usize) -> RemovalGuard {
        unsafe { RemovalGuard::new(&raw mut raw!(self), size_of::<T>(), start) }
    }
    pub fn retain<F: FnMut(&T) -> bool>(&mut self, mut keep: F) { self.retain_mut(|item| keep(item)) }
    pub fn retain_mut<F: FnMut(&mut T) -> bool>(&mut self, mut keep: F) {
        let mut removal = self.begin_removal(0);
        while removal.read_index < removal.len {
            let item = unsafe { offset(self.ptr.0 as *mut T, removal.read_index as isize) };
            if keep(unsafe { &mut *item }) {
                removal.keep();
            } else {
                removal.read_index += 1;
                unsafe { drop_in_place(item) };
            }
        }
    }
    pub fn dedup_by<F: FnMut(&mut T, &mut T) -> bool>(&mut self, mut same: F) {
        if self.len < 2 { return; }
        let mut removal = self.begin_removal(1);
        while removal.read_index < removal.len {
            let (item, previous) = (
                removal.at(removal.read_index) as *mut T, removal.at(removal.write_index - 1) as *mut T
            );
            if unsafe { same(&mut *item, &mut *previous) } {
                removal.read_index += 1;
                unsafe { drop_in_place(item) };
            } else {
                removal.keep();
            }
        }
    }
    pub fn dedup_by_key<F: FnMut(&mut T) -> K, K: PartialEq>(&mut self, mut key: F) {
        self.dedup_by(|a, b| key(a) == key(b))
    }
}

impl<T: PartialEq> Vec<T> {
    pub fn dedup(&mut self) { self.dedup_by(|a, b| T::eq(a, b)) }
}

impl<T: Clone> Vec<T> {
    fn extend_with(&mut self, count: usize, value: T) {
        if count == 0 { return; }
        self.reserve(count);
        if clone_is_copy::<T>() {
            let end = unsafe { offset(self.ptr.0, self.len as isize) } as *mut u8;
            unsafe { fill(end, &raw const value as *const u8, count, size_of::<T>()) };
            self.len += count;
            return;
        }
        let last = self.len + count - 1;
        while self.len < last {
            unsafe { write(offset(self.ptr.0 as *mut T, self.len as isize), value.clone()) };
            self.len += 1;
        }
        unsafe { write(offset(self.ptr.0 as *mut T, last as isize), value) };
        self.len = last + 1;
    }
    pub fn resize(&mut self, new_len: usize, value: T) {
        if new_len > self.len { self.extend_with(new_len - self.len, value) } else { self.truncate(new_len) }
    }
    pub fn extend_from_slice(&mut self, items: &[T]) {
        let (mut from, count) = (items as *const [T] as *const T, items.len());
        unsafe {
            if clone_is_copy::<T>() {
                raw!(self).append(from as *const u8, count, size_of::<T>(), align_of::<T>());
            } else {
                raw!(self).reserve(count, size_of::<T>(), align_of::<T>(), false);
                let end = self.len + count;
                while self.len < end {
                    write(offset(self.ptr.0 as *mut T, self.len as isize), T::clone(&*from));
                    from = offset(from, 1);
                    self.len += 1;
                }
            }
        }
    }
    pub fn extend_from_within<R: RangeBounds<usize>>(&mut self, source: R) {
        let range = core::slice::__range(source, self.len);
        let count = range.end - range.start;
        self.reserve(count);
        self.extend_from_slice(unsafe { &*raw_slice!(T, offset(self.ptr.0, range.start as isize), count) });
    }
}

impl<T, const N: usize> Vec<[T; N]> {
    pub fn into_flattened(self) -> Vec<T> {
        let (ptr, len, cap) = self.into_raw_parts();
        let len = len.checked_mul(N).expect("vec len overflow");
        unsafe { Vec::from_raw_parts(ptr as *mut T, len, if size_of::<T>() == 0 { !0 } else { cap * N }) }
    }
}

unsafe impl<#[may_dangle] T> Drop for Vec<T> {
    fn drop(&mut self) {
        if needs_drop::<T>() {
            let _block = Block {
                start: self.ptr.0 as *mut u8,
                size: self.cap * size_of::<T>(),
                align: align_of::<T>(),
            };
            unsafe { drop_in_place(raw_slice!(T, self.ptr.0, self.len)) }
        } else {
            unsafe { free(self.ptr.0 as *mut u8, self.cap * size_of::<T>(), align_of::<T>()) }
        }
    }
}
