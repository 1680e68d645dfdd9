//! Comparing and searching slices.

use crate::cmp::Ordering::{self, Equal, Greater, Less};
use crate::cmp::compare_byte_strings;
use crate::intrinsics::{offset, ptr_metadata, type_id};

impl<T: PartialEq<U>, U> PartialEq<[U]> for [T] {
    #[inline]
    fn eq(&self, other: &[U]) -> bool {
        let len = ptr_metadata(self);
        len == ptr_metadata(other) && unsafe {
            T::__runs_equal(self as *const [T] as *const T, other as *const [U] as *const U, len)
        }
    }
}
impl<T: Eq> Eq for [T] {}

impl<T: PartialOrd> PartialOrd for [T] {
    fn partial_cmp(&self, other: &[T]) -> Option<Ordering> {
        if type_id::<T>() == type_id::<u8>() { return Some(unsafe { compare_as_bytes(self, other) }); }
        let mut i = 0;
        while i < self.len() && i < other.len() {
            match T::partial_cmp(&self[i], &other[i]) { Some(Equal) => i += 1, order => return order }
        }
        Some(Ord::cmp(&self.len(), &other.len()))
    }
}

impl<T: Ord> Ord for [T] {
    fn cmp(&self, other: &[T]) -> Ordering {
        if type_id::<T>() == type_id::<u8>() { return unsafe { compare_as_bytes(self, other) }; }
        let mut i = 0;
        while i < self.len() && i < other.len() {
            match T::cmp(&self[i], &other[i]) { Equal => i += 1, order => return order }
        }
        Ord::cmp(&self.len(), &other.len())
    }
}

#[inline]
unsafe fn compare_as_bytes<T>(a: *const [T], b: *const [T]) -> Ordering {
    unsafe { compare_byte_strings(&*(a as *const [u8]), &*(b as *const [u8])) }
}

#[unstable]
pub trait SlicePattern {
    type Item;
    fn elements(&self) -> &[Self::Item];
}

impl<T> SlicePattern for [T] {
    type Item = T;
    #[inline] fn elements(&self) -> &[T] { self }
}

impl<T, const N: usize> SlicePattern for [T; N] {
    type Item = T;
    #[inline] fn elements(&self) -> &[T] { self }
}

impl<T> [T] {
    #[must_use] pub fn contains(&self, needle: &T) -> bool where T: PartialEq {
        let mut i = 0;
        while i < self.len() {
            if self[i] == *needle { return true; }
            i += 1;
        }
        false
    }
    #[must_use] pub fn starts_with(&self, prefix: &[T]) -> bool where T: PartialEq {
        self.len() >= prefix.len() && unsafe { T::__runs_equal(prefix.as_ptr(), self.as_ptr(), prefix.len()) }
    }
    #[must_use] pub fn ends_with(&self, suffix: &[T]) -> bool where T: PartialEq {
        self.len() >= suffix.len() && unsafe {
            T::__runs_equal(suffix.as_ptr(), self.as_ptr().add(self.len() - suffix.len()), suffix.len())
        }
    }
    pub fn strip_prefix<P: SlicePattern<Item = T> + ?Sized>(&self, prefix: &P) -> Option<&[T]> where T: PartialEq {
        let prefix = prefix.elements();
        if self.starts_with(prefix) { Some(self.split_at(prefix.len()).1) } else { None }
    }
    pub fn strip_suffix<P: SlicePattern<Item = T> + ?Sized>(&self, suffix: &P) -> Option<&[T]> where T: PartialEq {
        let suffix = suffix.elements();
        if self.ends_with(suffix) { Some(self.split_at(self.len() - suffix.len()).0) } else { None }
    }

    pub fn binary_search(&self, needle: &T) -> Result<usize, usize> where T: Ord {
        self.binary_search_by(|probe| T::cmp(probe, needle))
    }
    pub fn binary_search_by<'a, F: FnMut(&'a T) -> Ordering>(&'a self, mut order: F) -> Result<usize, usize> {
        // Narrows to the last element that is not greater, so of equal elements the last is found.
        let (first, mut low, mut size) = (self.as_ptr(), 0, self.len());
        if size == 0 { return Err(0); }
        while size > 1 {
            let half = size >> 1;
            if !matches!(order(unsafe { &*offset(first, (low + half) as isize) }), Greater) { low += half; }
            size -= half;
        }
        match order(&self[low]) { Equal => Ok(low), Less => Err(low + 1), Greater => Err(low) }
    }
    pub fn binary_search_by_key<'a, B: Ord, F: FnMut(&'a T) -> B>(
        &'a self, needle: &B, mut key: F,
    ) -> Result<usize, usize> {
        self.binary_search_by(|probe| B::cmp(&key(probe), needle))
    }
    #[must_use] pub fn partition_point<P: FnMut(&T) -> bool>(&self, mut is_before: P) -> usize {
        let (Ok(at) | Err(at)) = self.binary_search_by(|probe| if is_before(probe) { Less } else { Greater });
        at
    }

    #[must_use] pub fn is_sorted(&self) -> bool where T: PartialOrd { self.is_sorted_by(|a, b| *a <= *b) }
    #[must_use] pub fn is_sorted_by<'a, F: FnMut(&'a T, &'a T) -> bool>(&'a self, mut in_order: F) -> bool {
        let mut i = 1;
        while i < self.len() && in_order(&self[i - 1], &self[i]) { i += 1; }
        i >= self.len()
    }
    #[must_use] pub fn is_sorted_by_key<'a, F: FnMut(&'a T) -> K, K: PartialOrd>(&'a self, key: F) -> bool {
        self.iter().is_sorted_by_key(key)
    }
}
