//! Iterating over a `Vec` by value.
use super::Vec;
use crate::raw::{Block, Unique};
use core::intrinsics::{align_of, drop_in_place, forget, offset, read, size_of};
use core::iter::{__OwnedBuffer as OwnedBuffer, FusedIterator};
use core::marker::PhantomData;

pub struct IntoIter<T> { ptr: Unique<T>, cap: usize, start: usize, end: usize, marker: PhantomData<T> }

impl<T> IntoIterator for Vec<T> {
    type Item = T;
    type IntoIter = IntoIter<T>;
    #[inline]
    fn into_iter(self) -> IntoIter<T> {
        let items = IntoIter { ptr: Unique(self.ptr.0), cap: self.cap, start: 0, end: self.len, marker: PhantomData };
        forget(self);
        items
    }
}

impl<T> IntoIter<T> {
    pub fn as_slice(&self) -> &[T] {
        unsafe { &*raw_slice!(T, offset(self.ptr.0, self.start as isize), self.end - self.start) }
    }
    pub fn as_mut_slice(&mut self) -> &mut [T] {
        unsafe { &mut *raw_slice!(T, offset(self.ptr.0, self.start as isize), self.end - self.start) }
    }
}

impl<T> Iterator for IntoIter<T> {
    type Item = T;
    #[inline]
    fn next(&mut self) -> Option<T> {
        let index = self.start;
        if index == self.end { return None; }
        self.start = index + 1;
        Some(unsafe { read(offset(self.ptr.0, index as isize)) })
    }
    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) { (self.end - self.start, Some(self.end - self.start)) }
    fn count(self) -> usize { self.end - self.start }
    fn __take_buffer(&mut self) -> Option<OwnedBuffer> {
        let len = self.end - self.start;
        let head = if len == 0 || size_of::<T>() == 0 { 0 } else { self.start };
        let buffer = OwnedBuffer { start: self.ptr.0 as *const u8, capacity: self.cap, head, len };
        (self.cap, self.start, self.end) = (0, 0, 0);
        Some(buffer)
    }
}
impl<T> DoubleEndedIterator for IntoIter<T> {
    #[inline]
    fn next_back(&mut self) -> Option<T> {
        if self.start == self.end { return None; }
        self.end -= 1;
        Some(unsafe { read(offset(self.ptr.0, self.end as isize)) })
    }
}
impl<T> ExactSizeIterator for IntoIter<T> {}
impl<T> FusedIterator for IntoIter<T> {}

unsafe impl<#[may_dangle] T> Drop for IntoIter<T> {
    fn drop(&mut self) {
        let _block = Block { start: self.ptr.0 as *mut u8, size: self.cap * size_of::<T>(), align: align_of::<T>() };
        unsafe { drop_in_place(raw_slice!(T, offset(self.ptr.0, self.start as isize), self.end - self.start)) }
    }
}

impl<T> AsRef<[T]> for IntoIter<T> {
    fn as_ref(&self) -> &[T] { self.as_slice() }
}
__impl_clone! { [T: Clone] IntoIter<T>, |this| this.as_slice().to_vec().into_iter(); }
__impl_default! { [T] IntoIter<T> = Vec::new().into_iter(); }
__impl_fmt! {
    [T: core::fmt::Debug] Debug for IntoIter<T>, |this, f| f.debug_tuple("IntoIter").field(&this.as_slice()).finish();
}
