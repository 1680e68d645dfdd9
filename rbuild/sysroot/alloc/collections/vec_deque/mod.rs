//! `VecDeque`: a double-ended queue in a ring buffer.
mod iter;
mod ring;

pub use iter::{Drain, IntoIter, Iter, IterMut};

use crate::collections::TryReserveError;
use crate::raw::{Block, Unique};
use crate::vec::Vec;
use core::cmp::Ordering;
use core::fmt::Debug;
use core::intrinsics::{align_of, drop_in_place, forget, needs_drop, offset, read, size_of, write};
use core::marker::PhantomData;
use core::ops::{Index, IndexMut, RangeBounds};
use ring::{Ring, wrap};

/// Laid out like `Ring`.
#[repr(C)]
#[valid_range(0xffff_ffff_ffff_ffff, 0x7fff_ffff_ffff_ffff)]
pub struct VecDeque<T> { cap: usize, ptr: Unique<T>, len: usize, head: usize, marker: PhantomData<T> }

macro_rules! ring {
    ($deque:ident) => { (*($deque as *mut VecDeque<T> as *mut Ring)) };
}
macro_rules! slot {
    ($deque:ident, $index:expr) => { offset($deque.ptr.0 as *mut T, wrap($deque.head, $index, $deque.cap) as isize) };
}

/// Drops a slice when it goes out of scope, so that a panic in an earlier slice does not leak it.
struct SliceDropGuard<T>(*mut [T]);

impl<T> Drop for SliceDropGuard<T> {
    fn drop(&mut self) { unsafe { drop_in_place(self.0) } }
}

