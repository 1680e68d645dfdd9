//! Adaptors that map items one to one.

use super::{FusedIterator, SizeHint};
use crate::fmt::Debug;

#[must_use = "iterators are lazy and do nothing unless consumed"]
#[derive(Clone)] pub struct Map<I, F> { pub(super) iter: I, pub(super) f: F }
debug_fields!([I: Debug, F] Map<I, F> { iter });

impl<B, I: Iterator, F: FnMut(I::Item) -> B> Iterator for Map<I, F> {
    type Item = B;
    #[inline] fn next(&mut self) -> Option<B> { Some((self.f)(some!(self.iter.next()))) }
    #[inline] fn size_hint(&self) -> SizeHint { self.iter.size_hint() }
}
impl<B, I: DoubleEndedIterator, F: FnMut(I::Item) -> B> DoubleEndedIterator for Map<I, F> {
    #[inline] fn next_back(&mut self) -> Option<B> { Some((self.f)(some!(self.iter.next_back()))) }
}
impl<B, I: ExactSizeIterator, F: FnMut(I::Item) -> B> ExactSizeIterator for Map<I, F> {
    #[inline] fn len(&self) -> usize { self.iter.len() }
}
impl<B, I: FusedIterator, F: FnMut(I::Item) -> B> FusedIterator for Map<I, F> {}

#[must_use = "iterators are lazy and do nothing unless consumed"]
#[derive(Clone)] pub struct Inspect<I, F> { pub(super) iter: I, pub(super) f: F }
debug_fields!([I: Debug, F] Inspect<I, F> { iter });

impl<I: Iterator, F: FnMut(&I::Item)> Iterator for Inspect<I, F> {
    type Item = I::Item;
    fn next(&mut self) -> Option<I::Item> { self.iter.next().inspect(&mut self.f) }
    #[inline] fn size_hint(&self) -> SizeHint { self.iter.size_hint() }
}
impl<I: DoubleEndedIterator, F: FnMut(&I::Item)> DoubleEndedIterator for Inspect<I, F> {
    fn next_back(&mut self) -> Option<I::Item> { self.iter.next_back().inspect(&mut self.f) }
}
impl<I: ExactSizeIterator, F: FnMut(&I::Item)> ExactSizeIterator for Inspect<I, F> {
    fn len(&self) -> usize { self.iter.len() }
}
impl<I: FusedIterator, F: FnMut(&I::Item)> FusedIterator for Inspect<I, F> {}

#[must_use = "iterators are lazy and do nothing unless consumed"]
#[derive(Clone, Debug, Default)] pub struct Copied<I> { pub(super) it: I }
#[must_use = "iterators are lazy and do nothing unless consumed"]
#[derive(Clone, Debug, Default)] pub struct Cloned<I> { pub(super) it: I }

impl<'a, T: Copy + 'a, I: Iterator<Item = &'a T>> Iterator for Copied<I> {
    type Item = T;
    #[inline] fn next(&mut self) -> Option<T> { Some(*some!(self.it.next())) }
    #[inline] fn size_hint(&self) -> SizeHint { self.it.size_hint() }
    #[inline] fn nth(&mut self, n: usize) -> Option<T> { Some(*some!(self.it.nth(n))) }
    fn last(self) -> Option<T> { self.it.last().copied() }
    fn count(self) -> usize { self.it.count() }
}
impl<'a, T: Copy + 'a, I: DoubleEndedIterator<Item = &'a T>> DoubleEndedIterator for Copied<I> {
    #[inline] fn next_back(&mut self) -> Option<T> { Some(*some!(self.it.next_back())) }
}
impl<'a, T: Copy + 'a, I: ExactSizeIterator<Item = &'a T>> ExactSizeIterator for Copied<I> {
    #[inline] fn len(&self) -> usize { self.it.len() }
}
impl<'a, T: Copy + 'a, I: FusedIterator<Item = &'a T>> FusedIterator for Copied<I> {}

impl<'a, T: Clone + 'a, I: Iterator<Item = &'a T>> Iterator for Cloned<I> {
    type Item = T;
    #[inline] fn next(&mut self) -> Option<T> { Some(T::clone(some!(self.it.next()))) }
    #[inline] fn size_hint(&self) -> SizeHint { self.it.size_hint() }
}
impl<'a, T: Clone + 'a, I: DoubleEndedIterator<Item = &'a T>> DoubleEndedIterator for Cloned<I> {
    #[inline] fn next_back(&mut self) -> Option<T> { Some(T::clone(some!(self.it.next_back()))) }
}
impl<'a, T: Clone + 'a, I: ExactSizeIterator<Item = &'a T>> ExactSizeIterator for Cloned<I> {
    #[inline] fn len(&self) -> usize { self.it.len() }
}
impl<'a, T: Clone + 'a, I: FusedIterator<Item = &'a T>> FusedIterator for Cloned<I> {}

#[must_use = "iterators are lazy and do nothing unless consumed"]
#[derive(Clone, Debug, Default)] pub struct Enumerate<I> { pub(super) iter: I, pub(super) count: usize }

