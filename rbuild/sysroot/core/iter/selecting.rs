//! Adaptors that filter, skip or buffer items.

use super::{FusedIterator, SizeHint, add_hints, min_hint};
use crate::fmt::Debug;
use crate::ops::{ControlFlow, FromResidual, Try};

#[must_use = "iterators are lazy and do nothing unless consumed"]
#[derive(Clone)] pub struct Filter<I, P> { pub(super) iter: I, pub(super) predicate: P }
debug_fields!([I: Debug, P] Filter<I, P> { iter });

impl<I: Iterator, P: FnMut(&I::Item) -> bool> Iterator for Filter<I, P> {
    type Item = I::Item;
    #[inline]
    fn next(&mut self) -> Option<I::Item> {
        loop {
            let item = some!(self.iter.next());
            if (self.predicate)(&item) { return Some(item); }
        }
    }
    #[inline] fn size_hint(&self) -> SizeHint { (0, self.iter.size_hint().1) }
}
impl<I: DoubleEndedIterator, P: FnMut(&I::Item) -> bool> DoubleEndedIterator for Filter<I, P> {
    fn next_back(&mut self) -> Option<I::Item> { self.iter.rfind(&mut self.predicate) }
}
impl<I: FusedIterator, P: FnMut(&I::Item) -> bool> FusedIterator for Filter<I, P> {}

#[must_use = "iterators are lazy and do nothing unless consumed"]
#[derive(Clone)] pub struct FilterMap<I, F> { pub(super) iter: I, pub(super) f: F }
debug_fields!([I: Debug, F] FilterMap<I, F> { iter });

impl<B, I: Iterator, F: FnMut(I::Item) -> Option<B>> Iterator for FilterMap<I, F> {
    type Item = B;
    #[inline]
    fn next(&mut self) -> Option<B> {
        loop { if let Some(item) = (self.f)(some!(self.iter.next())) { return Some(item); } }
    }
    #[inline] fn size_hint(&self) -> SizeHint { (0, self.iter.size_hint().1) }
}
impl<B, I: DoubleEndedIterator, F: FnMut(I::Item) -> Option<B>> DoubleEndedIterator for FilterMap<I, F> {
    fn next_back(&mut self) -> Option<B> {
        loop { if let Some(item) = (self.f)(some!(self.iter.next_back())) { return Some(item); } }
    }
}
impl<B, I: FusedIterator, F: FnMut(I::Item) -> Option<B>> FusedIterator for FilterMap<I, F> {}

/// `flag` is set once the predicate has failed.
#[must_use = "iterators are lazy and do nothing unless consumed"]
#[derive(Clone)] pub struct SkipWhile<I, P> { pub(super) iter: I, pub(super) flag: bool, pub(super) predicate: P }
#[must_use = "iterators are lazy and do nothing unless consumed"]
#[derive(Clone)] pub struct TakeWhile<I, P> { pub(super) iter: I, pub(super) flag: bool, pub(super) predicate: P }
debug_fields!([I: Debug, P] SkipWhile<I, P> { iter flag });
debug_fields!([I: Debug, P] TakeWhile<I, P> { iter flag });

impl<I: Iterator, P: FnMut(&I::Item) -> bool> Iterator for SkipWhile<I, P> {
    type Item = I::Item;
    fn next(&mut self) -> Option<I::Item> {
        loop {
            let item = some!(self.iter.next());
            if self.flag || !(self.predicate)(&item) {
                self.flag = true;
                return Some(item);
            }
        }
    }
    fn size_hint(&self) -> SizeHint { (0, self.iter.size_hint().1) }
}
impl<I: FusedIterator, P: FnMut(&I::Item) -> bool> FusedIterator for SkipWhile<I, P> {}

impl<I: Iterator, P: FnMut(&I::Item) -> bool> Iterator for TakeWhile<I, P> {
    type Item = I::Item;
    #[inline]
    fn next(&mut self) -> Option<I::Item> {
        if self.flag { return None; }
        let item = some!(self.iter.next());
        if (self.predicate)(&item) { return Some(item); }
        self.flag = true;
        None
    }
    fn size_hint(&self) -> SizeHint { (0, if self.flag { Some(0) } else { self.iter.size_hint().1 }) }
}
impl<I: FusedIterator, P: FnMut(&I::Item) -> bool> FusedIterator for TakeWhile<I, P> {}

#[must_use = "iterators are lazy and do nothing unless consumed"]
#[derive(Clone, Debug)] pub struct Skip<I> { pub(super) iter: I, pub(super) n: usize }

fn subtract_from_hint(hint: SizeHint, n: usize) -> SizeHint {
    (hint.0.saturating_sub(n), match hint.1 { Some(upper) => Some(upper.saturating_sub(n)), None => None })
}

