//! Adaptors that combine several iterators.

use super::{FusedIterator, Map, SizeHint, add_hints, optional_size_hint, min_hint};
use crate::fmt::Debug;

#[must_use = "iterators are lazy and do nothing unless consumed"]
#[derive(Clone, Debug)] pub struct Chain<A, B> { pub(super) a: Option<A>, pub(super) b: Option<B> }

pub fn chain<A: IntoIterator, B: IntoIterator<Item = A::Item>>(a: A, b: B) -> Chain<A::IntoIter, B::IntoIter> {
    a.into_iter().chain(b)
}

impl<A: Iterator, B: Iterator<Item = A::Item>> Iterator for Chain<A, B> {
    type Item = A::Item;
    #[inline]
    fn next(&mut self) -> Option<A::Item> {
        next_or_clear!(self.a, next());
        some!(&mut self.b).next()
    }
    fn size_hint(&self) -> SizeHint { add_hints(optional_size_hint(&self.a), optional_size_hint(&self.b)) }
    fn count(self) -> usize { self.a.map_or(0, A::count) + self.b.map_or(0, B::count) }
    fn last(self) -> Option<A::Item> {
        let last_of_first = self.a.and_then(A::last);
        self.b.and_then(B::last).or(last_of_first)
    }
    fn nth(&mut self, mut n: usize) -> Option<A::Item> {
        // The first iterator's length is counted by stepping, since a size hint may be wrong.
        while let Some(first) = &mut self.a {
            match first.next() {
                Some(item) if n == 0 => return Some(item),
                Some(_) => n -= 1,
                None => self.a = None,
            }
        }
        some!(&mut self.b).nth(n)
    }
}
impl<A: DoubleEndedIterator, B: DoubleEndedIterator<Item = A::Item>> DoubleEndedIterator for Chain<A, B> {
    fn next_back(&mut self) -> Option<A::Item> {
        next_or_clear!(self.b, next_back());
        some!(&mut self.a).next_back()
    }
}
impl<A: FusedIterator, B: FusedIterator<Item = A::Item>> FusedIterator for Chain<A, B> {}
impl<A: Default, B: Default> Default for Chain<A, B> {
    fn default() -> Self { Chain { a: Some(A::default()), b: Some(B::default()) } }
}

#[must_use = "iterators are lazy and do nothing unless consumed"]
#[derive(Clone, Debug)] pub struct Zip<A, B> { pub(super) a: A, pub(super) b: B }

#[inline]
pub fn zip<A: IntoIterator, B: IntoIterator>(a: A, b: B) -> Zip<A::IntoIter, B::IntoIter> { a.into_iter().zip(b) }

impl<A: Iterator, B: Iterator> Iterator for Zip<A, B> {
    type Item = (A::Item, B::Item);
    #[inline] fn next(&mut self) -> Option<(A::Item, B::Item)> { Some((some!(self.a.next()), some!(self.b.next()))) }
    #[inline] fn size_hint(&self) -> SizeHint { min_hint(self.a.size_hint(), self.b.size_hint()) }
}
impl<A, B> DoubleEndedIterator for Zip<A, B>
where A: DoubleEndedIterator + ExactSizeIterator, B: DoubleEndedIterator + ExactSizeIterator {
    fn next_back(&mut self) -> Option<(A::Item, B::Item)> {
        let (a_len, b_len) = (self.a.len(), self.b.len());
        if a_len > b_len { self.a.nth_back(a_len - b_len - 1); }
        if b_len > a_len { self.b.nth_back(b_len - a_len - 1); }
        Some((some!(self.a.next_back()), some!(self.b.next_back())))
    }
}
impl<A: ExactSizeIterator, B: ExactSizeIterator> ExactSizeIterator for Zip<A, B> {}
impl<A: FusedIterator, B: FusedIterator> FusedIterator for Zip<A, B> {}

#[must_use = "iterators are lazy and do nothing unless consumed"]
#[derive(Clone, Debug)] pub struct Cycle<I> { pub(super) orig: I, pub(super) iter: I }

impl<I: Clone + Iterator> Iterator for Cycle<I> {
    type Item = I::Item;
    fn next(&mut self) -> Option<I::Item> {
        if let Some(item) = self.iter.next() { return Some(item); }
        self.iter = self.orig.clone();
        self.iter.next()
    }
    fn size_hint(&self) -> SizeHint {
        match self.orig.size_hint() { (0, Some(0)) => (0, Some(0)), (0, _) => (0, None), _ => (usize::MAX, None) }
    }
}
impl<I: Clone + Iterator> FusedIterator for Cycle<I> {}

/// The state of both flattening adaptors: the outer iterator, and the inner ones begun at each end.
#[derive(Clone, Debug)]
pub(super) struct FlattenState<I, U> { outer: Option<I>, front: Option<U>, back: Option<U> }

