//! `BinaryHeap`: a max-heap in a `Vec`.
use crate::vec::{self, Vec};
use core::fmt::Debug;
use core::intrinsics::{offset, read, write};
use core::ops::{Deref, DerefMut};

pub struct BinaryHeap<T> { data: Vec<T> }

// Sifting swaps instead of leaving a hole, so a panic in a comparison needs no clean-up.
#[inline]
unsafe fn exchange<T>(a: *mut T, b: *mut T) {
    unsafe {
        let saved = read(a as *const T);
        write(a, read(b as *const T));
        write(b, saved);
    }
}

impl<T> BinaryHeap<T> {
    pub const fn new() -> BinaryHeap<T> { BinaryHeap { data: Vec::new() } }
    #[must_use]
    pub fn with_capacity(capacity: usize) -> BinaryHeap<T> { BinaryHeap { data: Vec::with_capacity(capacity) } }
    #[inline]
    #[must_use] pub fn len(&self) -> usize { self.data.len }
    #[inline]
    #[must_use] pub fn is_empty(&self) -> bool { self.data.len == 0 }
    #[must_use] pub fn capacity(&self) -> usize { self.data.capacity() }
    __forward_capacity!(data);
    #[must_use] pub fn peek(&self) -> Option<&T> { self.data.first() }
    #[must_use] pub fn as_slice(&self) -> &[T] { &self.data }
    #[must_use] pub fn into_vec(self) -> Vec<T> { self.data }
    pub fn iter(&self) -> Iter<'_, T> { Iter { inner: self.data.iter() } }
    pub fn drain(&mut self) -> Drain<'_, T> { Drain { inner: self.data.drain(..) } }
}

impl<T: Ord> BinaryHeap<T> {
    pub fn push(&mut self, item: T) {
        self.data.push(item);
        self.sift_up(0, self.data.len - 1);
    }
    pub fn pop(&mut self) -> Option<T> {
        let mut item = self.data.pop()?;
        if self.data.len > 0 {
            unsafe { exchange(&raw mut item, self.data.ptr.0 as *mut T) };
            self.sift_root_to_bottom();
        }
        Some(item)
    }
    pub fn peek_mut(&mut self) -> Option<PeekMut<'_, T>> {
        if self.is_empty() { None } else { Some(PeekMut { heap: self, hidden_len: 0 }) }
    }
    #[must_use] pub fn into_sorted_vec(mut self) -> Vec<T> {
        for end in (1..self.len()).rev() {
            self.data.swap(0, end);
            self.sift_down(0, end);
        }
        self.data
    }
    pub fn append(&mut self, other: &mut Self) {
        if self.len() < other.len() { core::mem::swap(self, other); }
        let start = self.len();
        self.data.append(&mut other.data);
        self.restore_from(start);
    }
    pub fn retain<F: FnMut(&T) -> bool>(&mut self, keep: F) {
        let restore = RebuildGuard { start: 0, heap: self };
        restore.heap.data.retain(keep);
    }

    fn sift_up(&mut self, top: usize, mut index: usize) {
        let items = self.data.ptr.0 as *mut T;
        while index > top {
            let parent = (index - 1) >> 1;
            unsafe {
                let (below, above) = (offset(items, index as isize), offset(items, parent as isize));
                if T::le(&*below, &*above) { return; }
                exchange(below, above);
            }
            index = parent;
        }
    }
    #[inline]
    unsafe fn greater_child(items: *mut T, parent: usize, end: usize) -> usize {
        let left = 2 * parent + 1;
        let right_is_greater = left + 1 < end && unsafe {
            T::le(&*offset(items, left as isize), &*offset(items, left as isize + 1))
        };
        left + right_is_greater as usize
    }
    fn sift_down(&mut self, mut index: usize, end: usize) {
        let items = self.data.ptr.0 as *mut T;
        while index < end >> 1 {
            unsafe {
                let child = Self::greater_child(items, index, end);
                let (above, below) = (offset(items, index as isize), offset(items, child as isize));
                if T::ge(&*above, &*below) { return; }
                exchange(above, below);
                index = child;
            }
        }
    }
    /// The new root was a leaf and probably belongs near the bottom: sifting it fully down first saves comparisons.
    fn sift_root_to_bottom(&mut self) {
        let (items, end, mut index) = (self.data.ptr.0 as *mut T, self.data.len, 0);
        while index < end >> 1 {
            unsafe {
                let child = Self::greater_child(items, index, end);
                exchange(offset(items, index as isize), offset(items, child as isize));
                index = child;
            }
        }
        self.sift_up(0, index);
    }
    /// Restores the heap order, given that the elements before `start` have it.
    fn restore_from(&mut self, start: usize) {
        let (len, added) = (self.len(), self.len() - start);
        if added == 0 { return; }
        if start < added || 2 * len < added * start.ilog2() as usize {
            for index in (0..len / 2).rev() { self.sift_down(index, len); }
        } else {
            for index in start..len { self.sift_up(0, index); }
        }
    }
}