impl<I: Iterator> Iterator for Skip<I> {
    type Item = I::Item;
    #[inline]
    fn next(&mut self) -> Option<I::Item> {
        let n = self.n;
        if n == 0 { return self.iter.next(); }
        self.n = 0;
        self.iter.nth(n)
    }
    fn size_hint(&self) -> SizeHint { subtract_from_hint(self.iter.size_hint(), self.n) }
    fn nth(&mut self, n: usize) -> Option<I::Item> {
        if self.n != 0 { some!(self.iter.nth(crate::mem::replace(&mut self.n, 0) - 1)); }
        self.iter.nth(n)
    }
    fn count(mut self) -> usize {
        if self.n != 0 && self.iter.nth(self.n - 1).is_none() { return 0; }
        self.iter.count()
    }
    fn last(mut self) -> Option<I::Item> {
        if self.n != 0 { some!(self.iter.nth(self.n - 1)); }
        self.iter.last()
    }
}
impl<I: DoubleEndedIterator + ExactSizeIterator> DoubleEndedIterator for Skip<I> {
    fn next_back(&mut self) -> Option<I::Item> { if self.iter.len() > self.n { self.iter.next_back() } else { None } }
    fn nth_back(&mut self, n: usize) -> Option<I::Item> {
        let len = self.len();
        if n < len { return self.iter.nth_back(n); }
        if len != 0 { self.iter.nth_back(len - 1); }
        None
    }
}
impl<I: ExactSizeIterator> ExactSizeIterator for Skip<I> {}
impl<I: FusedIterator> FusedIterator for Skip<I> {}

#[must_use = "iterators are lazy and do nothing unless consumed"]
#[derive(Clone, Debug)] pub struct Take<I> { pub(super) iter: I, pub(super) n: usize }

impl<I: Iterator> Iterator for Take<I> {
    type Item = I::Item;
    #[inline]
    fn next(&mut self) -> Option<I::Item> {
        if self.n == 0 { return None; }
        self.n -= 1;
        self.iter.next()
    }
    fn size_hint(&self) -> SizeHint { min_hint(self.iter.size_hint(), (self.n, Some(self.n))) }
    fn nth(&mut self, n: usize) -> Option<I::Item> {
        if n < self.n {
            self.n -= n + 1;
            return self.iter.nth(n);
        }
        if self.n != 0 { self.iter.nth(crate::mem::replace(&mut self.n, 0) - 1); }
        None
    }
}
impl<I: DoubleEndedIterator + ExactSizeIterator> DoubleEndedIterator for Take<I> {
    fn next_back(&mut self) -> Option<I::Item> {
        if self.n == 0 { return None; }
        let beyond = self.iter.len().saturating_sub(self.n);
        self.n -= 1;
        self.iter.nth_back(beyond)
    }
}
impl<I: ExactSizeIterator> ExactSizeIterator for Take<I> {}
impl<I: FusedIterator> FusedIterator for Take<I> {}

#[derive(Clone, Debug)]
#[must_use = "iterators are lazy and do nothing unless consumed"]
pub struct StepBy<I> { pub(super) iter: I, pub(super) step_minus_one: usize, pub(super) first_take: bool }

impl<I> StepBy<I> {
    fn count_items(&self, len: usize) -> usize {
        let step = self.step_minus_one + 1;
        if self.first_take { len.div_ceil(step) } else { len / step }
    }
}

impl<I: Iterator> Iterator for StepBy<I> {
    type Item = I::Item;
    #[inline]
    fn next(&mut self) -> Option<I::Item> {
        let skipped = if self.first_take { 0 } else { self.step_minus_one };
        self.first_take = false;
        self.iter.nth(skipped)
    }
    fn nth(&mut self, mut n: usize) -> Option<I::Item> {
        // Steps are skipped in batches whose total length fits a `usize`.
        let step = self.step_minus_one + 1;
        let mut item = some!(self.next());
        while n != 0 {
            let chunk_steps = n.min(usize::MAX / step);
            item = some!(self.iter.nth(chunk_steps * step - 1));
            n -= chunk_steps;
        }
        Some(item)
    }
    fn size_hint(&self) -> SizeHint {
        let (lower, upper) = self.iter.size_hint();
        (self.count_items(lower), match upper { Some(upper) => Some(self.count_items(upper)), None => None })
    }
}
impl<I: DoubleEndedIterator + ExactSizeIterator> DoubleEndedIterator for StepBy<I> {
    fn next_back(&mut self) -> Option<I::Item> {
        let remainder = self.iter.len() % (self.step_minus_one + 1);
        self.iter.nth_back(
            if !self.first_take { remainder } else if remainder == 0 { self.step_minus_one } else { remainder - 1 }
        )
    }
}
impl<I: ExactSizeIterator> ExactSizeIterator for StepBy<I> {}

