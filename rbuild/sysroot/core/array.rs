//! Arrays.

use crate::borrow::{Borrow, BorrowMut};
use crate::cmp::Ordering;
use crate::convert::Infallible;
use crate::fmt::{self, Formatter};
use crate::hash::{Hash, Hasher};
use crate::intrinsics::{self, clone_is_copy, needs_drop, offset, read};
use crate::iter::{FusedIterator, SizeHint};
use crate::mem::MaybeUninit;
use crate::ops::{Index, IndexMut};
use crate::slice::{Iter, IterMut, part};

/// Drops the initialized elements if the construction of the next one panics.
struct PartialInitGuard<T> { first: *mut T, len: usize }

impl<T> Drop for PartialInitGuard<T> {
    fn drop(&mut self) {
        if needs_drop::<T>() {
            unsafe { intrinsics::drop_in_place(crate::ptr::slice_from_raw_parts_mut(self.first, self.len)) }
        }
    }
}

pub(crate) unsafe fn fill_from_fn<T, F: FnMut(usize) -> T>(first: *mut T, len: usize, mut f: F) {
    let mut written = PartialInitGuard { first, len: 0 };
    while written.len < len {
        unsafe { intrinsics::write(offset(first, written.len as isize), f(written.len)) };
        written.len += 1;
    }
    intrinsics::forget(written)
}

#[inline]
pub fn from_fn<T, const N: usize, F: FnMut(usize) -> T>(f: F) -> [T; N] {
    let mut array = MaybeUninit::<[T; N]>::uninit();
    unsafe {
        fill_from_fn(&raw mut array as *mut T, N, f);
        array.assume_init()
    }
}

#[must_use] pub fn repeat<T: Clone, const N: usize>(value: T) -> [T; N] {
    let mut copies = crate::iter::repeat_n(value, N);
    from_fn(|_| unsafe { copies.next().unwrap_unchecked() })
}

#[inline] pub const fn from_ref<T>(element: &T) -> &[T; 1] { unsafe { &*(element as *const T as *const [T; 1]) } }
#[inline]
pub const fn from_mut<T>(element: &mut T) -> &mut [T; 1] { unsafe { &mut *(element as *mut T as *mut [T; 1]) } }

impl<T, const N: usize> [T; N] {
    #[must_use] pub fn map<F: FnMut(T) -> U, U>(self, mut f: F) -> [U; N] {
        let mut elements = IntoIter::new(self);
        from_fn(|_| f(unsafe { elements.next().unwrap_unchecked() }))
    }
    #[inline] pub const fn as_slice(&self) -> &[T] { self }
    #[inline] pub const fn as_mut_slice(&mut self) -> &mut [T] { self }
    pub const fn each_ref(&self) -> [&T; N] {
        unsafe { intrinsics::transmute_unchecked(Self::addresses(self as *const Self as *mut T)) }
    }
    pub const fn each_mut(&mut self) -> [&mut T; N] {
        unsafe { intrinsics::transmute_unchecked(Self::addresses(self as *mut Self as *mut T)) }
    }
    const fn addresses(first: *mut T) -> [*mut T; N] {
        let (mut addresses, mut i) = ([first; N], 0);
        while i < N {
            addresses[i] = unsafe { offset(first, i as isize) };
            i += 1;
        }
        addresses
    }
}

impl<T: Copy, const N: usize> Copy for [T; N] {}
impl<T: Clone, const N: usize> Clone for [T; N] {
    #[inline]
    fn clone(&self) -> Self {
        if clone_is_copy::<T>() { unsafe { read(self) } } else { from_fn(|i| T::clone(&self[i])) }
    }
}

impl<T> Default for [T; 0] { fn default() -> Self { [] } }

macro_rules! defaults {
    ($($N:literal)*) => { $(impl<T: Default> Default for [T; $N] { fn default() -> Self { defaults() } })* };
}
defaults!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32);

fn defaults<T: Default, const N: usize>() -> [T; N] { from_fn(|_| T::default()) }

