//! Iterators that remove elements from a range of a `Vec`.
use super::{RemovalGuard, Vec};
use core::fmt::Debug;
use core::intrinsics::{align_of, copy, drop_in_place, offset, read, write};
use core::iter::FusedIterator;
use core::marker::PhantomData;
use core::ops::RangeBounds;

impl<T> Vec<T> {
    #[track_caller]
    pub fn drain<R: RangeBounds<usize>>(&mut self, range: R) -> Drain<'_, T> {
        let range = core::slice::__range(range, self.len);
        let mut removal = self.begin_removal(range.start);
        removal.read_index = range.end;
        Drain { ptr: self.ptr.0, start: range.start, end: range.end, removal, marker: PhantomData }
    }
    #[track_caller]
    pub fn splice<R, I>(&mut self, range: R, replace_with: I) -> Splice<'_, I::IntoIter>
    where R: RangeBounds<usize>, I: IntoIterator<Item = T> {
        Splice { inner: self.drain(range), replace_with: replace_with.into_iter() }
    }
    #[track_caller]
    pub fn extract_if<F, R>(&mut self, range: R, filter: F) -> ExtractIf<'_, T, F>
    where F: FnMut(&mut T) -> bool, R: RangeBounds<usize> {
        let range = core::slice::__range(range, self.len);
        ExtractIf { removal: self.begin_removal(range.start), end: range.end, filter, marker: PhantomData }
    }
}

pub struct Drain<'a, T: 'a> {
    ptr: *const T, start: usize, end: usize, removal: RemovalGuard, marker: PhantomData<&'a T>
}

unsafe impl<T: Send> Send for Drain<'_, T> {}
unsafe impl<T: Sync> Sync for Drain<'_, T> {}

impl<T> Drain<'_, T> {
    pub fn as_slice(&self) -> &[T] {
        unsafe { &*raw_slice!(T, offset(self.ptr, self.start as isize), self.end - self.start) }
    }
}
impl<T> AsRef<[T]> for Drain<'_, T> {
    fn as_ref(&self) -> &[T] { self.as_slice() }
}
impl<T> Iterator for Drain<'_, T> {
    type Item = T;
    #[inline]
    fn next(&mut self) -> Option<T> {
        if self.start == self.end { return None; }
        self.start += 1;
        Some(unsafe { read(offset(self.ptr, self.start as isize - 1)) })
    }
    fn size_hint(&self) -> (usize, Option<usize>) { (self.end - self.start, Some(self.end - self.start)) }
}
impl<T> DoubleEndedIterator for Drain<'_, T> {
    fn next_back(&mut self) -> Option<T> {
        if self.start == self.end { return None; }
        self.end -= 1;
        Some(unsafe { read(offset(self.ptr, self.end as isize)) })
    }
}
impl<T> ExactSizeIterator for Drain<'_, T> {}
impl<T> FusedIterator for Drain<'_, T> {}
impl<T> Drop for Drain<'_, T> {
    fn drop(&mut self) {
        unsafe { drop_in_place(raw_slice!(T, offset(self.ptr, self.start as isize), self.end - self.start)) }
    }
}

#[derive(Debug)]
pub struct Splice<'a, I: Iterator + 'a> { inner: Drain<'a, I::Item>, replace_with: I }

impl<I: Iterator> Iterator for Splice<'_, I> {
    type Item = I::Item;
    fn next(&mut self) -> Option<I::Item> { self.inner.next() }
    fn size_hint(&self) -> (usize, Option<usize>) { self.inner.size_hint() }
}
impl<I: Iterator> DoubleEndedIterator for Splice<'_, I> {
    fn next_back(&mut self) -> Option<I::Item> { self.inner.next_back() }
}
impl<I: Iterator> ExactSizeIterator for Splice<'_, I> {}

impl<I: Iterator> Drop for Splice<'_, I> {
    fn drop(&mut self) {
        while self.inner.next().is_some() {}
        let removal = &mut self.inner.removal;
        while let Some(item) = self.replace_with.next() {
            if removal.write_index == removal.read_index {
                let additional = self.replace_with.size_hint().0.saturating_add(1);
                unsafe { removal.widen_gap(additional, align_of::<I::Item>()) };
            }
            unsafe { write(removal.at(removal.write_index) as *mut I::Item, item) };
            removal.write_index += 1;
        }
    }
}

impl RemovalGuard {
    /// Without a useful size hint, doubling the inserted count amortizes the moves of the tail.
    unsafe fn widen_gap(&mut self, min_additional: usize, align: usize) {
        unsafe {
            let inserted = self.write_index - (*self.vec).len;
            let additional = if min_additional > 1 || inserted == 0 { min_additional } else { inserted };
            (*self.vec).reserve((self.len - (*self.vec).len).saturating_add(additional), self.size, align, false);
            let tail_size = (self.len - self.read_index) * self.size;
            copy(self.at(self.read_index) as *const u8, self.at(self.read_index + additional), tail_size);
            self.read_index += additional;
            self.len += additional;
        }
    }
}

pub struct ExtractIf<'a, T, F> { removal: RemovalGuard, end: usize, filter: F, marker: PhantomData<&'a mut Vec<T>> }

unsafe impl<T: Send, F: Send> Send for ExtractIf<'_, T, F> {}
unsafe impl<T: Sync, F: Sync> Sync for ExtractIf<'_, T, F> {}

impl<T, F: FnMut(&mut T) -> bool> Iterator for ExtractIf<'_, T, F> {
    type Item = T;
    fn next(&mut self) -> Option<T> {
        while self.removal.read_index < self.end {
            let item = self.removal.at(self.removal.read_index) as *mut T;
            if (self.filter)(unsafe { &mut *item }) {
                self.removal.read_index += 1;
                return Some(unsafe { read(item as *const T) });
            }
            self.removal.keep();
        }
        None
    }
    fn size_hint(&self) -> (usize, Option<usize>) { (0, Some(self.end - self.removal.read_index)) }
}
// The guard writes to the vector, so the borrow must last until the drop.
impl<T, F> Drop for ExtractIf<'_, T, F> {
    fn drop(&mut self) {}
}

__impl_fmt! {
    [T: Debug] Debug for Drain<'_, T>, |this, f| f.debug_tuple("Drain").field(&this.as_slice()).finish();
    [T: Debug, F] Debug for ExtractIf<'_, T, F>, |_, f| f.debug_struct("ExtractIf").finish_non_exhaustive();
}
