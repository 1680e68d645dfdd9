//! Slices: access to their elements and parts.

mod ascii;
mod chunks;
mod compare;
mod index;
mod iter;
mod rearrange;
mod sort;
mod split;

use crate::intrinsics::{align_of, offset, ptr_from_parts, ptr_metadata, size_of};
use crate::ops::{Bound, OneSidedRange, Range};
use crate::panicking::panic_str;
pub use ascii::EscapeAscii;
pub use chunks::{ArrayWindows, Chunks, ChunksExact, ChunksExactMut, ChunksMut, Windows};
pub use chunks::{RChunks, RChunksExact, RChunksExactMut, RChunksMut};
pub(crate) use index::Span;
pub use index::{GetDisjointMutError, GetDisjointMutIndex, SliceIndex, __range};
pub use iter::{Iter, IterMut};
pub use split::{ChunkBy, ChunkByMut, RSplit, RSplitMut, RSplitN, RSplitNMut, Split, SplitInclusive, SplitInclusiveMut};
pub use split::{SplitMut, SplitN, SplitNMut};

#[inline]
#[must_use] pub const unsafe fn from_raw_parts<'a, T>(data: *const T, len: usize) -> &'a [T] {
    unsafe { &*ptr_from_parts::<[T]>(data as *const (), len) }
}
#[inline]
#[must_use] pub const unsafe fn from_raw_parts_mut<'a, T>(data: *mut T, len: usize) -> &'a mut [T] {
    unsafe { &mut *ptr_from_parts::<[T]>(data as *const (), len) }
}
#[inline] #[must_use] pub const fn from_ref<T>(element: &T) -> &[T] { unsafe { from_raw_parts(element, 1) } }
#[inline] #[must_use]
pub const fn from_mut<T>(element: &mut T) -> &mut [T] { unsafe { from_raw_parts_mut(element, 1) } }

/// The elements `start..end`, unchecked.
#[inline]
pub(crate) const unsafe fn part<T>(slice: *const [T], start: usize, end: usize) -> *mut [T] {
    ptr_from_parts::<[T]>(unsafe { offset(slice as *const T, start as isize) } as *const (), end - start)
}

impl<T> [T] {
    #[must_use] #[inline] pub const fn len(&self) -> usize { ptr_metadata(self) }
    #[must_use] #[inline] pub const fn is_empty(&self) -> bool { ptr_metadata(self) == 0 }
    #[must_use] #[inline] pub const fn as_ptr(&self) -> *const T { self as *const [T] as *const T }
    #[must_use] #[inline] pub const fn as_mut_ptr(&mut self) -> *mut T { self as *mut [T] as *mut T }
    #[inline]
    #[must_use]
    pub const fn as_ptr_range(&self) -> Range<*const T> {
        self.as_ptr()..unsafe { self.as_ptr().add(self.len()) }
    }
    #[inline]
    #[must_use]
    pub const fn as_mut_ptr_range(&mut self) -> Range<*mut T> {
        self.as_mut_ptr()..unsafe { self.as_mut_ptr().add(self.len()) }
    }
    #[inline] #[must_use] pub fn get<I: SliceIndex<Self>>(&self, index: I) -> Option<&I::Output> { index.get(self) }
    #[inline] #[must_use]
    pub fn get_mut<I: SliceIndex<Self>>(&mut self, index: I) -> Option<&mut I::Output> { index.get_mut(self) }
    #[inline]
    #[must_use] pub unsafe fn get_unchecked<I: SliceIndex<Self>>(&self, index: I) -> &I::Output {
        unsafe { &*index.get_unchecked(self) }
    }
    #[inline]
    #[must_use] pub unsafe fn get_unchecked_mut<I: SliceIndex<Self>>(&mut self, index: I) -> &mut I::Output {
        unsafe { &mut *index.get_unchecked(self) }
    }

    #[track_caller]
    #[must_use]
    pub fn element_offset(&self, element: &T) -> Option<usize> {
        if size_of::<T>() == 0 { panic_str("elements are zero-sized") }
        let bytes = (element as *const T as usize).wrapping_sub(self.as_ptr() as usize);
        if bytes % size_of::<T>() == 0 && bytes / size_of::<T>() < self.len() {
            Some(bytes / size_of::<T>())
        } else {
            None
        }
    }

    /// For `align_to`: the prefix length, the count of `U`s in the middle, and the middle's length in elements.
    fn aligned_middle<U>(&self) -> (usize, usize, usize) {
        let (narrow, wide) = (size_of::<T>(), size_of::<U>());
        let head = self.as_ptr().align_offset(align_of::<U>());
        if narrow == 0 || wide == 0 || head > self.len() { return (self.len(), 0, 0); }
        let mut block = wide;
        while block % narrow != 0 { block += wide; }
        let bytes = (self.len() - head) * narrow / block * block;
        (head, bytes / wide, bytes / narrow)
    }
}

