//! The iterators of `VecDeque`.
use super::VecDeque;
use super::ring::{Ring, wrap};
use crate::raw::Unique;
use core::fmt::Debug;
use core::intrinsics::{align_of, offset, read, size_of};
use core::iter::{__OwnedBuffer as OwnedBuffer, FusedIterator};
use core::marker::PhantomData;
use core::ops::Range;

macro_rules! borrowing_iterator {
    ($name:ident, $($mutable:tt)?) => {
        pub struct $name<'a, T: 'a> {
            pub(super) ptr: Unique<T>,
            pub(super) cap: usize,
            pub(super) head: usize,
            pub(super) start: usize,
            pub(super) end: usize,
            pub(super) marker: PhantomData<&'a $($mutable)? T>,
        }

        impl<'a, T> Iterator for $name<'a, T> {
            type Item = &'a $($mutable)? T;
            #[inline]
            fn next(&mut self) -> Option<&'a $($mutable)? T> {
                if self.start == self.end { return None; }
                let position = wrap(self.head, self.start, self.cap);
                self.start += 1;
                Some(unsafe { &$($mutable)? *offset(self.ptr.0 as *mut T, position as isize) })
            }
            #[inline]
            fn size_hint(&self) -> (usize, Option<usize>) { (self.end - self.start, Some(self.end - self.start)) }
            fn nth(&mut self, n: usize) -> Option<&'a $($mutable)? T> {
                self.start += n.min(self.end - self.start);
                self.next()
            }
            fn last(mut self) -> Option<&'a $($mutable)? T> { self.next_back() }
        }
        impl<'a, T> DoubleEndedIterator for $name<'a, T> {
            #[inline]
            fn next_back(&mut self) -> Option<&'a $($mutable)? T> {
                if self.start == self.end { return None; }
                self.end -= 1;
                Some(
                    unsafe { &$($mutable)? *offset(self.ptr.0 as *mut T, wrap(self.head, self.end, self.cap) as isize) }
                )
            }
        }
        impl<T> ExactSizeIterator for $name<'_, T> {}
        impl<T> FusedIterator for $name<'_, T> {}
        __impl_default! {
            [T] $name<'_, T> =
                $name {
                    ptr: Unique(align_of::<T>() as *const T),
                    cap: 0,
                    head: 0,
                    start: 0,
                    end: 0,
                    marker: PhantomData,
                };
        }
        __impl_fmt! {
            [T: Debug] Debug for $name<'_, T>, |this, f| {
                let (first, len) = (wrap(this.head, this.start, this.cap), this.end - this.start);
                let front = len.min(this.cap - first);
                let runs = unsafe {
                    (&*raw_slice!(T, this.ptr.0.add(first), front), &*raw_slice!(T, this.ptr.0, len - front))
                };
                f.debug_tuple(stringify!($name)).field(&runs.0).field(&runs.1).finish()
            };
        }
    };
}
borrowing_iterator!(Iter,);
borrowing_iterator!(IterMut, mut);

unsafe impl<T: Sync> Send for Iter<'_, T> {}
impl<T: core::panic::RefUnwindSafe> core::panic::UnwindSafe for Iter<'_, T> {}
__impl_clone! { [T] Iter<'_, T>, |this| Iter { ptr: Unique(this.ptr.0), ..*this }; }

#[derive(Clone)]
pub struct IntoIter<T> { pub(super) deque: VecDeque<T> }

impl<T> Iterator for IntoIter<T> {
    type Item = T;
    #[inline]
    fn next(&mut self) -> Option<T> { self.deque.pop_front() }
    fn size_hint(&self) -> (usize, Option<usize>) { (self.deque.len, Some(self.deque.len)) }
    fn __take_buffer(&mut self) -> Option<OwnedBuffer> {
        let deque = core::mem::ManuallyDrop::new(core::mem::take(&mut self.deque));
        Some(OwnedBuffer { start: deque.ptr.0 as *const u8, capacity: deque.cap, head: deque.head, len: deque.len })
    }
}
impl<T> DoubleEndedIterator for IntoIter<T> {
    fn next_back(&mut self) -> Option<T> { self.deque.pop_back() }
}
impl<T> ExactSizeIterator for IntoIter<T> {}
impl<T> FusedIterator for IntoIter<T> {}

/// Removes the drained range on drop, also if an element's destructor panics.
struct DrainGuard { ring: *mut Ring, start: usize, end: usize, len: usize, size: usize }

impl Drop for DrainGuard {
    fn drop(&mut self) { unsafe { (*self.ring).close(self.start, self.end, self.len, self.size) } }
}

pub struct Drain<'a, T: 'a> { inner: Iter<'a, T>, gap: DrainGuard }

unsafe impl<T: Send> Send for Drain<'_, T> {}
unsafe impl<T: Sync> Sync for Drain<'_, T> {}

impl<'a, T> Drain<'a, T> {
    pub(super) fn new(deque: &'a mut VecDeque<T>, Range { start, end }: Range<usize>, len: usize) -> Drain<'a, T> {
        let gap = DrainGuard { ring: deque as *mut VecDeque<T> as *mut Ring, start, end, len, size: size_of::<T>() };
        Drain { inner: Iter { start, end, ..deque.iter() }, gap }
    }
}
__forward_iterator!(both_ends [T] Drain<'_, T> => T, |item| unsafe { read(item as *const T) });

impl<T> Drop for Drain<'_, T> {
    fn drop(&mut self) {
        unsafe { (*(self.gap.ring as *const VecDeque<T>)).drop_range(self.inner.start, self.inner.end) }
    }
}

__impl_fmt! {
    [T: Debug] Debug for IntoIter<T>, |this, f| f.debug_tuple("IntoIter").field(&this.deque).finish();
    [T: Debug] Debug for Drain<'_, T>, |this, f| f.debug_tuple("Drain").field(&this.inner).finish();
}
