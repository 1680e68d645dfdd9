//! Indexing slices by positions and ranges.

use super::part;
use crate::fmt;
use crate::intrinsics::{offset, ptr_metadata};
use crate::ops::{Bound, Index, IndexMut, Range, RangeBounds};
use crate::ops::{RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};

pub unsafe trait SliceIndex<T: ?Sized> {
    type Output: ?Sized;
    #[unstable] fn get(self, slice: &T) -> Option<&Self::Output>;
    #[unstable] fn get_mut(self, slice: &mut T) -> Option<&mut Self::Output>;
    #[unstable] unsafe fn get_unchecked(self, slice: *const T) -> *mut Self::Output;
    #[unstable] #[track_caller] fn index(self, slice: &T) -> &Self::Output;
    #[unstable] #[track_caller] fn index_mut(self, slice: &mut T) -> &mut Self::Output;
}

impl<T, I: SliceIndex<[T]>> Index<I> for [T] {
    type Output = I::Output;
    #[inline] #[track_caller] fn index(&self, index: I) -> &I::Output { I::index(index, self) }
}
impl<T, I: SliceIndex<[T]>> IndexMut<I> for [T] {
    #[inline] #[track_caller] fn index_mut(&mut self, index: I) -> &mut I::Output { I::index_mut(index, self) }
}

unsafe impl<T> SliceIndex<[T]> for usize {
    type Output = T;
    #[inline]
    fn get(self, slice: &[T]) -> Option<&T> {
        if self < ptr_metadata(slice) {
            Some(unsafe { &*offset(slice as *const [T] as *const T, self as isize) })
        } else {
            None
        }
    }
    #[inline]
    fn get_mut(self, slice: &mut [T]) -> Option<&mut T> {
        if self < ptr_metadata::<[T]>(slice) {
            Some(unsafe { &mut *offset(slice as *mut [T] as *mut T, self as isize) })
        } else {
            None
        }
    }
    #[inline]
    unsafe fn get_unchecked(self, slice: *const [T]) -> *mut T {
        unsafe { offset(slice as *mut T, self as isize) }
    }
    #[inline] #[track_caller] fn index(self, slice: &[T]) -> &T { &(*slice)[self] }
    #[inline] #[track_caller] fn index_mut(self, slice: &mut [T]) -> &mut T { &mut (*slice)[self] }
}

/// A range as the `(start, end)` it means in a sequence of `len` elements, unchecked. A position that overflows
/// saturates.
pub(crate) trait Span {
    const INCLUDES_END: bool;
    fn span(self, len: usize) -> (usize, usize);
}

#[inline] fn next_index(last: usize) -> usize { if last == usize::MAX { last } else { last + 1 } }

fn span_of_bounds(start: Bound<&usize>, end: Bound<&usize>, len: usize) -> (usize, usize) {
    let start = match start {
        Bound::Included(at) => *at, Bound::Excluded(at) => next_index(*at), Bound::Unbounded => 0
    };
    (start, match end { Bound::Included(at) => next_index(*at), Bound::Excluded(at) => *at, Bound::Unbounded => len })
}

#[track_caller]
fn panic_invalid_range(start: usize, end: usize, len: usize, includes_end: bool) -> ! {
    let declared_end = if includes_end && end != usize::MAX { end - 1 } else { end };
    if start > len { panic!("range start index {start} out of range for slice of length {len}") }
    if end > len { panic!("range end index {declared_end} out of range for slice of length {len}") }
    panic!("slice index starts at {start} but ends at {end}")
}

#[unstable]
#[inline]
#[track_caller]
pub fn __range<R: RangeBounds<usize>>(range: R, len: usize) -> Range<usize> {
    checked_bounds(range.start_bound(), range.end_bound(), len)
}

#[track_caller]
fn checked_bounds(start: Bound<&usize>, end_bound: Bound<&usize>, len: usize) -> Range<usize> {
    let (start, end) = span_of_bounds(start, end_bound, len);
    if start > end || end > len { panic_invalid_range(start, end, len, matches!(end_bound, Bound::Included(_))) }
    start..end
}