/// The methods that come in a shared and a mutable form.
macro_rules! accessors {
    (
        [$($mut:tt)?] $first:ident $last:ident $split_first:ident $split_last:ident $first_chunk:ident $last_chunk:ident
        $split_first_chunk:ident $split_last_chunk:ident $as_array:ident $split_at:ident $split_at_unchecked:ident
        $split_at_checked:ident $as_chunks_unchecked:ident $as_chunks:ident $as_rchunks:ident $align_to:ident
        $split_off:ident $split_off_first:ident $split_off_last:ident $as_flattened:ident
    ) => {
        impl<T> [T] {
            #[inline]
            pub const fn $first(&$($mut)? self) -> Option<&$($mut)? T> {
                match self { [first, ..] => Some(first), [] => None }
            }
            #[inline]
            pub const fn $last(&$($mut)? self) -> Option<&$($mut)? T> {
                match self { [.., last] => Some(last), [] => None }
            }
            #[inline]
            pub const fn $split_first(&$($mut)? self) -> Option<(&$($mut)? T, &$($mut)? [T])> {
                match self { [first, rest @ ..] => Some((first, rest)), [] => None }
            }
            #[inline]
            pub const fn $split_last(&$($mut)? self) -> Option<(&$($mut)? T, &$($mut)? [T])> {
                match self { [rest @ .., last] => Some((last, rest)), [] => None }
            }
            #[inline]
            pub const fn $first_chunk<const N: usize>(&$($mut)? self) -> Option<&$($mut)? [T; N]> {
                if self.len() < N { None } else { Some(unsafe { &$($mut)? *(part(self, 0, N) as *mut [T; N]) }) }
            }
            #[inline]
            pub const fn $last_chunk<const N: usize>(&$($mut)? self) -> Option<&$($mut)? [T; N]> {
                Some(some!(self.$split_last_chunk::<N>()).1)
            }
            #[inline]
            pub const fn $split_first_chunk<const N: usize>(
                &$($mut)? self,
            ) -> Option<(&$($mut)? [T; N], &$($mut)? [T])> {
                let (chunk, rest) = some!(self.$split_at_checked(N));
                Some((some!(chunk.$first_chunk::<N>()), rest))
            }
            #[inline]
            pub const fn $split_last_chunk<const N: usize>(
                &$($mut)? self,
            ) -> Option<(&$($mut)? [T], &$($mut)? [T; N])> {
                let (rest, chunk) = self.$split_at(some!(self.len().checked_sub(N)));
                Some((rest, some!(chunk.$first_chunk::<N>())))
            }
            #[inline]
            pub const fn $as_array<const N: usize>(&$($mut)? self) -> Option<&$($mut)? [T; N]> {
                if self.len() == N { self.$first_chunk::<N>() } else { None }
            }
            #[inline]
            #[track_caller]
            pub const fn $split_at(&$($mut)? self, mid: usize) -> (&$($mut)? [T], &$($mut)? [T]) {
                if mid > ptr_metadata::<[T]>(self) { panic_str("mid > len") }
                unsafe { self.$split_at_unchecked(mid) }
            }
            #[inline]
            pub const unsafe fn $split_at_unchecked(&$($mut)? self, mid: usize) -> (&$($mut)? [T], &$($mut)? [T]) {
                let whole: *const [T] = self;
                unsafe { (&$($mut)? *part(whole, 0, mid), &$($mut)? *part(whole, mid, ptr_metadata(whole))) }
            }
            #[inline]
            pub const fn $split_at_checked(&$($mut)? self, mid: usize) -> Option<(&$($mut)? [T], &$($mut)? [T])> {
                if mid > self.len() { None } else { Some(unsafe { self.$split_at_unchecked(mid) }) }
            }
            #[inline]
            pub const unsafe fn $as_chunks_unchecked<const N: usize>(&$($mut)? self) -> &$($mut)? [[T; N]] {
                unsafe { &$($mut)? *ptr_from_parts::<[[T; N]]>(self.as_ptr() as *const (), self.len() / N) }
            }
            #[track_caller]
            pub const fn $as_chunks<const N: usize>(&$($mut)? self) -> (&$($mut)? [[T; N]], &$($mut)? [T]) {
                let (whole, rest) = self.$split_at(self.len() - self.len() % chunks::chunk_size(N));
                (unsafe { whole.$as_chunks_unchecked::<N>() }, rest)
            }
            #[track_caller]
            pub const fn $as_rchunks<const N: usize>(&$($mut)? self) -> (&$($mut)? [T], &$($mut)? [[T; N]]) {
                let (rest, whole) = self.$split_at(self.len() % chunks::chunk_size(N));
                (rest, unsafe { whole.$as_chunks_unchecked::<N>() })
            }
            pub unsafe fn $align_to<U>(&$($mut)? self) -> (&$($mut)? [T], &$($mut)? [U], &$($mut)? [T]) {
                let (head, count, covered) = self.aligned_middle::<U>();
                let (before, rest) = self.$split_at(head);
                let start = if count == 0 { align_of::<U>() as *const () } else { rest.as_ptr() as *const () };
                (before, unsafe { &$($mut)? *ptr_from_parts::<[U]>(start, count) }, rest.$split_at(covered).1)
            }
            pub fn $split_off<'a, R: OneSidedRange<usize>>(
                self: &mut &'a $($mut)? Self, range: R,
            ) -> Option<&'a $($mut)? Self> {
                let (mid, takes_front) = match (range.start_bound(), range.end_bound()) {
                    (_, Bound::Excluded(end)) => (*end, true),
                    (_, Bound::Included(last)) => (some!(last.checked_add(1)), true),
                    (Bound::Included(start), _) => (*start, false),
                    _ => unreachable!(),
                };
                if mid > self.len() { return None; }
                let (front, back) = crate::mem::take(self).$split_at(mid);
                let (taken, left) = if takes_front { (front, back) } else { (back, front) };
                *self = left;
                Some(taken)
            }
            pub fn $split_off_first<'a>(self: &mut &'a $($mut)? Self) -> Option<&'a $($mut)? T> {
                let (first, rest) = some!(crate::mem::take(self).$split_first());
                *self = rest;
                Some(first)
            }
            pub fn $split_off_last<'a>(self: &mut &'a $($mut)? Self) -> Option<&'a $($mut)? T> {
                let (last, rest) = some!(crate::mem::take(self).$split_last());
                *self = rest;
                Some(last)
            }
        }

        impl<T, const N: usize> [[T; N]] {
            pub const fn $as_flattened(&$($mut)? self) -> &$($mut)? [T] {
                let len = self.len().checked_mul(N).expect("slice len overflow");
                unsafe { &$($mut)? *ptr_from_parts::<[T]>(self.as_ptr() as *const (), len) }
            }
        }

        impl<T> Default for &$($mut)? [T] { #[inline] fn default() -> Self { &$($mut)? [] } }
    };
}
accessors! {
    [] first last split_first split_last first_chunk last_chunk split_first_chunk split_last_chunk as_array split_at
    split_at_unchecked split_at_checked as_chunks_unchecked as_chunks as_rchunks align_to split_off split_off_first
    split_off_last as_flattened
}
accessors! {
    [mut] first_mut last_mut split_first_mut split_last_mut first_chunk_mut last_chunk_mut split_first_chunk_mut
    split_last_chunk_mut as_mut_array split_at_mut split_at_mut_unchecked split_at_mut_checked as_chunks_unchecked_mut
    as_chunks_mut as_rchunks_mut align_to_mut split_off_mut split_off_first_mut split_off_last_mut as_flattened_mut
}

impl<T> AsRef<[T]> for [T] { #[inline] fn as_ref(&self) -> &[T] { self } }
impl<T> AsMut<[T]> for [T] { #[inline] fn as_mut(&mut self) -> &mut [T] { self } }
