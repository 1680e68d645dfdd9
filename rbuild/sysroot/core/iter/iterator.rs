//! The `Iterator` trait. Every consumer is a plain loop over `next`, so that it costs one instance.

use super::{Chain, Cloned, Copied, Cycle, Enumerate, Filter, FilterMap, FlatMap, Flatten, Fuse, Inspect, Map, MapWhile};
use super::{Peekable, Product, Rev, Scan, Skip, SkipWhile, StepBy, Sum, Take, TakeWhile, Zip};
use crate::cmp::Ordering::{self, Equal, Greater, Less};
use crate::ops::{ControlFlow, Try};

/// An allocation for `capacity` items, of which `len` from index `head` on are initialized.
#[doc(hidden)]
#[unstable]
pub struct OwnedBuffer { pub start: *const u8, pub capacity: usize, pub head: usize, pub len: usize }

#[must_use = "iterators are lazy and do nothing unless consumed"]
pub trait Iterator {
    type Item;
    fn next(&mut self) -> Option<Self::Item>;
    #[inline] fn size_hint(&self) -> (usize, Option<usize>) { (0, None) }

    /// Moves out the allocation of an iterator that owns its items in a ring buffer, and leaves the iterator empty.
    #[doc(hidden)]
    #[unstable]
    #[inline]
    fn __take_buffer(&mut self) -> Option<OwnedBuffer> where Self: Sized { None }

    fn count(mut self) -> usize where Self: Sized {
        let mut count = 0;
        while let Some(_) = self.next() { count += 1; }
        count
    }
    fn last(mut self) -> Option<Self::Item> where Self: Sized {
        let mut last = None;
        while let Some(item) = self.next() { last = Some(item); }
        last
    }
    fn nth(&mut self, mut n: usize) -> Option<Self::Item> {
        loop {
            let item = some!(self.next());
            if n == 0 { return Some(item); }
            n -= 1;
        }
    }