impl<T> VecDeque<T> {
    #[inline]
    pub const fn new() -> VecDeque<T> {
        VecDeque { ptr: Unique(align_of::<T>() as *const T), cap: 0, len: 0, head: 0, marker: PhantomData }
    }
    #[must_use] pub fn with_capacity(capacity: usize) -> VecDeque<T> {
        let mut deque = VecDeque::new();
        deque.reserve_exact(capacity);
        deque
    }
    #[inline]
    pub fn len(&self) -> usize { self.len }
    #[inline]
    pub fn is_empty(&self) -> bool { self.len == 0 }
    pub fn capacity(&self) -> usize { if size_of::<T>() == 0 { !0 } else { self.cap } }
    pub fn reserve(&mut self, additional: usize) {
        unsafe { ring!(self).reserve(additional, size_of::<T>(), align_of::<T>(), false) }
    }
    pub fn reserve_exact(&mut self, additional: usize) {
        unsafe { ring!(self).reserve(additional, size_of::<T>(), align_of::<T>(), true) }
    }
    pub fn try_reserve(&mut self, additional: usize) -> Result<(), TryReserveError> {
        unsafe { ring!(self).try_reserve(additional, size_of::<T>(), align_of::<T>(), false) }
    }
    pub fn try_reserve_exact(&mut self, additional: usize) -> Result<(), TryReserveError> {
        unsafe { ring!(self).try_reserve(additional, size_of::<T>(), align_of::<T>(), true) }
    }
    pub fn shrink_to_fit(&mut self) { self.shrink_to(0) }
    pub fn shrink_to(&mut self, min_capacity: usize) {
        if min_capacity.max(self.len) >= self.cap { return; }
        unsafe {
            ring!(self).move_head_to_start(size_of::<T>());
            ring!(self).buffer.shrink(min_capacity, size_of::<T>(), align_of::<T>());
        }
    }

    #[inline]
    pub fn get(&self, index: usize) -> Option<&T> {
        if index < self.len { Some(unsafe { &*slot!(self, index) }) } else { None }
    }
    #[inline]
    pub fn get_mut(&mut self, index: usize) -> Option<&mut T> {
        if index < self.len { Some(unsafe { &mut *slot!(self, index) }) } else { None }
    }
    pub fn front(&self) -> Option<&T> { self.get(0) }
    pub fn front_mut(&mut self) -> Option<&mut T> { self.get_mut(0) }
    pub fn back(&self) -> Option<&T> { self.get(self.len - 1) }
    pub fn back_mut(&mut self) -> Option<&mut T> { self.get_mut(self.len - 1) }
    #[track_caller]
    pub fn swap(&mut self, i: usize, j: usize) {
        assert!(i < self.len());
        assert!(j < self.len());
        unsafe { core::ptr::swap(slot!(self, i), slot!(self, j)) }
    }
    pub fn contains(&self, item: &T) -> bool where T: PartialEq { self.iter().any(|other| other == item) }

    /// The elements `start..end`, as the slices before and after the wraparound.
    fn runs(&self, start: usize, end: usize) -> (*mut [T], *mut [T]) {
        let first = wrap(self.head, start, self.cap);
        let front = if end - start < self.cap - first { end - start } else { self.cap - first };
        unsafe {
            (raw_slice!(T, offset(self.ptr.0, first as isize), front), raw_slice!(T, self.ptr.0, end - start - front))
        }
    }
    pub fn as_slices(&self) -> (&[T], &[T]) {
        let (front, back) = self.runs(0, self.len);
        unsafe { (&*front, &*back) }
    }
    pub fn as_mut_slices(&mut self) -> (&mut [T], &mut [T]) {
        let (front, back) = self.runs(0, self.len);
        unsafe { (&mut *front, &mut *back) }
    }
    pub fn make_contiguous(&mut self) -> &mut [T] {
        if self.len > self.cap - self.head { unsafe { ring!(self).move_head_to_start(size_of::<T>()) } }
        self.as_mut_slices().0
    }
    #[inline]
    pub fn iter(&self) -> Iter<'_, T> {
        Iter { ptr: Unique(self.ptr.0), cap: self.cap, head: self.head, start: 0, end: self.len, marker: PhantomData }
    }
    pub fn iter_mut(&mut self) -> IterMut<'_, T> { self.range_mut(..) }
    #[track_caller]
    pub fn range<R: RangeBounds<usize>>(&self, range: R) -> Iter<'_, T> {
        let range = core::slice::__range(range, self.len);
        Iter { start: range.start, end: range.end, ..self.iter() }
    }
    #[track_caller]
    pub fn range_mut<R: RangeBounds<usize>>(&mut self, range: R) -> IterMut<'_, T> {
        let Iter { ptr, cap, head, start, end, .. } = self.range(range);
        IterMut { ptr, cap, head, start, end, marker: PhantomData }
    }
    #[track_caller]
    pub fn drain<R: RangeBounds<usize>>(&mut self, range: R) -> Drain<'_, T> {
        let (range, len) = (core::slice::__range(range, self.len), self.len);
        self.len = range.start;
        Drain::new(self, range, len)
    }

    pub fn push_back(&mut self, value: T) {
        unsafe {
            if self.len == self.cap { ring!(self).reserve(1, size_of::<T>(), align_of::<T>(), false); }
            write(slot!(self, self.len), value);
        }
        self.len += 1;
    }
    pub fn push_front(&mut self, value: T) {
        unsafe {
            if self.len == self.cap { ring!(self).reserve(1, size_of::<T>(), align_of::<T>(), false); }
            self.head = if self.head == 0 { self.cap } else { self.head } - 1;
            write(offset(self.ptr.0 as *mut T, self.head as isize), value);
        }
        self.len += 1;
    }
    #[must_use] pub fn push_back_mut(&mut self, value: T) -> &mut T { self.insert_mut(self.len, value) }
    #[must_use] pub fn push_front_mut(&mut self, value: T) -> &mut T {
        self.push_front(value);
        &mut self[0]
    }
    pub fn pop_front(&mut self) -> Option<T> {
        if self.len == 0 { return None; }
        let head = self.head;
        self.head = if head + 1 == self.cap { 0 } else { head + 1 };
        self.len -= 1;
        Some(unsafe { read(offset(self.ptr.0, head as isize)) })
    }
    pub fn pop_back(&mut self) -> Option<T> {
        if self.len == 0 { return None; }
        self.len -= 1;
        Some(unsafe { read(slot!(self, self.len) as *const T) })
    }
    pub fn pop_front_if(&mut self, predicate: impl FnOnce(&mut T) -> bool) -> Option<T> {
        if predicate(self.front_mut()?) { self.pop_front() } else { None }
    }
    pub fn pop_back_if(&mut self, predicate: impl FnOnce(&mut T) -> bool) -> Option<T> {
        if predicate(self.back_mut()?) { self.pop_back() } else { None }
    }
    pub fn swap_remove_front(&mut self, index: usize) -> Option<T> {
        if index >= self.len { return None; }
        self.swap(index, 0);
        self.pop_front()
    }
    pub fn swap_remove_back(&mut self, index: usize) -> Option<T> {
        if index >= self.len { return None; }
        self.swap(index, self.len - 1);
        self.pop_back()
    }
    #[track_caller]
    pub fn insert(&mut self, index: usize, value: T) { self.insert_mut(index, value); }
    #[track_caller]
    #[must_use] pub fn insert_mut(&mut self, index: usize, value: T) -> &mut T {
        assert!(index <= self.len, "index out of bounds");
        self.reserve(1);
        unsafe {
            ring!(self).open(index, size_of::<T>());
            let element_pointer = slot!(self, index);
            write(element_pointer, value);
            &mut *element_pointer
        }
    }
    pub fn remove(&mut self, index: usize) -> Option<T> {
        let (removed, len) = (unsafe { read(self.get(index)? as *const T) }, self.len);
        unsafe { ring!(self).close(index, index + 1, len, size_of::<T>()) };
        Some(removed)
    }

    unsafe fn drop_range(&self, start: usize, end: usize) {
        let (front, back) = self.runs(start, end);
        let _back = SliceDropGuard(back);
        unsafe { drop_in_place(front) }
    }
    pub fn truncate(&mut self, len: usize) {
        let old_len = self.len;
        if len >= old_len { return; }
        self.len = len;
        if needs_drop::<T>() { unsafe { self.drop_range(len, old_len) } }
    }
    pub fn clear(&mut self) {
        self.truncate(0);
        self.head = 0;
    }
    #[track_caller]
    #[must_use] pub fn split_off(&mut self, at: usize) -> VecDeque<T> {
        assert!(at <= self.len, "`at` out of bounds");
        let mut tail = VecDeque::with_capacity(self.len - at);
        tail.extend(self.drain(at..));
        tail
    }
    pub fn append(&mut self, other: &mut VecDeque<T>) {
        self.reserve(other.len);
        while let Some(item) = other.pop_front() { self.push_back(item); }
    }
    pub fn retain<F: FnMut(&T) -> bool>(&mut self, mut keep: F) { self.retain_mut(|item| keep(item)) }
    pub fn retain_mut<F: FnMut(&mut T) -> bool>(&mut self, mut keep: F) {
        let mut kept = 0;
        for seen in 0..self.len {
            if !keep(&mut self[seen]) { continue; }
            if kept != seen { self.swap(kept, seen); }
            kept += 1;
        }
        self.truncate(kept);
    }
    pub fn resize_with(&mut self, new_len: usize, mut generator: impl FnMut() -> T) {
        self.truncate(new_len);
        self.reserve(new_len - self.len);
        while self.len < new_len { self.push_back(generator()); }
    }
    pub fn resize(&mut self, new_len: usize, value: T) where T: Clone {
        if new_len <= self.len { return self.truncate(new_len); }
        self.resize_with(new_len - 1, || value.clone());
        self.push_back(value);
    }
    #[track_caller]
    pub fn rotate_left(&mut self, n: usize) {
        assert!(n <= self.len());
        if n > self.len - n { return self.rotate_right(self.len - n); }
        for _ in 0..n { if let Some(item) = self.pop_front() { self.push_back(item) } }
    }
    #[track_caller]
    pub fn rotate_right(&mut self, n: usize) {
        assert!(n <= self.len());
        if n > self.len - n { return self.rotate_left(self.len - n); }
        for _ in 0..n { if let Some(item) = self.pop_back() { self.push_front(item) } }
    }

    pub fn binary_search(&self, item: &T) -> Result<usize, usize> where T: Ord {
        self.binary_search_by(|other| other.cmp(item))
    }
    pub fn binary_search_by<'a, F: FnMut(&'a T) -> Ordering>(&'a self, mut compare: F) -> Result<usize, usize> {
        let (front, back) = self.as_slices();
        match back.first().map(&mut compare) {
            Some(Ordering::Equal) => Ok(front.len()),
            Some(Ordering::Less) => {
                back.binary_search_by(compare).map(|index| index + front.len()).map_err(|index| index + front.len())
            }
            _ => front.binary_search_by(compare),
        }
    }
    pub fn binary_search_by_key<'a, B: Ord, F: FnMut(&'a T) -> B>(&'a self, key: &B, mut f: F) -> Result<usize, usize> {
        self.binary_search_by(|item| f(item).cmp(key))
    }
    pub fn partition_point<P: FnMut(&T) -> bool>(&self, mut pred: P) -> usize {
        let (Ok(index) | Err(index)) = self.binary_search_by(
            |item| if pred(item) { Ordering::Less } else { Ordering::Greater }
        );
        index
    }
}

