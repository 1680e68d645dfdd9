//! Iterators over fixed-length chunks and windows.

use super::part;
use crate::iter::{FusedIterator, SizeHint};
use crate::panicking::panic_str;

#[inline]
#[track_caller]
pub(super) const fn chunk_size(size: usize) -> usize {
    if size == 0 { panic_str("chunk size must be non-zero") } else { size }
}

/// The length of the last chunk when `len` elements are divided into chunks of `size`.
#[inline] fn last_chunk_len(len: usize, size: usize) -> usize { if len % size == 0 { size } else { len % size } }
#[inline] fn first_chunk_len(len: usize, size: usize) -> usize { if len < size { len } else { size } }

/// Splits `$count` elements off the front or the back of `$slice`.
macro_rules! split_chunk {
    (front $slice:expr, $count:expr, $($mut:tt)?) => {{
        let (whole, count): (*const [T], usize) = (&raw const *$slice, $count);
        unsafe { $slice = &$($mut)? *part(whole, count, whole.len()); &$($mut)? *part(whole, 0, count) }
    }};
    (back $slice:expr, $count:expr, $($mut:tt)?) => {{
        let (whole, count): (*const [T], usize) = (&raw const *$slice, $count);
        unsafe {
            $slice = &$($mut)? *part(whole, 0, whole.len() - count);
            &$($mut)? *part(whole, whole.len() - count, whole.len())
        }
    }};
}

macro_rules! chunk_iterator {
    ($Name:ident $forward:ident $backward:ident $($mut:tt)?) => {
        impl<'a, T> Iterator for $Name<'a, T> {
            type Item = &'a $($mut)? [T];
            #[inline]
            fn next(&mut self) -> Option<&'a $($mut)? [T]> {
                if self.v.is_empty() {
                    None
                } else {
                    Some(split_chunk!($forward self.v, first_chunk_len(self.v.len(), self.chunk_size), $($mut)?))
                }
            }
            #[inline]
            fn size_hint(&self) -> SizeHint {
                let count = self.v.len().div_ceil(self.chunk_size);
                (count, Some(count))
            }
            fn nth(&mut self, n: usize) -> Option<&'a $($mut)? [T]> {
                split_chunk!(
                    $forward self.v, first_chunk_len(self.v.len(), n.saturating_mul(self.chunk_size)), $($mut)?
                );
                self.next()
            }
            fn count(self) -> usize { self.len() }
            fn last(mut self) -> Option<&'a $($mut)? [T]> { self.next_back() }
        }
        impl<'a, T> DoubleEndedIterator for $Name<'a, T> {
            fn next_back(&mut self) -> Option<&'a $($mut)? [T]> {
                if self.v.is_empty() {
                    None
                } else {
                    Some(split_chunk!($backward self.v, last_chunk_len(self.v.len(), self.chunk_size), $($mut)?))
                }
            }
        }
        impl<T> ExactSizeIterator for $Name<'_, T> {}
        impl<T> FusedIterator for $Name<'_, T> {}
    };
}