#[must_use = "iterators are lazy and do nothing unless consumed"]
pub struct Peekable<I: Iterator> { pub(super) iter: I, pub(super) peeked: Option<Option<I::Item>> }
clone_fields!([I: Iterator<Item: Clone> + Clone] Peekable<I> { iter peeked });
debug_fields!([I: Iterator<Item: Debug> + Debug] Peekable<I> { iter peeked });

impl<I: Iterator> Peekable<I> {
    #[inline]
    pub fn peek(&mut self) -> Option<&I::Item> {
        match self.peek_mut() { Some(item) => Some(item), None => None }
    }
    #[inline]
    pub fn peek_mut(&mut self) -> Option<&mut I::Item> {
        if let None = self.peeked { self.peeked = Some(self.iter.next()); }
        match &mut self.peeked { Some(Some(item)) => Some(item), _ => None }
    }
    pub fn next_if(&mut self, accept: impl FnOnce(&I::Item) -> bool) -> Option<I::Item> {
        if accept(some!(self.peek())) { self.next() } else { None }
    }
    pub fn next_if_eq<T: ?Sized>(&mut self, expected: &T) -> Option<I::Item> where I::Item: PartialEq<T> {
        self.next_if(|item| *item == *expected)
    }
    pub fn next_if_map<R>(&mut self, f: impl FnOnce(I::Item) -> Result<R, I::Item>) -> Option<R> {
        self.peeked = Some(
            match self.next().map(f) {
                Some(Ok(mapped)) => return Some(mapped),
                Some(Err(item)) => Some(item),
                None => None,
            }
        );
        None
    }
    pub fn next_if_map_mut<R>(&mut self, f: impl FnOnce(&mut I::Item) -> Option<R>) -> Option<R> {
        self.next_if_map(|mut item| f(&mut item).ok_or(item))
    }
}

impl<I: Iterator> Iterator for Peekable<I> {
    type Item = I::Item;
    #[inline]
    fn next(&mut self) -> Option<I::Item> {
        match self.peeked.take() { Some(item) => item, None => self.iter.next() }
    }
    fn nth(&mut self, n: usize) -> Option<I::Item> {
        match self.peeked.take() {
            Some(Some(_)) if n != 0 => self.iter.nth(n - 1),
            Some(item) => item,
            None => self.iter.nth(n),
        }
    }
    fn count(self) -> usize {
        match self.peeked { Some(None) => 0, Some(Some(_)) => 1 + self.iter.count(), None => self.iter.count() }
    }
    fn last(self) -> Option<I::Item> {
        let first = match self.peeked { Some(None) => return None, Some(first) => first, None => None };
        self.iter.last().or(first)
    }
    fn size_hint(&self) -> SizeHint {
        match self.peeked {
            Some(None) => (0, Some(0)),
            Some(Some(_)) => add_hints(self.iter.size_hint(), (1, Some(1))),
            None => self.iter.size_hint(),
        }
    }
}
impl<I: DoubleEndedIterator> DoubleEndedIterator for Peekable<I> {
    fn next_back(&mut self) -> Option<I::Item> {
        match &mut self.peeked {
            Some(None) => None,
            Some(first) => match self.iter.next_back() { None => first.take(), item => item },
            None => self.iter.next_back(),
        }
    }
}
impl<I: ExactSizeIterator> ExactSizeIterator for Peekable<I> {}
impl<I: FusedIterator> FusedIterator for Peekable<I> {}

/// Yields the outputs of `iter`, and stores the first residual in `failure`.
pub(crate) struct UntilResidual<'a, I, R> { iter: I, failure: &'a mut Option<R> }

impl<I: Iterator<Item = T>, T: Try<Residual = R>, R> Iterator for UntilResidual<'_, I, R> {
    type Item = T::Output;
    fn next(&mut self) -> Option<T::Output> {
        if let Some(_) = self.failure { return None; }
        match some!(self.iter.next()).branch() {
            ControlFlow::Continue(value) => return Some(value),
            ControlFlow::Break(residual) => *self.failure = Some(residual),
        }
        None
    }
    fn size_hint(&self) -> SizeHint { (0, self.iter.size_hint().1) }
}

pub(crate) fn consume_until_residual<I, T, Whole, F>(iter: I, consume: F) -> Whole
where I: Iterator<Item =
    T>, T: Try, Whole: Try<Residual = T::Residual>, F: FnOnce(UntilResidual<'_, I, T::Residual>) -> Whole::Output {
    let mut failure = None;
    let output = consume(UntilResidual { iter, failure: &mut failure });
    match failure { Some(residual) => FromResidual::from_residual(residual), None => Whole::from_output(output) }
}
