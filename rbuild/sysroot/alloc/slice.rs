//! The methods of slices that allocate.
pub use core::slice::*;

use crate::borrow::ToOwned;
use crate::boxed::Box;
use crate::raw::capacity_overflow;
use crate::merge_sort::sort_by_less;
use crate::sort::stable_sort;
use crate::string::String;
use crate::vec::{Vec, allocate_repeated};
use core::borrow::Borrow;
use core::cmp::Ordering;
use core::intrinsics::{align_of, is_optimized, size_of};

impl<T> [T] {
    pub fn to_vec(&self) -> Vec<T> where T: Clone {
        let mut items = Vec::with_capacity(self.len());
        items.extend_from_slice(self);
        items
    }
    pub fn into_vec(self: Box<Self>) -> Vec<T> {
        let len = self.len();
        unsafe { Vec::from_raw_parts(Box::into_raw(self) as *mut T, len, len) }
    }
    pub fn repeat(&self, count: usize) -> Vec<T> where T: Copy {
        let Some(len) = self.len().checked_mul(count) else { capacity_overflow() };
        unsafe {
            let block = allocate_repeated(
                self.as_ptr() as *const u8, !0, count, self.len() * size_of::<T>(), align_of::<T>()
            );
            Vec::from_raw_parts(block as *mut T, len, len)
        }
    }
    pub fn concat<Item: ?Sized>(&self) -> <Self as Concat<Item>>::Output where Self: Concat<Item> {
        Concat::concat(self)
    }
    pub fn join<Separator>(&self, separator: Separator) -> <Self as Join<Separator>>::Output
    where Self: Join<Separator> {
        Join::join(self, separator)
    }
    pub fn connect<Separator>(&self, separator: Separator) -> <Self as Join<Separator>>::Output
    where Self: Join<Separator> {
        Join::join(self, separator)
    }

    pub fn sort(&mut self) where T: Ord {
        unsafe fn less<T: Ord>(_: *mut u8, a: *const u8, b: *const u8) -> bool {
            unsafe { T::lt(&*(a as *const T), &*(b as *const T)) }
        }
        if is_optimized() { return sort_by_less(self, &mut T::lt); }
        unsafe { stable_sort(self as *mut [T] as *mut u8, self.len(), size_of::<T>(), 0 as *mut u8, less::<T>) }
    }
    pub fn sort_by<F: FnMut(&T, &T) -> Ordering>(&mut self, mut compare: F) {
        unsafe fn less<T, F: FnMut(&T, &T) -> Ordering>(compare: *mut u8, a: *const u8, b: *const u8) -> bool {
            unsafe { ((*(compare as *mut F))(&*(a as *const T), &*(b as *const T)) as i8) < 0 }
        }
        if is_optimized() { return sort_by_less(self, &mut |a: &T, b: &T| compare(a, b).is_lt()); }
        let compare = &raw mut compare as *mut u8;
        unsafe { stable_sort(self as *mut [T] as *mut u8, self.len(), size_of::<T>(), compare, less::<T, F>) }
    }
    pub fn sort_by_key<K: Ord, F: FnMut(&T) -> K>(&mut self, mut key: F) {
        unsafe fn less<T, K: Ord, F: FnMut(&T) -> K>(key: *mut u8, a: *const u8, b: *const u8) -> bool {
            unsafe { K::lt(&(*(key as *mut F))(&*(a as *const T)), &(*(key as *mut F))(&*(b as *const T))) }
        }
        if is_optimized() { return sort_by_less(self, &mut |a: &T, b: &T| key(a) < key(b)); }
        let key = &raw mut key as *mut u8;
        unsafe { stable_sort(self as *mut [T] as *mut u8, self.len(), size_of::<T>(), key, less::<T, K, F>) }
    }
    pub fn sort_by_cached_key<K: Ord, F: FnMut(&T) -> K>(&mut self, mut key: F) {
        if self.len() < 2 { return; }
        let mut keys = Vec::with_capacity(self.len());
        for item in self.iter() { keys.push((key(item), keys.len())); }
        keys.sort_by(|a, b| K::cmp(&a.0, &b.0));
        for target in 0..self.len() {
            // An element before `target` has been swapped out; follow the indices to its current position.
            let mut source = keys[target].1;
            while source < target { source = keys[source].1; }
            keys[target].1 = source;
            self.swap(target, source);
        }
    }
}

impl [u8] {
    #[must_use]
    pub fn to_ascii_uppercase(&self) -> Vec<u8> {
        let mut bytes = self.to_vec();
        bytes.make_ascii_uppercase();
        bytes
    }
    #[must_use]
    pub fn to_ascii_lowercase(&self) -> Vec<u8> {
        let mut bytes = self.to_vec();
        bytes.make_ascii_lowercase();
        bytes
    }
}

#[unstable]
pub trait Concat<Item: ?Sized> {
    type Output;
    fn concat(slice: &Self) -> Self::Output;
}

#[unstable]
pub trait Join<Separator> {
    type Output;
    fn join(slice: &Self, separator: Separator) -> Self::Output;
}

impl<T: Clone, V: Borrow<[T]>> Concat<T> for [V] {
    type Output = Vec<T>;
    fn concat(slice: &[V]) -> Vec<T> { <[V] as Join<&[T]>>::join(slice, &[]) }
}
impl<T: Clone, V: Borrow<[T]>> Join<&T> for [V] {
    type Output = Vec<T>;
    fn join(slice: &[V], separator: &T) -> Vec<T> { <[V] as Join<&[T]>>::join(slice, from_ref(separator)) }
}
impl<T: Clone, V: Borrow<[T]>> Join<&[T]> for [V] {
    type Output = Vec<T>;
    fn join(slice: &[V], separator: &[T]) -> Vec<T> {
        let (mut joined, mut index) = (Vec::new(), 0);
        while index < slice.len() {
            if index > 0 { joined.extend_from_slice(separator); }
            joined.extend_from_slice(V::borrow(&slice[index]));
            index += 1;
        }
        joined
    }
}
impl<S: Borrow<str>> Concat<str> for [S] {
    type Output = String;
    fn concat(slice: &[S]) -> String { <[S] as Join<&str>>::join(slice, "") }
}
impl<S: Borrow<str>> Join<&str> for [S] {
    type Output = String;
    fn join(slice: &[S], separator: &str) -> String {
        let (mut joined, mut index) = (String::new(), 0);
        while index < slice.len() {
            if index > 0 { joined.push_str(separator); }
            joined.push_str(S::borrow(&slice[index]));
            index += 1;
        }
        joined
    }
}

impl<T: Clone> ToOwned for [T] {
    type Owned = Vec<T>;
    #[inline]
    fn to_owned(&self) -> Vec<T> { self.to_vec() }
    fn clone_into(&self, target: &mut Vec<T>) {
        target.truncate(self.len());
        let (shared, rest) = self.split_at(target.len());
        target.clone_from_slice(shared);
        target.extend_from_slice(rest);
    }
}