macro_rules! chunks {
    ($Name:ident $method:ident $Exact:ident $exact:ident $forward:ident $backward:ident $($mut:tt)?) => {
        #[derive(Debug)] pub struct $Name<'a, T: 'a> { v: &'a $($mut)? [T], chunk_size: usize }
        #[derive(Debug)] pub struct $Exact<'a, T: 'a> { v: &'a $($mut)? [T], rem: &'a $($mut)? [T], chunk_size: usize }
        impl<T> [T] {
            #[inline]
            #[track_caller]
            pub const fn $method(&$($mut)? self, size: usize) -> $Name<'_, T> {
                $Name { v: self, chunk_size: chunk_size(size) }
            }
            #[inline]
            #[track_caller]
            pub const fn $exact(&$($mut)? self, size: usize) -> $Exact<'_, T> {
                let mut v = self;
                let rem = split_chunk!($backward v, v.len() % chunk_size(size), $($mut)?);
                $Exact { v, rem, chunk_size: size }
            }
        }
        chunk_iterator!($Name $forward $backward $($mut)?);
        chunk_iterator!($Exact $forward $backward $($mut)?);
    };
}
chunks!(Chunks chunks ChunksExact chunks_exact front back);
chunks!(ChunksMut chunks_mut ChunksExactMut chunks_exact_mut front back mut);
chunks!(RChunks rchunks RChunksExact rchunks_exact back front);
chunks!(RChunksMut rchunks_mut RChunksExactMut rchunks_exact_mut back front mut);
clone_fields!([T] Chunks<'_, T> { v chunk_size });
clone_fields!([T] RChunks<'_, T> { v chunk_size });
clone_fields!([T] ChunksExact<'_, T> { v rem chunk_size });
clone_fields!([T] RChunksExact<'_, T> { v rem chunk_size });

impl<'a, T> ChunksExact<'a, T> { #[inline] #[must_use] pub const fn remainder(&self) -> &'a [T] { self.rem } }
impl<'a, T> RChunksExact<'a, T> { #[inline] #[must_use] pub const fn remainder(&self) -> &'a [T] { self.rem } }
impl<'a, T> ChunksExactMut<'a, T> { #[inline] #[must_use] pub const fn into_remainder(self) -> &'a mut [T] { self.rem } }
impl<'a, T> RChunksExactMut<'a, T> { #[inline] #[must_use] pub const fn into_remainder(self) -> &'a mut [T] { self.rem } }

#[derive(Debug)] pub struct Windows<'a, T: 'a> { v: &'a [T], size: usize }
#[derive(Debug)] pub struct ArrayWindows<'a, T: 'a, const N: usize> { windows: Windows<'a, T> }
clone_fields!([T] Windows<'_, T> { v size });
clone_fields!([T, const N: usize] ArrayWindows<'_, T, N> { windows });

impl<T> [T] {
    #[inline]
    #[track_caller]
    pub const fn windows(&self, size: usize) -> Windows<'_, T> {
        if size == 0 { panic_str("window size must be non-zero") }
        Windows { v: self, size }
    }
    #[inline]
    #[track_caller]
    pub const fn array_windows<const N: usize>(&self) -> ArrayWindows<'_, T, N> {
        ArrayWindows { windows: self.windows(N) }
    }
}

impl<'a, T> Iterator for Windows<'a, T> {
    type Item = &'a [T];
    #[inline]
    fn next(&mut self) -> Option<&'a [T]> {
        let whole = self.v;
        if whole.len() < self.size { return None; }
        unsafe {
            self.v = &*part(whole, 1, whole.len());
            Some(&*part(whole, 0, self.size))
        }
    }
    #[inline]
    fn size_hint(&self) -> SizeHint {
        let count = self.v.len().saturating_sub(self.size - 1);
        (count, Some(count))
    }
    fn nth(&mut self, n: usize) -> Option<&'a [T]> {
        split_chunk!(front self.v, first_chunk_len(self.v.len(), n),);
        self.next()
    }
    fn count(self) -> usize { self.len() }
    fn last(mut self) -> Option<&'a [T]> { self.next_back() }
}
impl<'a, T> DoubleEndedIterator for Windows<'a, T> {
    fn next_back(&mut self) -> Option<&'a [T]> {
        let window = &self.v[some!(self.v.len().checked_sub(self.size))..];
        split_chunk!(back self.v, 1,);
        Some(window)
    }
}
impl<T> ExactSizeIterator for Windows<'_, T> {}
impl<T> FusedIterator for Windows<'_, T> {}

impl<'a, T, const N: usize> Iterator for ArrayWindows<'a, T, N> {
    type Item = &'a [T; N];
    #[inline] fn next(&mut self) -> Option<&'a [T; N]> { some!(self.windows.next()).first_chunk() }
    fn size_hint(&self) -> SizeHint { self.windows.size_hint() }
    fn nth(&mut self, n: usize) -> Option<&'a [T; N]> { some!(self.windows.nth(n)).first_chunk() }
}
impl<'a, T, const N: usize> DoubleEndedIterator for ArrayWindows<'a, T, N> {
    fn next_back(&mut self) -> Option<&'a [T; N]> { some!(self.windows.next_back()).first_chunk() }
}
impl<T, const N: usize> ExactSizeIterator for ArrayWindows<'_, T, N> {}
impl<T, const N: usize> FusedIterator for ArrayWindows<'_, T, N> {}
