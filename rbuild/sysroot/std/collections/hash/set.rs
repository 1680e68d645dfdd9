//! `HashSet`: a map without values.
use super::iter::{self as map_iter, extract_next, walk_table};
use super::map::HashMap;
use super::table::{EMPTY_WALK, Table, Walk};
use crate::collections::TryReserveError;
use crate::common::*;
use crate::hash::{BuildHasher, Hash, RandomState};
use core::iter::{Chain, FusedIterator};

pub struct HashSet<T, S = RandomState> { map: HashMap<T, (), S> }

impl<T> HashSet<T, RandomState> {
    #[inline]
    #[must_use] pub fn new() -> Self { HashSet { map: HashMap::new() } }
    #[must_use] pub fn with_capacity(capacity: usize) -> Self { HashSet { map: HashMap::with_capacity(capacity) } }
}

impl<T, S> HashSet<T, S> {
    pub const fn with_hasher(hasher: S) -> Self { HashSet { map: HashMap::with_hasher(hasher) } }
    pub fn with_capacity_and_hasher(capacity: usize, hasher: S) -> Self {
        HashSet { map: HashMap::with_capacity_and_hasher(capacity, hasher) }
    }
    pub fn capacity(&self) -> usize { self.map.entries.table.capacity() }
    #[inline]
    pub fn len(&self) -> usize { self.map.entries.table.len }
    #[inline]
    pub fn is_empty(&self) -> bool { self.map.entries.table.len == 0 }
    pub fn hasher(&self) -> &S { self.map.hasher() }
    pub fn clear(&mut self) { self.map.clear() }
    #[inline]
    pub fn iter(&self) -> Iter<'_, T> { Iter { walk: self.map.entries.table.walk(), marker: PhantomData } }
    pub fn drain(&mut self) -> Drain<'_, T> { Drain { inner: self.map.drain() } }
    pub fn extract_if<F: FnMut(&T) -> bool>(&mut self, pred: F) -> ExtractIf<'_, T, F> {
        let table = &mut self.map.entries.table;
        ExtractIf { walk: table.walk(), table, pred, marker: PhantomData }
    }
    pub fn retain<F: FnMut(&T) -> bool>(&mut self, mut keep: F) { self.map.retain(|value, _| keep(value)) }
}

impl<T: Eq + Hash, S: BuildHasher> HashSet<T, S> {
    pub fn reserve(&mut self, additional: usize) { self.map.reserve(additional) }
    pub fn try_reserve(&mut self, additional: usize) -> Result<(), TryReserveError> { self.map.try_reserve(additional) }
    pub fn shrink_to_fit(&mut self) { self.map.shrink_to(0) }
    pub fn shrink_to(&mut self, min_capacity: usize) { self.map.shrink_to(min_capacity) }
    #[inline]
    pub fn contains<Q: Hash + Eq + ?Sized>(&self, value: &Q) -> bool where T: Borrow<Q> { self.map.contains_key(value) }
    pub fn get<Q: Hash + Eq + ?Sized>(&self, value: &Q) -> Option<&T> where T: Borrow<Q> {
        match self.map.get_key_value(value) { Some((stored, _)) => Some(stored), None => None }
    }
    #[inline]
    pub fn insert(&mut self, value: T) -> bool { matches!(self.map.insert(value, ()), None) }
    pub fn replace(&mut self, value: T) -> Option<T> {
        let old = self.take(&value);
        self.insert(value);
        old
    }
    pub fn remove<Q: Hash + Eq + ?Sized>(&mut self, value: &Q) -> bool where T: Borrow<Q> {
        matches!(self.map.remove(value), Some(()))
    }
    pub fn take<Q: Hash + Eq + ?Sized>(&mut self, value: &Q) -> Option<T> where T: Borrow<Q> {
        match self.map.remove_entry(value) { Some((stored, ())) => Some(stored), None => None }
    }

    fn order_by_size<'a>(&'a self, other: &'a Self) -> (&'a Self, &'a Self) {
        if self.len() <= other.len() { (self, other) } else { (other, self) }
    }
    pub fn difference<'a>(&'a self, other: &'a Self) -> Difference<'a, T, S> {
        Difference { values: self.iter(), other }
    }
    pub fn intersection<'a>(&'a self, other: &'a Self) -> Intersection<'a, T, S> {
        let (small, large) = self.order_by_size(other);
        Intersection { values: small.iter(), other: large }
    }
    pub fn symmetric_difference<'a>(&'a self, other: &'a Self) -> SymmetricDifference<'a, T, S> {
        SymmetricDifference { values: self.difference(other).chain(other.difference(self)) }
    }
    pub fn union<'a>(&'a self, other: &'a Self) -> Union<'a, T, S> {
        let (small, large) = other.order_by_size(self);
        Union { values: large.iter().chain(small.difference(large)) }
    }
    pub fn is_disjoint(&self, other: &Self) -> bool { self.intersection(other).next().is_none() }
    pub fn is_subset(&self, other: &Self) -> bool {
        self.len() <= other.len() && self.difference(other).next().is_none()
    }
    pub fn is_superset(&self, other: &Self) -> bool { other.is_subset(self) }
}

