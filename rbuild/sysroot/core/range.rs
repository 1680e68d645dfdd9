//! An inclusive range that is `Copy`, because it is not its own iterator.

use crate::fmt;
use crate::iter::{FusedIterator, Step};
use crate::ops;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct RangeInclusive<Idx> { pub start: Idx, pub last: Idx }

impl<Idx: PartialOrd> RangeInclusive<Idx> {
    pub fn contains<U: ?Sized + PartialOrd<Idx>>(&self, item: &U) -> bool where Idx: PartialOrd<U> {
        self.start <= *item && *item <= self.last
    }
    pub fn is_empty(&self) -> bool { !(self.start <= self.last) }
}

impl<Idx: Step> RangeInclusive<Idx> { pub fn iter(&self) -> RangeInclusiveIter<Idx> { (*self).into_iter() } }

impl<Idx: fmt::Debug> fmt::Debug for RangeInclusive<Idx> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result { fmt::Debug::fmt(&(&self.start..=&self.last), f) }
}

impl<T> From<RangeInclusive<T>> for ops::RangeInclusive<T> {
    fn from(range: RangeInclusive<T>) -> Self { range.start..=range.last }
}
impl<T> From<ops::RangeInclusive<T>> for RangeInclusive<T> {
    fn from(range: ops::RangeInclusive<T>) -> Self {
        assert!(
            !range.exhausted, "attempted to convert from an exhausted `legacy::RangeInclusive` (unspecified behavior)"
        );
        RangeInclusive { start: range.start, last: range.end }
    }
}

#[derive(Debug, Clone)]
pub struct RangeInclusiveIter<A>(ops::RangeInclusive<A>);

impl<A: Step> IntoIterator for RangeInclusive<A> {
    type Item = A;
    type IntoIter = RangeInclusiveIter<A>;
    fn into_iter(self) -> RangeInclusiveIter<A> { RangeInclusiveIter(self.start..=self.last) }
}

impl<A: Step> Iterator for RangeInclusiveIter<A> {
    type Item = A;
    #[inline] fn next(&mut self) -> Option<A> { self.0.next() }
    fn size_hint(&self) -> (usize, Option<usize>) { self.0.size_hint() }
    fn nth(&mut self, n: usize) -> Option<A> { self.0.nth(n) }
}
impl<A: Step> DoubleEndedIterator for RangeInclusiveIter<A> {
    fn next_back(&mut self) -> Option<A> { self.0.next_back() }
}
impl<A: Step> FusedIterator for RangeInclusiveIter<A> {}
impl<A: Step> ExactSizeIterator for RangeInclusiveIter<A> where ops::RangeInclusive<A>: ExactSizeIterator {}