impl<I, U> FlattenState<I, U> {
    #[inline] pub(super) fn new(outer: I) -> Self { FlattenState { outer: Some(outer), front: None, back: None } }
}

impl<T: IntoIterator<IntoIter = U>, I: Iterator<Item = T>, U: Iterator> FlattenState<I, U> {
    fn next(&mut self) -> Option<U::Item> {
        loop {
            next_or_clear!(self.front, next());
            let Some(outer) = &mut self.outer else { next_or_clear!(self.back, next()); return None };
            match outer.next() { Some(inner) => self.front = Some(inner.into_iter()), None => self.outer = None }
        }
    }
    fn next_back(&mut self) -> Option<U::Item> where I: DoubleEndedIterator, U: DoubleEndedIterator {
        loop {
            next_or_clear!(self.back, next_back());
            let Some(outer) = &mut self.outer else { next_or_clear!(self.front, next_back()); return None };
            match outer.next_back() { Some(inner) => self.back = Some(inner.into_iter()), None => self.outer = None }
        }
    }
    fn size_hint(&self) -> SizeHint {
        let (lower, upper) = add_hints(optional_size_hint(&self.front), optional_size_hint(&self.back));
        (lower, if let (_, Some(0)) = optional_size_hint(&self.outer) { upper } else { None })
    }
    fn count(self) -> usize {
        let mut count = self.front.map_or(0, U::count);
        if let Some(outer) = self.outer { for inner in outer { count += inner.into_iter().count(); } }
        count + self.back.map_or(0, U::count)
    }
    fn last(self) -> Option<U::Item> {
        let mut last = self.front.and_then(U::last);
        if let Some(outer) = self.outer { for inner in outer { last = inner.into_iter().last().or(last); } }
        self.back.and_then(U::last).or(last)
    }
}

#[must_use = "iterators are lazy and do nothing unless consumed"]
pub struct Flatten<I: Iterator> where I::Item: IntoIterator {
    pub(super) inner: FlattenState<I, <I::Item as IntoIterator>::IntoIter>,
}
clone_fields!([I: Clone + Iterator<Item: IntoIterator<IntoIter: Clone>>] Flatten<I> { inner });
debug_fields!([I: Debug + Iterator<Item: IntoIterator<IntoIter: Debug>>] Flatten<I> { inner });

impl<T: IntoIterator, I: Iterator<Item = T>> Iterator for Flatten<I> {
    type Item = T::Item;
    #[inline] fn next(&mut self) -> Option<T::Item> { self.inner.next() }
    fn count(self) -> usize { self.inner.count() }
    fn last(self) -> Option<T::Item> { self.inner.last() }
    #[inline] fn size_hint(&self) -> SizeHint { self.inner.size_hint() }
}
impl<T: IntoIterator, I: DoubleEndedIterator<Item = T>> DoubleEndedIterator for Flatten<I>
where T::IntoIter: DoubleEndedIterator {
    #[inline] fn next_back(&mut self) -> Option<T::Item> { self.inner.next_back() }
}
impl<T: IntoIterator, I: FusedIterator<Item = T>> FusedIterator for Flatten<I> {}
impl<T: IntoIterator, I: Default + Iterator<Item = T>> Default for Flatten<I> {
    fn default() -> Self { I::default().flatten() }
}

#[must_use = "iterators are lazy and do nothing unless consumed"]
pub struct FlatMap<I, U: IntoIterator, F> { pub(super) inner: FlattenState<Map<I, F>, U::IntoIter> }
clone_fields!([I: Clone, U: Clone + IntoIterator<IntoIter: Clone>, F: Clone] FlatMap<I, U, F> { inner });
debug_fields!([I: Debug, U: IntoIterator<IntoIter: Debug>, F] FlatMap<I, U, F> { inner });

impl<I: Iterator, U: IntoIterator, F: FnMut(I::Item) -> U> Iterator for FlatMap<I, U, F> {
    type Item = U::Item;
    #[inline] fn next(&mut self) -> Option<U::Item> { self.inner.next() }
    fn count(self) -> usize { self.inner.count() }
    fn last(self) -> Option<U::Item> { self.inner.last() }
    #[inline] fn size_hint(&self) -> SizeHint { self.inner.size_hint() }
}
impl<I: DoubleEndedIterator, U: IntoIterator, F: FnMut(I::Item) -> U> DoubleEndedIterator for FlatMap<I, U, F>
where U::IntoIter: DoubleEndedIterator {
    #[inline] fn next_back(&mut self) -> Option<U::Item> { self.inner.next_back() }
}
impl<I: FusedIterator, U: IntoIterator, F: FnMut(I::Item) -> U> FusedIterator for FlatMap<I, U, F> {}
