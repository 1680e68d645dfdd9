//! `BTreeSet`: a map without values.
use super::iter::{self as map_iter, is_before_end, walk_span};
use super::map::BTreeMap;
use super::node::{EMPTY_SPAN, Position, Span};
use core::borrow::Borrow;
use core::cmp::{Ordering, min};
use core::fmt::Debug;
use core::iter::FusedIterator;
use core::marker::PhantomData;
use core::ops::RangeBounds;

pub struct BTreeSet<T> { map: BTreeMap<T, ()> }

#[inline]
fn key_of<K, V>(pair: Option<(K, V)>) -> Option<K> { match pair { Some((key, _)) => Some(key), None => None } }

impl<T> BTreeSet<T> {
    #[inline]
    pub const fn new() -> BTreeSet<T> { BTreeSet { map: BTreeMap::new() } }
    #[inline]
    #[must_use] pub const fn len(&self) -> usize { self.map.tree.len }
    #[inline]
    #[must_use] pub const fn is_empty(&self) -> bool { self.map.tree.len == 0 }
    pub fn clear(&mut self) { self.map.clear() }
    #[inline]
    pub fn iter(&self) -> Iter<'_, T> { Iter { span: self.map.tree.span(), marker: PhantomData } }
}

impl<T: Ord> BTreeSet<T> {
    #[inline]
    pub fn contains<Q: Ord + ?Sized>(&self, value: &Q) -> bool where T: Borrow<Q> { self.map.contains_key(value) }
    pub fn get<Q: Ord + ?Sized>(&self, value: &Q) -> Option<&T> where T: Borrow<Q> {
        key_of(self.map.get_key_value(value))
    }
    #[must_use] pub fn first(&self) -> Option<&T> { key_of(self.map.first_key_value()) }
    #[must_use] pub fn last(&self) -> Option<&T> { key_of(self.map.last_key_value()) }
    pub fn pop_first(&mut self) -> Option<T> { key_of(self.map.pop_first()) }
    pub fn pop_last(&mut self) -> Option<T> { key_of(self.map.pop_last()) }
    #[inline]
    pub fn insert(&mut self, value: T) -> bool { matches!(self.map.insert(value, ()), None) }
    pub fn replace(&mut self, value: T) -> Option<T> { Some(self.map.replace(value, ())?.key) }
    pub fn remove<Q: Ord + ?Sized>(&mut self, value: &Q) -> bool where T: Borrow<Q> {
        matches!(self.map.remove_entry(value), Some(_))
    }
    pub fn take<Q: Ord + ?Sized>(&mut self, value: &Q) -> Option<T> where T: Borrow<Q> {
        key_of(self.map.remove_entry(value))
    }
    pub fn retain<F: FnMut(&T) -> bool>(&mut self, mut keep: F) { self.map.retain(|value, _| keep(value)) }
    pub fn append(&mut self, other: &mut Self) { self.map.append(&mut other.map) }
    pub fn split_off<Q: Ord + ?Sized>(&mut self, value: &Q) -> Self where T: Borrow<Q> {
        BTreeSet { map: self.map.split_off(value) }
    }
    pub fn extract_if<F: FnMut(&T) -> bool, R: RangeBounds<T>>(&mut self, range: R, pred: F) -> ExtractIf<'_, T, R, F> {
        ExtractIf { gap: self.map.start_gap(range.start_bound()), map: &mut self.map, range, pred }
    }
    pub fn range<K: Ord + ?Sized, R: RangeBounds<K>>(&self, range: R) -> Range<'_, T> where T: Borrow<K> {
        Range { span: self.map.span(range.start_bound(), range.end_bound(), "BTreeSet"), marker: PhantomData }
    }

    fn merge<'a>(&'a self, other: &'a Self) -> Merge<'a, T> { Merge { left: self.iter(), right: other.iter() } }
    pub fn union<'a>(&'a self, other: &'a Self) -> Union<'a, T> { Union(self.merge(other)) }
    pub fn symmetric_difference<'a>(&'a self, other: &'a Self) -> SymmetricDifference<'a, T> {
        SymmetricDifference(self.merge(other))
    }
    pub fn difference<'a>(&'a self, other: &'a Self) -> Difference<'a, T> {
        Difference(self.merge(other), if self.len() <= other.len() / SEARCH_RATIO { Some(other) } else { None })
    }
    pub fn intersection<'a>(&'a self, other: &'a Self) -> Intersection<'a, T> {
        if other.len() < self.len() / SEARCH_RATIO { return other.intersection(self); }
        let Difference(merge, large) = self.difference(other);
        Intersection(merge, large)
    }
    #[must_use] pub fn is_disjoint(&self, other: &Self) -> bool { self.intersection(other).next().is_none() }
    #[must_use] pub fn is_subset(&self, other: &Self) -> bool {
        self.len() <= other.len() && self.difference(other).next().is_none()
    }
    #[must_use] pub fn is_superset(&self, other: &Self) -> bool { other.is_subset(self) }
}