/// Restores the heap order when dropped, also in a panic.
struct RebuildGuard<'a, T: Ord> { heap: &'a mut BinaryHeap<T>, start: usize }

impl<T: Ord> Drop for RebuildGuard<'_, T> {
    fn drop(&mut self) { self.heap.restore_from(self.start) }
}

/// The length excludes the rest while the root may be out of order, so that leaking this leaves a valid heap.
pub struct PeekMut<'a, T: 'a + Ord> { heap: &'a mut BinaryHeap<T>, hidden_len: usize }

impl<'a, T: Ord> PeekMut<'a, T> {
    pub fn pop(mut this: PeekMut<'a, T>) -> T {
        this.heap.data.len += core::mem::take(&mut this.hidden_len);
        this.heap.pop().unwrap()
    }
}
impl<T: Ord> Deref for PeekMut<'_, T> {
    type Target = T;
    fn deref(&self) -> &T { &self.heap.data[0] }
}
impl<T: Ord> DerefMut for PeekMut<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        self.hidden_len += self.heap.data.len - 1;
        self.heap.data.len = 1;
        &mut self.heap.data[0]
    }
}
impl<T: Ord> Drop for PeekMut<'_, T> {
    fn drop(&mut self) {
        if self.hidden_len == 0 { return; }
        self.heap.data.len += self.hidden_len;
        self.heap.sift_down(0, self.heap.data.len);
    }
}

pub struct Iter<'a, T: 'a> { inner: core::slice::Iter<'a, T> }
#[derive(Clone)]
pub struct IntoIter<T> { inner: vec::IntoIter<T> }
#[derive(Debug)]
pub struct Drain<'a, T: 'a> { inner: vec::Drain<'a, T> }

__forward_iterator!(both_ends ['a, T] Iter<'a, T> => &'a T, |item| item);
__forward_iterator!(both_ends [T] IntoIter<T> => T, |item| item);
__forward_iterator!(both_ends [T] Drain<'_, T> => T, |item| item);

impl<T: Ord> Extend<T> for BinaryHeap<T> {
    fn extend<I: IntoIterator<Item = T>>(&mut self, items: I) {
        let restore = RebuildGuard { start: self.len(), heap: self };
        restore.heap.data.extend(items);
    }
}
impl<'a, T: 'a + Ord + Copy> Extend<&'a T> for BinaryHeap<T> {
    fn extend<I: IntoIterator<Item = &'a T>>(&mut self, items: I) { self.extend(items.into_iter().copied()) }
}
impl<T: Ord> FromIterator<T> for BinaryHeap<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self { BinaryHeap::from(Vec::from_iter(items)) }
}
__impl_from! {
    [T] BinaryHeap<T> => Vec<T>, |heap| heap.data;
    [T: Ord, const N: usize] [T; N] => BinaryHeap<T>, |items| BinaryHeap::from(vec::from_array(items));
    [T: Ord] Vec<T> => BinaryHeap<T>, |data| {
        let mut heap = BinaryHeap { data };
        heap.restore_from(0);
        heap
    };
}
__impl_into_iterator! {
    [T] BinaryHeap<T> => IntoIter<T>, T, |this| IntoIter { inner: this.data.into_iter() };
    ['a, T] &'a BinaryHeap<T> => Iter<'a, T>, &'a T, |this| this.iter();
}
__impl_clone! {
    [T: Clone] BinaryHeap<T>, |this| BinaryHeap { data: this.data.clone() };
    [T] Iter<'_, T>, |this| Iter { inner: this.inner.clone() };
}
__impl_default! {
    [T] BinaryHeap<T> = BinaryHeap::new();
    [T] Iter<'_, T> = Iter { inner: Default::default() };
    [T] IntoIter<T> = IntoIter { inner: Default::default() };
}
__impl_fmt! {
    [T: Debug] Debug for BinaryHeap<T>, |this, f| this.data.fmt(f);
    [T: Debug] Debug for Iter<'_, T>, |this, f| this.inner.fmt(f);
    [T: Debug] Debug for IntoIter<T>, |this, f| this.inner.fmt(f);
    [T: Debug + Ord] Debug for PeekMut<'_, T>, |this, f| f.debug_tuple("PeekMut").field(&**this).finish();
}