    #[inline]
    #[track_caller]
    fn step_by(self, step: usize) -> StepBy<Self> where Self: Sized {
        if step == 0 { crate::panicking::panic_str("assertion failed: step != 0") }
        StepBy { iter: self, step_minus_one: step - 1, first_take: true }
    }
    #[inline]
    fn chain<U: IntoIterator<Item = Self::Item>>(self, other: U) -> Chain<Self, U::IntoIter> where Self: Sized {
        Chain { a: Some(self), b: Some(other.into_iter()) }
    }
    #[inline]
    fn zip<U: IntoIterator>(self, other: U) -> Zip<Self, U::IntoIter> where Self: Sized {
        Zip { a: self, b: other.into_iter() }
    }
    #[inline]
    fn map<B, F: FnMut(Self::Item) -> B>(self, f: F) -> Map<Self, F> where Self: Sized {
        Map { iter: self, f }
    }
    #[inline]
    fn filter<P: FnMut(&Self::Item) -> bool>(self, predicate: P) -> Filter<Self, P> where Self: Sized {
        Filter { iter: self, predicate }
    }
    #[inline]
    fn filter_map<B, F: FnMut(Self::Item) -> Option<B>>(self, f: F) -> FilterMap<Self, F> where Self: Sized {
        FilterMap { iter: self, f }
    }
    #[inline] fn enumerate(self) -> Enumerate<Self> where Self: Sized { Enumerate { iter: self, count: 0 } }
    #[inline] fn peekable(self) -> Peekable<Self> where Self: Sized { Peekable { iter: self, peeked: None } }
    #[inline]
    fn skip_while<P: FnMut(&Self::Item) -> bool>(self, predicate: P) -> SkipWhile<Self, P> where Self: Sized {
        SkipWhile { iter: self, flag: false, predicate }
    }
    #[inline]
    fn take_while<P: FnMut(&Self::Item) -> bool>(self, predicate: P) -> TakeWhile<Self, P> where Self: Sized {
        TakeWhile { iter: self, flag: false, predicate }
    }
    #[inline]
    fn map_while<B, P: FnMut(Self::Item) -> Option<B>>(self, predicate: P) -> MapWhile<Self, P> where Self: Sized {
        MapWhile { iter: self, predicate }
    }
    #[inline] fn skip(self, n: usize) -> Skip<Self> where Self: Sized { Skip { iter: self, n } }
    #[inline] fn take(self, n: usize) -> Take<Self> where Self: Sized { Take { iter: self, n } }
    #[inline]
    fn scan<St, B, F: FnMut(&mut St, Self::Item) -> Option<B>>(self, state: St, f: F) -> Scan<Self, St, F>
    where Self: Sized {
        Scan { iter: self, state, f }
    }
    #[inline]
    fn flat_map<U: IntoIterator, F: FnMut(Self::Item) -> U>(self, f: F) -> FlatMap<Self, U, F> where Self: Sized {
        FlatMap { inner: super::combining::FlattenState::new(Map { iter: self, f }) }
    }
    #[inline]
    fn flatten(self) -> Flatten<Self> where Self: Sized, Self::Item: IntoIterator {
        Flatten { inner: super::combining::FlattenState::new(self) }
    }
    #[inline] fn fuse(self) -> Fuse<Self> where Self: Sized { Fuse { iter: Some(self) } }
    #[inline]
    fn inspect<F: FnMut(&Self::Item)>(self, f: F) -> Inspect<Self, F> where Self: Sized {
        Inspect { iter: self, f }
    }
    #[inline] fn by_ref(&mut self) -> &mut Self where Self: Sized { self }
    #[inline] fn rev(self) -> Rev<Self> where Self: Sized + DoubleEndedIterator { Rev { iter: self } }
    #[inline]
    fn copied<'a, T: Copy + 'a>(self) -> Copied<Self> where Self: Sized + Iterator<Item = &'a T> {
        Copied { it: self }
    }
    #[inline]
    fn cloned<'a, T: Clone + 'a>(self) -> Cloned<Self> where Self: Sized + Iterator<Item = &'a T> {
        Cloned { it: self }
    }
    #[inline] fn cycle(self) -> Cycle<Self> where Self: Sized + Clone { Cycle { orig: self.clone(), iter: self } }

    #[must_use] #[inline] fn collect<B: FromIterator<Self::Item>>(self) -> B where Self: Sized { B::from_iter(self) }
    #[inline] fn sum<S: Sum<Self::Item>>(self) -> S where Self: Sized { S::sum(self) }
    #[inline] fn product<P: Product<Self::Item>>(self) -> P where Self: Sized { P::product(self) }
    fn for_each<F: FnMut(Self::Item)>(mut self, mut f: F) where Self: Sized {
        while let Some(item) = self.next() { f(item) }
    }
    fn partition<B: Default + Extend<Self::Item>, F: FnMut(&Self::Item) -> bool>(mut self, mut f: F) -> (B, B)
    where Self: Sized {
        let (mut accepted, mut rejected) = (B::default(), B::default());
        while let Some(item) = self.next() {
            B::extend(if f(&item) { &mut accepted } else { &mut rejected }, Some(item))
        }
        (accepted, rejected)
    }
    fn unzip<A, B, FromA, FromB>(self) -> (FromA, FromB)
    where FromA: Default + Extend<A>, FromB: Default + Extend<B>, Self: Sized + Iterator<Item = (A, B)> {
        let mut pair = (FromA::default(), FromB::default());
        pair.extend(self);
        pair
    }
    fn fold<B, F: FnMut(B, Self::Item) -> B>(mut self, mut total: B, mut f: F) -> B where Self: Sized {
        while let Some(item) = self.next() { total = f(total, item); }
        total
    }
    fn try_fold<B, F: FnMut(B, Self::Item) -> R, R: Try<Output = B>>(&mut self, mut total: B, mut f: F) -> R
    where Self: Sized {
        while let Some(item) = self.next() {
            match f(total, item).branch() {
                ControlFlow::Continue(next) => total = next,
                ControlFlow::Break(residual) => return R::from_residual(residual),
            }
        }
        R::from_output(total)
    }
    fn try_for_each<F: FnMut(Self::Item) -> R, R: Try<Output = ()>>(&mut self, mut f: F) -> R where Self: Sized {
        while let Some(item) = self.next() {
            if let ControlFlow::Break(residual) = f(item).branch() { return R::from_residual(residual); }
        }
        R::from_output(())
    }
    fn reduce<F: FnMut(Self::Item, Self::Item) -> Self::Item>(mut self, f: F) -> Option<Self::Item> where Self: Sized {
        let first = some!(self.next());
        Some(self.fold(first, f))
    }

    fn all<F: FnMut(Self::Item) -> bool>(&mut self, mut f: F) -> bool where Self: Sized {
        while let Some(item) = self.next() { if !f(item) { return false; } }
        true
    }
    fn any<F: FnMut(Self::Item) -> bool>(&mut self, mut f: F) -> bool where Self: Sized {
        while let Some(item) = self.next() { if f(item) { return true; } }
        false
    }
    fn find<P: FnMut(&Self::Item) -> bool>(&mut self, mut predicate: P) -> Option<Self::Item> where Self: Sized {
        loop {
            let item = some!(self.next());
            if predicate(&item) { return Some(item); }
        }
    }
    fn find_map<B, F: FnMut(Self::Item) -> Option<B>>(&mut self, mut f: F) -> Option<B> where Self: Sized {
        loop { if let Some(result) = f(some!(self.next())) { return Some(result); } }
    }
    fn position<P: FnMut(Self::Item) -> bool>(&mut self, mut predicate: P) -> Option<usize> where Self: Sized {
        let mut index = 0;
        while !predicate(some!(self.next())) { index += 1; }
        Some(index)
    }
    fn rposition<P: FnMut(Self::Item) -> bool>(&mut self, mut predicate: P) -> Option<usize>
    where Self: Sized + ExactSizeIterator + DoubleEndedIterator {
        let mut end = self.len();
        while !predicate(some!(self.next_back())) { end -= 1; }
        Some(end - 1)
    }

    fn max(mut self) -> Option<Self::Item> where Self: Sized, Self::Item: Ord {
        let mut best = some!(self.next());
        while let Some(item) = self.next() { if Ord::cmp(&best, &item).is_le() { best = item; } }
        Some(best)
    }
    fn min(mut self) -> Option<Self::Item> where Self: Sized, Self::Item: Ord {
        let mut best = some!(self.next());
        while let Some(item) = self.next() { if Ord::cmp(&best, &item).is_gt() { best = item; } }
        Some(best)
    }
    fn max_by<F: FnMut(&Self::Item, &Self::Item) -> Ordering>(mut self, mut compare: F) -> Option<Self::Item>
    where Self: Sized {
        let mut best = some!(self.next());
        while let Some(item) = self.next() { if compare(&best, &item).is_le() { best = item; } }
        Some(best)
    }
    fn min_by<F: FnMut(&Self::Item, &Self::Item) -> Ordering>(mut self, mut compare: F) -> Option<Self::Item>
    where Self: Sized {
        let mut best = some!(self.next());
        while let Some(item) = self.next() { if compare(&best, &item).is_gt() { best = item; } }
        Some(best)
    }
    #[inline]
    fn max_by_key<B: Ord, F: FnMut(&Self::Item) -> B>(self, f: F) -> Option<Self::Item> where Self: Sized {
        find_extremum_by_key(self, f, false)
    }
    #[inline]
    fn min_by_key<B: Ord, F: FnMut(&Self::Item) -> B>(self, f: F) -> Option<Self::Item> where Self: Sized {
        find_extremum_by_key(self, f, true)
    }

    fn cmp<I: IntoIterator<Item = Self::Item>>(mut self, other: I) -> Ordering where Self::Item: Ord, Self: Sized {
        let mut other = other.into_iter();
        loop {
            match (self.next(), other.next()) {
                (Some(a), Some(b)) => match Ord::cmp(&a, &b) { Equal => {} order => return order },
                (a, b) => return Ord::cmp(&a.is_some(), &b.is_some()),
            }
        }
    }
    fn partial_cmp<I: IntoIterator>(mut self, other: I) -> Option<Ordering>
    where Self::Item: PartialOrd<I::Item>, Self: Sized {
        let mut other = other.into_iter();
        loop {
            match (self.next(), other.next()) {
                (Some(a), Some(b)) => match PartialOrd::partial_cmp(&a, &b) { Some(Equal) => {} order => return order },
                (a, b) => return Some(Ord::cmp(&a.is_some(), &b.is_some())),
            }
        }
    }
    fn eq<I: IntoIterator>(mut self, other: I) -> bool where Self::Item: PartialEq<I::Item>, Self: Sized {
        let mut other = other.into_iter();
        loop {
            match (self.next(), other.next()) {
                (Some(a), Some(b)) => if !(a == b) { return false; },
                (a, b) => return a.is_none() && b.is_none(),
            }
        }
    }
    fn ne<I: IntoIterator>(self, other: I) -> bool where Self::Item: PartialEq<I::Item>, Self: Sized {
        !Iterator::eq(self, other)
    }
    fn lt<I: IntoIterator>(self, other: I) -> bool where Self::Item: PartialOrd<I::Item>, Self: Sized {
        matches!(Iterator::partial_cmp(self, other), Some(Less))
    }
    fn le<I: IntoIterator>(self, other: I) -> bool where Self::Item: PartialOrd<I::Item>, Self: Sized {
        matches!(Iterator::partial_cmp(self, other), Some(Less | Equal))
    }
    fn gt<I: IntoIterator>(self, other: I) -> bool where Self::Item: PartialOrd<I::Item>, Self: Sized {
        matches!(Iterator::partial_cmp(self, other), Some(Greater))
    }
    fn ge<I: IntoIterator>(self, other: I) -> bool where Self::Item: PartialOrd<I::Item>, Self: Sized {
        matches!(Iterator::partial_cmp(self, other), Some(Greater | Equal))
    }

    fn is_sorted(self) -> bool where Self: Sized, Self::Item: PartialOrd { self.is_sorted_by(|a, b| *a <= *b) }
    fn is_sorted_by<F: FnMut(&Self::Item, &Self::Item) -> bool>(mut self, mut in_order: F) -> bool where Self: Sized {
        let Some(mut previous) = self.next() else { return true };
        while let Some(item) = self.next() {
            if !in_order(&previous, &item) { return false; }
            previous = item;
        }
        true
    }
    fn is_sorted_by_key<F: FnMut(Self::Item) -> K, K: PartialOrd>(self, f: F) -> bool where Self: Sized {
        self.map(f).is_sorted()
    }
}

/// The first item with the minimum key, or the last with the maximum.
fn find_extremum_by_key<I: Iterator, B: Ord, F: FnMut(&I::Item) -> B>(
    mut items: I, mut key_of: F, is_minimum: bool,
) -> Option<I::Item> {
    let mut best = some!(items.next());
    let mut best_key = key_of(&best);
    while let Some(item) = items.next() {
        let key = key_of(&item);
        if B::cmp(&best_key, &key).is_gt() == is_minimum {
            best_key = key;
            best = item;
        }
    }
    Some(best)
}

impl<I: Iterator + ?Sized> Iterator for &mut I {
    type Item = I::Item;
    #[inline] fn next(&mut self) -> Option<I::Item> { I::next(*self) }
    #[inline] fn size_hint(&self) -> (usize, Option<usize>) { I::size_hint(&**self) }
    #[inline] fn nth(&mut self, n: usize) -> Option<I::Item> { I::nth(*self, n) }
}