impl<T, const N: usize> AsRef<[T]> for [T; N] { #[inline] fn as_ref(&self) -> &[T] { self } }
impl<T, const N: usize> AsMut<[T]> for [T; N] { #[inline] fn as_mut(&mut self) -> &mut [T] { self } }
impl<T, const N: usize> Borrow<[T]> for [T; N] { #[inline] fn borrow(&self) -> &[T] { self } }
impl<T, const N: usize> BorrowMut<[T]> for [T; N] { #[inline] fn borrow_mut(&mut self) -> &mut [T] { self } }
impl<T: Hash, const N: usize> Hash for [T; N] {
    fn hash<H: Hasher>(&self, state: &mut H) { <[T] as Hash>::hash(self, state) }
}
impl<T: fmt::Debug, const N: usize> fmt::Debug for [T; N] {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result { <[T] as fmt::Debug>::fmt(self, f) }
}
impl<T: Eq, const N: usize> Eq for [T; N] {}
impl<T: PartialOrd, const N: usize> PartialOrd for [T; N] {
    #[inline] fn partial_cmp(&self, other: &Self) -> Option<Ordering> { <[T] as PartialOrd>::partial_cmp(self, other) }
}
impl<T: Ord, const N: usize> Ord for [T; N] {
    #[inline] fn cmp(&self, other: &Self) -> Ordering { <[T] as Ord>::cmp(self, other) }
}

macro_rules! equal_as_slices {
    ($($Left:ty, $Right:ty;)*) => {$(
        impl<T: PartialEq<U>, U, const N: usize> PartialEq<$Right> for $Left {
            #[inline] fn eq(&self, other: &$Right) -> bool { <[T] as PartialEq<[U]>>::eq(self, other) }
        }
    )*};
}
equal_as_slices!(
    [T; N], [U; N]; [T; N], [U]; [T], [U; N]; [T; N], &[U]; &[T], [U; N]; [T; N], &mut [U]; &mut [T], [U; N];
);

impl<T, I, const N: usize> Index<I> for [T; N] where [T]: Index<I> {
    type Output = <[T] as Index<I>>::Output;
    #[inline] #[track_caller] fn index(&self, index: I) -> &Self::Output { <[T] as Index<I>>::index(self, index) }
}
impl<T, I, const N: usize> IndexMut<I> for [T; N] where [T]: IndexMut<I> {
    #[inline]
    #[track_caller]
    fn index_mut(&mut self, index: I) -> &mut Self::Output {
        <[T] as IndexMut<I>>::index_mut(self, index)
    }
}

#[derive(Debug, Copy, Clone)]
pub struct TryFromSliceError(());
error_message!(TryFromSliceError, "could not convert slice to array");

impl From<Infallible> for TryFromSliceError { fn from(never: Infallible) -> Self { match never {} } }

macro_rules! from_slices {
    ($($From:ty => $To:ty [$($bound:tt)*] [$($take:tt)*];)*) => {$(
        impl<'a, T: $($bound)*, const N: usize> TryFrom<$From> for $To {
            type Error = TryFromSliceError;
            #[inline]
            fn try_from(slice: $From) -> Result<Self, TryFromSliceError> {
                if slice.len() == N {
                    Ok(unsafe { $($take)* *(slice.as_ptr() as *mut [T; N]) })
                } else {
                    Err(TryFromSliceError(()))
                }
            }
        }
    )*};
}
from_slices! {
    &'a [T] => [T; N] [Copy] [];
    &'a mut [T] => [T; N] [Copy] [];
    &'a [T] => &'a [T; N] [Sized] [&];
    &'a mut [T] => &'a mut [T; N] [Sized] [&mut];
}

into_iterator!(['a, T, const N: usize] &'a [T; N], &'a T, Iter<'a, T>, array => <[T]>::iter(array));
into_iterator!(['a, T, const N: usize] &'a mut [T; N], &'a mut T, IterMut<'a, T>, array => <[T]>::iter_mut(array));
into_iterator!([T, const N: usize] [T; N], T, IntoIter<T, N>, array => IntoIter::new(array));

/// Owns the elements `start..end`.
pub struct IntoIter<T, const N: usize> { data: MaybeUninit<[T; N]>, start: usize, end: usize }

impl<T, const N: usize> IntoIter<T, N> {
    #[inline] #[deprecated]
    pub fn new(array: [T; N]) -> Self { IntoIter { data: MaybeUninit::new(array), start: 0, end: N } }
    pub fn as_slice(&self) -> &[T] { unsafe { &*part::<T>(self.data.as_ptr(), self.start, self.end) } }
    pub fn as_mut_slice(&mut self) -> &mut [T] { unsafe { &mut *part::<T>(self.data.as_ptr(), self.start, self.end) } }
}

impl<T, const N: usize> Iterator for IntoIter<T, N> {
    type Item = T;
    #[inline]
    fn next(&mut self) -> Option<T> {
        let at = self.start;
        if at == self.end { return None; }
        self.start = at + 1;
        Some(unsafe { read(offset(&raw const self.data as *const T, at as isize)) })
    }
    #[inline] fn size_hint(&self) -> SizeHint { (self.end - self.start, Some(self.end - self.start)) }
}
impl<T, const N: usize> DoubleEndedIterator for IntoIter<T, N> {
    #[inline]
    fn next_back(&mut self) -> Option<T> {
        if self.start == self.end { return None; }
        self.end -= 1;
        Some(unsafe { read(offset(&raw const self.data as *const T, self.end as isize)) })
    }
}
impl<T, const N: usize> ExactSizeIterator for IntoIter<T, N> {}
impl<T, const N: usize> FusedIterator for IntoIter<T, N> {}
impl<T, const N: usize> Drop for IntoIter<T, N> {
    #[inline]
    fn drop(&mut self) {
        if needs_drop::<T>() { unsafe { intrinsics::drop_in_place::<[T]>(self.as_mut_slice()) } }
    }
}
impl<T, const N: usize> Default for IntoIter<T, N> {
    fn default() -> Self { IntoIter { data: MaybeUninit::uninit(), start: 0, end: 0 } }
}
impl<T: Clone, const N: usize> Clone for IntoIter<T, N> {
    fn clone(&self) -> Self {
        let (mut copy, source) = (Self::default(), self.as_slice());
        unsafe { fill_from_fn(&raw mut copy.data as *mut T, source.len(), |i| source[i].clone()) };
        copy.end = source.len();
        copy
    }
}
impl<T: fmt::Debug, const N: usize> fmt::Debug for IntoIter<T, N> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result { f.__debug_tuple("IntoIter", &[&self.as_slice()]) }
}