unsafe impl<#[may_dangle] T> Drop for VecDeque<T> {
    fn drop(&mut self) {
        let _block = Block { start: self.ptr.0 as *mut u8, size: self.cap * size_of::<T>(), align: align_of::<T>() };
        if needs_drop::<T>() { unsafe { self.drop_range(0, self.len) } }
    }
}

impl<T> Index<usize> for VecDeque<T> {
    type Output = T;
    #[inline]
    #[track_caller]
    fn index(&self, index: usize) -> &T {
        if index >= self.len { core::panicking::panic_display(&"Out of bounds access") }
        unsafe { &*slot!(self, index) }
    }
}
impl<T> IndexMut<usize> for VecDeque<T> {
    #[inline]
    #[track_caller]
    fn index_mut(&mut self, index: usize) -> &mut T {
        if index >= self.len { core::panicking::panic_display(&"Out of bounds access") }
        unsafe { &mut *slot!(self, index) }
    }
}

macro_rules! equal_to_slices {
    ($([$($generics:tt)*] $other:ty),*) => {$(
        impl<T: PartialEq<U>, U, $($generics)*> PartialEq<$other> for VecDeque<T> {
            fn eq(&self, other: &$other) -> bool {
                let (front, back) = self.as_slices();
                self.len == other.len() && *front == other[..front.len()] && *back == other[front.len()..]
            }
        }
    )*};
}
equal_to_slices!(
    [] Vec<U>, [] &[U], [] &mut [U], [const N: usize] [U; N], [const N: usize] &[U; N], [const N: usize] &mut [U; N]
);
compare_by_items!(VecDeque<T>);
impl<T> VecDeque<T> {
    /// Makes collecting a `vec::IntoIter` or `vec_deque::IntoIter` O(1), as documented.
    unsafe fn from_buffer(buffer: core::iter::__OwnedBuffer) -> VecDeque<T> {
        let ptr = Unique(buffer.start as *const T);
        VecDeque { cap: buffer.capacity, ptr, len: buffer.len, head: buffer.head, marker: PhantomData }
    }
}
collect_with!(VecDeque<T>, push_back, from_buffer);
__impl_default! { [T] VecDeque<T> = VecDeque::new(); }
__impl_fmt! { [T: Debug] Debug for VecDeque<T>, |this, f| f.debug_list().entries(this.iter()).finish(); }
__impl_clone! {
    [T: Clone] VecDeque<T>, |this| {
        let mut copy = VecDeque::with_capacity(this.len);
        for item in this.iter() { copy.push_back(T::clone(item)); }
        copy
    };
}
__impl_into_iterator! {
    [T] VecDeque<T> => IntoIter<T>, T, |this| IntoIter { deque: this };
    ['a, T] &'a VecDeque<T> => Iter<'a, T>, &'a T, |this| this.iter();
    ['a, T] &'a mut VecDeque<T> => IterMut<'a, T>, &'a mut T, |this| this.iter_mut();
}
__impl_from! {
    [T] Vec<T> => VecDeque<T>, |items| {
        let (ptr, len, cap) = items.into_raw_parts();
        VecDeque { ptr: Unique(ptr as *const T), cap, len, head: 0, marker: PhantomData }
    };
    [T] VecDeque<T> => Vec<T>, |mut deque| unsafe {
        if deque.head != 0 { (*(&raw mut deque as *mut Ring)).move_head_to_start(size_of::<T>()); }
        let items = Vec::from_raw_parts(deque.ptr.0 as *mut T, deque.len, deque.cap);
        forget(deque);
        items
    };
}