impl<T: Eq + Hash, S: BuildHasher> PartialEq for HashSet<T, S> {
    fn eq(&self, other: &Self) -> bool { self.len() == other.len() && self.is_subset(other) }
}
impl<T: Eq + Hash, S: BuildHasher> Eq for HashSet<T, S> {}
impl<T: Eq + Hash, S: BuildHasher + Default> FromIterator<T> for HashSet<T, S> {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        let mut map = HashMap::with_hasher(S::default());
        for value in values { map.insert(value, ()); }
        HashSet { map }
    }
}
impl<T: Eq + Hash, S: BuildHasher> Extend<T> for HashSet<T, S> {
    fn extend<I: IntoIterator<Item = T>>(&mut self, values: I) { for value in values { self.map.insert(value, ()); } }
}
impl<'a, T: 'a + Eq + Hash + Copy, S: BuildHasher> Extend<&'a T> for HashSet<T, S> {
    fn extend<I: IntoIterator<Item = &'a T>>(&mut self, values: I) {
        for value in values { self.map.insert(*value, ()); }
    }
}
alloc_crate::__set_operators!([T: Eq + Hash + Clone, S: BuildHasher + Default] HashSet<T, S>);
__impl_from! { [T: Eq + Hash, const N: usize] [T; N] => HashSet<T, RandomState>, |values| Self::from_iter(values); }
__impl_into_iterator! {
    ['a, T, S] &'a HashSet<T, S> => Iter<'a, T>, &'a T, |this| this.iter();
    [T, S] HashSet<T, S> => IntoIter<T>, T, |this| IntoIter { inner: this.map.into_iter() };
}

pub struct Iter<'a, T: 'a> { walk: Walk, marker: PhantomData<&'a T> }
pub struct IntoIter<T> { inner: map_iter::IntoIter<T, ()> }
pub struct Drain<'a, T: 'a> { inner: map_iter::Drain<'a, T, ()> }
pub struct ExtractIf<'a, T, F> { walk: Walk, table: &'a mut Table, pred: F, marker: PhantomData<&'a mut T> }

walk_table!(['a, T] Iter<'a, T> => &'a T, |value: T| &*value);
__forward_iterator!([T] IntoIter<T> => T, |(value, _)| value);
__forward_iterator!([T] Drain<'_, T> => T, |(value, _)| value);

impl<T, F: FnMut(&T) -> bool> Iterator for ExtractIf<'_, T, F> {
    type Item = T;
    fn next(&mut self) -> Option<T> {
        Some(extract_next::<T, ()>(self.table, &mut self.walk, |value, _| (self.pred)(value))?.0)
    }
    fn size_hint(&self) -> (usize, Option<usize>) { (0, Some(self.walk.remaining)) }
}
impl<T, F: FnMut(&T) -> bool> FusedIterator for ExtractIf<'_, T, F> {}

pub struct Difference<'a, T: 'a, S: 'a> { values: Iter<'a, T>, other: &'a HashSet<T, S> }
pub struct Intersection<'a, T: 'a, S: 'a> { values: Iter<'a, T>, other: &'a HashSet<T, S> }
pub struct SymmetricDifference<'a, T: 'a, S: 'a> { values: Chain<Difference<'a, T, S>, Difference<'a, T, S>> }
pub struct Union<'a, T: 'a, S: 'a> { values: Chain<Iter<'a, T>, Difference<'a, T, S>> }

macro_rules! set_operation {
    ($($name:ident { $($field:ident),* }, |$this:ident| $next:expr, $bounds:expr;)*) => {$(
        impl<'a, T: Eq + Hash, S: BuildHasher> Iterator for $name<'a, T, S> {
            type Item = &'a T;
            fn next(&mut self) -> Option<&'a T> { let $this = self; $next }
            fn size_hint(&self) -> (usize, Option<usize>) { let $this = self; $bounds }
        }
        impl<T: Eq + Hash, S: BuildHasher> FusedIterator for $name<'_, T, S> {}
        __impl_clone! { [T, S] $name<'_, T, S>, |this| $name { $($field: Clone::clone(&this.$field)),* }; }
        __impl_fmt! {
            [T: Debug + Eq + Hash, S: BuildHasher] Debug for $name<'_, T, S>,
                |this, f| f.debug_list().entries(this.clone()).finish();
        }
    )*};
}
set_operation! {
    Difference { values, other },
        |this| this.values.find(|value| !this.other.contains(*value)), (0, Some(this.values.len()));
    Intersection { values, other },
        |this| this.values.find(|value| this.other.contains(*value)), (0, Some(this.values.len()));
    SymmetricDifference { values }, |this| this.values.next(), this.values.size_hint();
    Union { values }, |this| this.values.next(), this.values.size_hint();
}

__impl_clone! {
    [T: Clone, S: Clone] HashSet<T, S>, |this| HashSet { map: this.map.clone() };
    [T] Iter<'_, T>, |this| Iter { walk: this.walk, marker: PhantomData };
}
__impl_default! {
    [T, S: Default] HashSet<T, S> = HashSet { map: HashMap::default() };
    [T] Iter<'_, T> = Iter { walk: EMPTY_WALK, marker: PhantomData };
    [T] IntoIter<T> = IntoIter { inner: Default::default() };
}
__impl_fmt! {
    [T: Debug, S] Debug for HashSet<T, S>, |this, f| f.debug_set().entries(this.iter()).finish();
    [T: Debug] Debug for Iter<'_, T>, |this, f| f.debug_list().entries(this.clone()).finish();
    [T: Debug] Debug for IntoIter<T>, |this, f| Iter::<T> { walk: this.inner.walk, marker: PhantomData }.fmt(f);
    [T: Debug] Debug for Drain<'_, T>, |this, f| Iter::<T> { walk: this.inner.inner.walk, marker: PhantomData }.fmt(f);
    [T: Debug, F] Debug for ExtractIf<'_, T, F>, |_, f| f.debug_struct("ExtractIf").finish_non_exhaustive();
}