impl<I: Iterator> Iterator for Enumerate<I> {
    type Item = (usize, I::Item);
    #[inline]
    fn next(&mut self) -> Option<(usize, I::Item)> {
        let item = some!(self.iter.next());
        let index = self.count;
        self.count = index + 1;
        Some((index, item))
    }
    #[inline] fn size_hint(&self) -> SizeHint { self.iter.size_hint() }
    fn nth(&mut self, n: usize) -> Option<(usize, I::Item)> {
        let item = some!(self.iter.nth(n));
        self.count += n + 1;
        Some((self.count - 1, item))
    }
    fn count(self) -> usize { self.iter.count() }
}
impl<I: ExactSizeIterator + DoubleEndedIterator> DoubleEndedIterator for Enumerate<I> {
    #[inline]
    fn next_back(&mut self) -> Option<(usize, I::Item)> {
        let item = some!(self.iter.next_back());
        Some((self.count + self.iter.len(), item))
    }
    fn nth_back(&mut self, n: usize) -> Option<(usize, I::Item)> {
        let item = some!(self.iter.nth_back(n));
        Some((self.count + self.iter.len(), item))
    }
}
impl<I: ExactSizeIterator> ExactSizeIterator for Enumerate<I> { #[inline] fn len(&self) -> usize { self.iter.len() } }
impl<I: FusedIterator> FusedIterator for Enumerate<I> {}

#[must_use = "iterators are lazy and do nothing unless consumed"]
#[derive(Clone, Debug, Default)] pub struct Rev<T> { pub(super) iter: T }

impl<I: DoubleEndedIterator> Iterator for Rev<I> {
    type Item = I::Item;
    #[inline] fn next(&mut self) -> Option<I::Item> { self.iter.next_back() }
    #[inline] fn size_hint(&self) -> SizeHint { self.iter.size_hint() }
    #[inline] fn nth(&mut self, n: usize) -> Option<I::Item> { self.iter.nth_back(n) }
}
impl<I: DoubleEndedIterator> DoubleEndedIterator for Rev<I> {
    #[inline] fn next_back(&mut self) -> Option<I::Item> { self.iter.next() }
    #[inline] fn nth_back(&mut self, n: usize) -> Option<I::Item> { self.iter.nth(n) }
}
impl<I: ExactSizeIterator + DoubleEndedIterator> ExactSizeIterator for Rev<I> {
    #[inline] fn len(&self) -> usize { self.iter.len() }
}
impl<I: FusedIterator + DoubleEndedIterator> FusedIterator for Rev<I> {}

#[must_use = "iterators are lazy and do nothing unless consumed"]
#[derive(Clone, Debug)] pub struct Fuse<I> { pub(super) iter: Option<I> }

impl<I: Iterator> Iterator for Fuse<I> {
    type Item = I::Item;
    #[inline] fn next(&mut self) -> Option<I::Item> { next_or_clear!(self.iter, next()); None }
    #[inline] fn size_hint(&self) -> SizeHint { super::optional_size_hint(&self.iter) }
    fn nth(&mut self, n: usize) -> Option<I::Item> { next_or_clear!(self.iter, nth(n)); None }
    fn count(self) -> usize { self.iter.map_or(0, I::count) }
    fn last(self) -> Option<I::Item> { self.iter.and_then(I::last) }
}
impl<I: DoubleEndedIterator> DoubleEndedIterator for Fuse<I> {
    #[inline] fn next_back(&mut self) -> Option<I::Item> { next_or_clear!(self.iter, next_back()); None }
    fn nth_back(&mut self, n: usize) -> Option<I::Item> { next_or_clear!(self.iter, nth_back(n)); None }
}
impl<I: ExactSizeIterator> ExactSizeIterator for Fuse<I> {}
impl<I: Iterator> FusedIterator for Fuse<I> {}
impl<I: Default> Default for Fuse<I> { fn default() -> Self { Fuse { iter: Some(I::default()) } } }

#[must_use = "iterators are lazy and do nothing unless consumed"]
#[derive(Clone)] pub struct MapWhile<I, P> { pub(super) iter: I, pub(super) predicate: P }
debug_fields!([I: Debug, P] MapWhile<I, P> { iter });

impl<B, I: Iterator, P: FnMut(I::Item) -> Option<B>> Iterator for MapWhile<I, P> {
    type Item = B;
    #[inline] fn next(&mut self) -> Option<B> { (self.predicate)(some!(self.iter.next())) }
    #[inline] fn size_hint(&self) -> SizeHint { (0, self.iter.size_hint().1) }
}

#[must_use = "iterators are lazy and do nothing unless consumed"]
#[derive(Clone)] pub struct Scan<I, St, F> { pub(super) iter: I, pub(super) state: St, pub(super) f: F }
debug_fields!([I: Debug, St: Debug, F] Scan<I, St, F> { iter state });

impl<B, I: Iterator, St, F: FnMut(&mut St, I::Item) -> Option<B>> Iterator for Scan<I, St, F> {
    type Item = B;
    #[inline]
    fn next(&mut self) -> Option<B> {
        let item = some!(self.iter.next());
        (self.f)(&mut self.state, item)
    }
    #[inline] fn size_hint(&self) -> SizeHint { (0, self.iter.size_hint().1) }
}