/// A set this many times larger than the other is searched instead of iterated.
const SEARCH_RATIO: usize = 16;

compare_by_items!(BTreeSet<T>);
collect_with!(BTreeSet<T: Ord>, insert);
__set_operators!([T: Ord + Clone] BTreeSet<T>);
__impl_into_iterator! {
    ['a, T] &'a BTreeSet<T> => Iter<'a, T>, &'a T, |this| this.iter();
    [T] BTreeSet<T> => IntoIter<T>, T, |this| IntoIter { inner: this.map.into_iter() };
}

pub struct Iter<'a, T: 'a> { span: Span, marker: PhantomData<&'a T> }
pub struct Range<'a, T: 'a> { span: Span, marker: PhantomData<&'a T> }
pub struct IntoIter<T> { inner: map_iter::IntoIter<T, ()> }

walk_span!(['a, T] Iter<'a, T> => &'a T, |value: T| &*value, exact);
walk_span!(['a, T] Range<'a, T> => &'a T, |value: T| &*value);
impl<T> ExactSizeIterator for Iter<'_, T> {}
__forward_iterator!(both_ends [T] IntoIter<T> => T, |(value, _)| value);

pub struct ExtractIf<'a, T, R, F> { map: &'a mut BTreeMap<T, ()>, gap: Position, range: R, pred: F }

impl<T: PartialOrd, R: RangeBounds<T>, F: FnMut(&T) -> bool> Iterator for ExtractIf<'_, T, R, F> {
    type Item = T;
    fn next(&mut self) -> Option<T> {
        let (end, pred) = (self.range.end_bound(), &mut self.pred);
        key_of(
            self.map.extract_next(
                &mut self.gap, |value, _| if is_before_end(value, end) { Some(pred(value)) } else { None },
            )
        )
    }
    fn size_hint(&self) -> (usize, Option<usize>) { (0, Some(self.map.len())) }
}
impl<T: PartialOrd, R: RangeBounds<T>, F: FnMut(&T) -> bool> FusedIterator for ExtractIf<'_, T, R, F> {}

/// Iterates over two sets in merged order.
struct Merge<'a, T> { left: Iter<'a, T>, right: Iter<'a, T> }

impl<'a, T: Ord> Merge<'a, T> {
    /// The smallest remaining value, from each set that contains it.
    fn step(&mut self) -> (Option<&'a T>, Option<&'a T>) {
        let (mut left, mut right) = (self.left.clone(), self.right.clone());
        let (a, b) = (left.next(), right.next());
        let order = match (a, b) { (Some(a), Some(b)) => T::cmp(a, b), _ => Ordering::Equal };
        if order != Ordering::Greater { self.left = left; }
        if order != Ordering::Less { self.right = right; }
        match order { Ordering::Less => (a, None), Ordering::Equal => (a, b), Ordering::Greater => (None, b) }
    }
    /// The next value of the left set whose presence in the right one is `expected_presence`.
    fn next_left(&mut self, large: Option<&BTreeSet<T>>, expected_presence: bool) -> Option<&'a T> {
        if let Some(large) = large { return self.left.find(|value| large.contains(*value) == expected_presence); }
        while self.left.len() > 0 && (!expected_presence || self.right.len() > 0) {
            if let (Some(value), other) = self.step() && other.is_some() == expected_presence { return Some(value); }
        }
        None
    }
}

pub struct Union<'a, T: 'a>(Merge<'a, T>);
pub struct SymmetricDifference<'a, T: 'a>(Merge<'a, T>);
pub struct Difference<'a, T: 'a>(Merge<'a, T>, Option<&'a BTreeSet<T>>);
pub struct Intersection<'a, T: 'a>(Merge<'a, T>, Option<&'a BTreeSet<T>>);

macro_rules! set_operation {
    ($($name:ident $(.$large:tt)?, |$this:ident| $next:expr, |$left:ident, $right:ident| $bounds:expr;)*) => {$(
        impl<'a, T: Ord> Iterator for $name<'a, T> {
            type Item = &'a T;
            fn next(&mut self) -> Option<&'a T> { let $this = self; $next }
            fn size_hint(&self) -> (usize, Option<usize>) {
                let ($left, $right) = (self.0.left.len(), self.0.right.len());
                $bounds
            }
        }
        impl<T: Ord> FusedIterator for $name<'_, T> {}
        __impl_clone! {
            [T] $name<'_, T>, |this| {
                $name(Merge { left: this.0.left.clone(), right: this.0.right.clone() } $(, this.$large)?)
            };
        }
        __impl_fmt! {
            [T: Debug] Debug for $name<'_, T>,
                |this, f| f.debug_tuple(stringify!($name)).field(&this.0.left).field(&this.0.right).finish();
        }
    )*};
}
set_operation! {
    Union, |this| { let (a, b) = this.0.step(); a.or(b) }, |left, right| (left.max(right), Some(left + right));
    Difference.1, |this| this.0.next_left(this.1, false), |left, right| (left.saturating_sub(right), Some(left));
    Intersection.1, |this| this.0.next_left(this.1, true), |left, right| (0, Some(min(left, right)));
    SymmetricDifference, |this| loop {
        match this.0.step() { (Some(_), Some(_)) => {} (a, b) => break a.or(b) }
    }, |left, right| (0, Some(left + right));
}

__impl_clone! {
    [T: Clone] BTreeSet<T>, |this| BTreeSet { map: this.map.clone() };
    [T] Iter<'_, T>, |this| Iter { span: this.span, marker: PhantomData };
    [T] Range<'_, T>, |this| Range { span: this.span, marker: PhantomData };
}
__impl_default! {
    [T] BTreeSet<T> = BTreeSet::new();
    [T] Iter<'_, T> = Iter { span: EMPTY_SPAN, marker: PhantomData };
    [T] Range<'_, T> = Range { span: EMPTY_SPAN, marker: PhantomData };
    [T] IntoIter<T> = BTreeSet::new().into_iter();
}
__impl_fmt! {
    [T: Debug] Debug for BTreeSet<T>, |this, f| f.debug_set().entries(this.iter()).finish();
    [T: Debug] Debug for Iter<'_, T>, |this, f| format_span::<T>("Iter", this.span, f);
    [T: Debug] Debug for Range<'_, T>, |this, f| format_span::<T>("Range", this.span, f);
    [T: Debug] Debug for IntoIter<T>, |this, f| format_span::<T>("IntoIter", this.inner.span, f);
    [T: Debug, R, F] Debug for ExtractIf<'_, T, R, F>, |_, f| f.debug_struct("ExtractIf").finish_non_exhaustive();
}

fn format_span<T: Debug>(name: &str, span: Span, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
    f.debug_tuple(name).field(&map_iter::Keys::<T, ()> { span, marker: PhantomData }).finish()
}