macro_rules! ranges {
    ($($Range:ty, $includes_end:literal, $range:ident $len:ident => $span:expr;)*) => {$(
        impl Span for $Range {
            const INCLUDES_END: bool = $includes_end;
            #[inline] fn span(self, $len: usize) -> (usize, usize) { let $range = self; $span }
        }
        unsafe impl<T> SliceIndex<[T]> for $Range {
            type Output = [T];
            #[inline]
            fn get(self, slice: &[T]) -> Option<&[T]> {
                let len = ptr_metadata(slice);
                let (start, end) = self.span(len);
                if start > end || end > len { None } else { Some(unsafe { &*part(slice, start, end) }) }
            }
            #[inline]
            fn get_mut(self, slice: &mut [T]) -> Option<&mut [T]> {
                let len = ptr_metadata::<[T]>(slice);
                let (start, end) = self.span(len);
                if start > end || end > len { None } else { Some(unsafe { &mut *part(slice, start, end) }) }
            }
            #[inline]
            unsafe fn get_unchecked(self, slice: *const [T]) -> *mut [T] {
                let (start, end) = self.span(ptr_metadata(slice));
                unsafe { part(slice, start, end) }
            }
            #[inline]
            #[track_caller]
            fn index(self, slice: &[T]) -> &[T] {
                let len = ptr_metadata(slice);
                let (start, end) = self.span(len);
                if start > end || end > len { panic_invalid_range(start, end, len, $includes_end) }
                unsafe { &*part(slice, start, end) }
            }
            #[inline]
            #[track_caller]
            fn index_mut(self, slice: &mut [T]) -> &mut [T] {
                let len = ptr_metadata::<[T]>(slice);
                let (start, end) = self.span(len);
                if start > end || end > len { panic_invalid_range(start, end, len, $includes_end) }
                unsafe { &mut *part(slice, start, end) }
            }
        }
    )*};
}
ranges! {
    Range<usize>, false, range _len => (range.start, range.end);
    RangeFrom<usize>, false, range len => (range.start, len);
    RangeTo<usize>, false, range _len => (0, range.end);
    RangeFull, false, _range len => (0, len);
    RangeInclusive<usize>, true, range _len => (
        if range.exhausted { next_index(range.end) } else { range.start }, next_index(range.end),
    );
    RangeToInclusive<usize>, true, range _len => (0, next_index(range.end));
    crate::range::RangeInclusive<usize>, true, range _len => (range.start, next_index(range.last));
    (Bound<usize>, Bound<usize>), false, range len => span_of_bounds(range.0.as_ref(), range.1.as_ref(), len);
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum GetDisjointMutError { IndexOutOfBounds, OverlappingIndices }

impl fmt::Display for GetDisjointMutError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(
            match self {
                Self::IndexOutOfBounds => "an index is out of bounds",
                Self::OverlappingIndices => "there were overlapping indices",
            }
        )
    }
}
impl crate::error::Error for GetDisjointMutError {}

#[unstable] pub trait GetDisjointMutIndex: Clone { fn index_range(&self) -> (usize, usize); }
impl GetDisjointMutIndex for usize { fn index_range(&self) -> (usize, usize) { (*self, next_index(*self)) } }
impl GetDisjointMutIndex for Range<usize> { fn index_range(&self) -> (usize, usize) { (self.start, self.end) } }
impl GetDisjointMutIndex for RangeInclusive<usize> { fn index_range(&self) -> (usize, usize) { self.clone().span(0) } }
impl GetDisjointMutIndex for crate::range::RangeInclusive<usize> {
    fn index_range(&self) -> (usize, usize) { self.span(0) }
}

impl<T> [T] {
    pub unsafe fn get_disjoint_unchecked_mut<I, const N: usize>(&mut self, indices: [I; N]) -> [&mut I::Output; N]
    where I: GetDisjointMutIndex + SliceIndex<Self> {
        let slice: *mut [T] = self;
        indices.map(|index| unsafe { &mut *index.get_unchecked(slice) })
    }

    pub fn get_disjoint_mut<I, const N: usize>(
        &mut self, indices: [I; N],
    ) -> Result<[&mut I::Output; N], GetDisjointMutError>
    where I: GetDisjointMutIndex + SliceIndex<Self> {
        for i in 0..N {
            let (start, end) = indices[i].index_range();
            if start > end || end > self.len() { return Err(GetDisjointMutError::IndexOutOfBounds); }
            for earlier in 0..i {
                let (other_start, other_end) = indices[earlier].index_range();
                if start < other_end && other_start < end { return Err(GetDisjointMutError::OverlappingIndices); }
            }
        }
        Ok(unsafe { self.get_disjoint_unchecked_mut(indices) })
    }
}
