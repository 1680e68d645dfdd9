//! Iterators over a slice's elements. They store a count, so zero-sized elements are no special case.

use crate::fmt;
use crate::intrinsics::{offset, ptr_from_parts, ptr_metadata};
use crate::iter::{FusedIterator, SizeHint};
use crate::marker::PhantomData;

#[nonzero] pub struct Iter<'a, T: 'a> { first: *const T, len: usize, marker: PhantomData<&'a T> }
#[nonzero] pub struct IterMut<'a, T: 'a> { first: *mut T, len: usize, marker: PhantomData<&'a mut T> }

unsafe impl<T: Sync> Send for Iter<'_, T> {}
unsafe impl<T: Sync> Sync for Iter<'_, T> {}
unsafe impl<T: Send> Send for IterMut<'_, T> {}
unsafe impl<T: Sync> Sync for IterMut<'_, T> {}

impl<T> [T] {
    #[inline]
    pub const fn iter(&self) -> Iter<'_, T> {
        Iter { first: self as *const [T] as *const T, len: ptr_metadata(self), marker: PhantomData }
    }
    #[inline]
    pub const fn iter_mut(&mut self) -> IterMut<'_, T> {
        IterMut { len: ptr_metadata::<[T]>(self), first: self as *mut [T] as *mut T, marker: PhantomData }
    }
}

impl<'a, T> Iter<'a, T> {
    #[inline]
    #[must_use] pub fn as_slice(&self) -> &'a [T] {
        unsafe { &*ptr_from_parts::<[T]>(self.first as *const (), self.len) }
    }
}

impl<'a, T> IterMut<'a, T> {
    #[inline] pub fn as_slice(&self) -> &[T] { unsafe { &*ptr_from_parts::<[T]>(self.first as *const (), self.len) } }
    #[inline]
    #[must_use] pub fn into_slice(self) -> &'a mut [T] {
        unsafe { &mut *ptr_from_parts::<[T]>(self.first as *const (), self.len) }
    }
}

impl<T> Clone for Iter<'_, T> {
    #[inline] fn clone(&self) -> Self { Iter { first: self.first, len: self.len, marker: PhantomData } }
}

macro_rules! elements {
    ($Iter:ident $iter:ident $($mut:tt)?) => {
        impl<'a, T> Iterator for $Iter<'a, T> {
            type Item = &'a $($mut)? T;
            #[inline]
            fn next(&mut self) -> Option<&'a $($mut)? T> {
                if self.len == 0 { return None; }
                let element = self.first;
                self.len -= 1;
                unsafe {
                    self.first = offset(element, 1);
                    Some(&$($mut)? *element)
                }
            }
            #[inline] fn size_hint(&self) -> SizeHint { (self.len, Some(self.len)) }
            #[inline]
            fn nth(&mut self, n: usize) -> Option<&'a $($mut)? T> {
                let skipped = if n < self.len { n } else { self.len };
                self.first = unsafe { offset(self.first, skipped as isize) };
                self.len -= skipped;
                self.next()
            }
            #[inline] fn count(self) -> usize { self.len }
            #[inline] fn last(mut self) -> Option<&'a $($mut)? T> { self.next_back() }
        }
        impl<'a, T> DoubleEndedIterator for $Iter<'a, T> {
            #[inline]
            fn next_back(&mut self) -> Option<&'a $($mut)? T> {
                if self.len == 0 { return None; }
                self.len -= 1;
                Some(unsafe { &$($mut)? *offset(self.first, self.len as isize) })
            }
            #[inline]
            fn nth_back(&mut self, n: usize) -> Option<&'a $($mut)? T> {
                self.len = self.len.saturating_sub(n);
                self.next_back()
            }
        }
        impl<T> ExactSizeIterator for $Iter<'_, T> { #[inline] fn len(&self) -> usize { self.len } }
        impl<T> FusedIterator for $Iter<'_, T> {}
        impl<T> AsRef<[T]> for $Iter<'_, T> { fn as_ref(&self) -> &[T] { self.as_slice() } }
        impl<T> Default for $Iter<'_, T> { fn default() -> Self { <&$($mut)? [T]>::default().$iter() } }
        impl<T: fmt::Debug> fmt::Debug for $Iter<'_, T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.__debug_tuple(stringify!($Iter), &[&self.as_slice()])
            }
        }
        into_iterator!(['a, T] &'a $($mut)? [T], &'a $($mut)? T, $Iter<'a, T>, slice => slice.$iter());
    };
}
elements!(Iter iter);
elements!(IterMut iter_mut mut);
