//! `BTreeMap`.
use super::entry::{Entry, OccupiedEntry, VacantEntry};
use super::iter::{ExtractIf, IntoIter, IntoKeys, IntoValues, Iter, IterMut, Keys, Range, RangeMut, Values, ValuesMut};
use super::node::{NULL_POSITION, Position, Span};
use super::tree::{Tree, drop_entries};
use crate::raw::Pair;
use core::borrow::Borrow;
use core::cmp::Ordering;
use core::fmt::Debug;
use core::intrinsics::{align_of, is_optimized, needs_drop, read, size_of, write};
use core::marker::PhantomData;
use core::ops::{Bound, Index, RangeBounds};
use core::panic::{RefUnwindSafe, UnwindSafe};

pub struct BTreeMap<K, V> { pub(super) tree: Tree, marker: PhantomData<(K, V)> }

impl<K, V> Unpin for BTreeMap<K, V> {}
impl<K: RefUnwindSafe, V: RefUnwindSafe> UnwindSafe for BTreeMap<K, V> {}

unsafe fn compare<K: Borrow<Q>, Q: Ord + ?Sized>(key: *const u8, entry: *const u8) -> Ordering {
    unsafe { Q::cmp(*(key as *const &Q), K::borrow(&*(entry as *const K))) }
}

unsafe fn compare_keys<K: Ord>(key: *const u8, entry: *const u8) -> Ordering {
    unsafe { K::cmp(&*(key as *const K), &*(entry as *const K)) }
}

macro_rules! find {
    ($map:ident, $key:ident) => {
        unsafe {
            (if is_optimized() {
                let (position, is_match) = $map.tree.search_typed::<K, Q>($key);
                if is_match { position.entry() } else { 0 as *mut u8 }
            } else {
                $map.tree.find(&raw const $key as *const u8, compare::<K, Q>)
            }) as *mut Pair<K, V>
        }
    };
}

/// Searches for the `&$Query` `$key`. `$erased_key` is what `$compare` expects in its place.
macro_rules! search {
    ($map:ident, $Query:ty, $key:expr, $erased_key:expr, $compare:expr) => {
        if is_optimized() {
            $map.tree.search_typed::<K, $Query>($key)
        } else {
            $map.tree.search($erased_key as *const u8, $compare)
        }
    };
}

impl<K, V> BTreeMap<K, V> {
    pub const fn new() -> BTreeMap<K, V> {
        BTreeMap { tree: Tree::new(size_of::<Pair<K, V>>(), align_of::<Pair<K, V>>()), marker: PhantomData }
    }
    #[inline]
    #[must_use] pub const fn len(&self) -> usize { self.tree.len }
    #[inline]
    #[must_use] pub const fn is_empty(&self) -> bool { self.tree.len == 0 }
    pub fn clear(&mut self) { let _old = BTreeMap::<K, V> { tree: self.tree.take(), marker: PhantomData }; }

    pub fn get<Q: Ord + ?Sized>(&self, key: &Q) -> Option<&V> where K: Borrow<Q> + Ord {
        let pair = find!(self, key);
        if pair as usize == 0 { None } else { Some(unsafe { &(*pair).value }) }
    }
    pub fn get_mut<Q: Ord + ?Sized>(&mut self, key: &Q) -> Option<&mut V> where K: Borrow<Q> + Ord {
        let pair = find!(self, key);
        if pair as usize == 0 { None } else { Some(unsafe { &mut (*pair).value }) }
    }
    pub fn get_key_value<Q: Ord + ?Sized>(&self, key: &Q) -> Option<(&K, &V)> where K: Borrow<Q> + Ord {
        Self::borrowed(find!(self, key) as *mut u8)
    }
    pub fn contains_key<Q: Ord + ?Sized>(&self, key: &Q) -> bool where K: Borrow<Q> + Ord {
        find!(self, key) as usize != 0
    }
    fn borrowed<'a>(entry: *mut u8) -> Option<(&'a K, &'a V)> {
        let pair = entry as *const Pair<K, V>;
        if pair as usize == 0 { None } else { Some(unsafe { (&(*pair).key, &(*pair).value) }) }
    }
    pub fn first_key_value(&self) -> Option<(&K, &V)> where K: Ord {
        Self::borrowed(unsafe { self.tree.first().entry() })
    }
    pub fn last_key_value(&self) -> Option<(&K, &V)> where K: Ord {
        Self::borrowed(unsafe { self.tree.last().entry() })
    }

    fn occupied(&mut self, position: Position) -> Option<OccupiedEntry<'_, K, V>> {
        if position.is_null() { None } else { Some(OccupiedEntry { map: self, position }) }
    }
    pub fn first_entry(&mut self) -> Option<OccupiedEntry<'_, K, V>> where K: Ord { self.occupied(self.tree.first()) }
    pub fn last_entry(&mut self) -> Option<OccupiedEntry<'_, K, V>> where K: Ord { self.occupied(self.tree.last()) }
    pub fn entry(&mut self, key: K) -> Entry<'_, K, V> where K: Ord {
        let (position, is_match) = self.search(&key);
        if is_match {
            Entry::Occupied(OccupiedEntry { map: self, position })
        } else {
            Entry::Vacant(VacantEntry { map: self, key, gap: position })
        }
    }
    #[inline]
    pub(super) fn search(&self, key: &K) -> (Position, bool) where K: Ord {
        unsafe { search!(self, K, key, key as *const K, compare_keys::<K>) }
    }

    pub fn insert(&mut self, key: K, value: V) -> Option<V> where K: Ord {
        unsafe {
            let (position, is_match) = search!(self, K, &key, &raw const key, compare_keys::<K>);
            if !is_match {
                write(self.tree.open(position).entry() as *mut Pair<K, V>, Pair { key, value });
                return None;
            }
            let slot = &raw mut (*(position.entry() as *mut Pair<K, V>)).value;
            let old = read(slot as *const V);
            write(slot, value);
            Some(old)
        }
    }

    pub(super) fn take(&mut self, position: Position) -> Option<(K, V)> {
        if position.is_null() { return None; }
        unsafe {
            let Pair { key, value } = read(position.entry() as *const Pair<K, V>);
            self.tree.close(position);
            Some((key, value))
        }
    }
    pub fn pop_first(&mut self) -> Option<(K, V)> where K: Ord { self.take(self.tree.first()) }
    pub fn pop_last(&mut self) -> Option<(K, V)> where K: Ord { self.take(self.tree.last()) }
    pub fn remove<Q: Ord + ?Sized>(&mut self, key: &Q) -> Option<V> where K: Borrow<Q> + Ord {
        match self.remove_entry(key) { Some((_, value)) => Some(value), None => None }
    }
    pub fn remove_entry<Q: Ord + ?Sized>(&mut self, key: &Q) -> Option<(K, V)> where K: Borrow<Q> + Ord {
        let (position, is_match) = unsafe { search!(self, Q, key, &raw const key, compare::<K, Q>) };
        if is_match { self.take(position) } else { None }
    }
    pub fn retain<F: FnMut(&K, &mut V) -> bool>(&mut self, mut keep: F) where K: Ord {
        let mut gap = self.tree.first_gap();
        while let Some(_) = self.extract_next(&mut gap, |key, value| Some(!keep(key, value))) {}
    }
    pub fn extract_if<F, R>(&mut self, range: R, pred: F) -> ExtractIf<'_, K, V, R, F>
    where K: Ord, R: RangeBounds<K>, F: FnMut(&K, &mut V) -> bool {
        ExtractIf { gap: self.start_gap(range.start_bound()), map: self, range, pred }
    }
    /// Removes the next entry after `gap` that `select_entry` accepts. A result of `None` stops the iteration.
    pub(super) fn extract_next(
        &mut self, gap: &mut Position, mut select_entry: impl FnMut(&K, &mut V) -> Option<bool>,
    ) -> Option<(K, V)> {
        unsafe {
            loop {
                let position = gap.entry_after();
                if position.is_null() { return None; }
                let pair = position.entry() as *mut Pair<K, V>;
                if select_entry(&(*pair).key, &mut (*pair).value)? {
                    let Pair { key, value } = read(pair as *const Pair<K, V>);
                    *gap = self.tree.close(position);
                    return Some((key, value));
                }
                *gap = position.gap_after();
            }
        }
    }
    pub fn append(&mut self, other: &mut Self) where K: Ord {
        if self.is_empty() { return core::mem::swap(self, other); }
        self.extend(core::mem::take(other));
    }
    pub fn split_off<Q: Ord + ?Sized>(&mut self, key: &Q) -> Self where K: Borrow<Q> + Ord {
        let gap = self.start_gap(Bound::Included(key));
        BTreeMap { tree: unsafe { self.tree.split_off(gap) }, marker: PhantomData }
    }

    fn find_adjacent_gap<Q: Ord + ?Sized>(&self, key: &Q, after: bool) -> Position where K: Borrow<Q> {
        unsafe { self.tree.find_adjacent_gap(&raw const key as *const u8, compare::<K, Q>, after) }
    }
    pub(super) fn start_gap<Q: Ord + ?Sized>(&self, bound: Bound<&Q>) -> Position where K: Borrow<Q> {
        match bound {
            Bound::Included(key) => self.find_adjacent_gap(key, false),
            Bound::Excluded(key) => self.find_adjacent_gap(key, true),
            Bound::Unbounded => self.tree.first_gap(),
        }
    }
    pub(super) fn span<Q: Ord + ?Sized>(
        &self, start: Bound<&Q>, end: Bound<&Q>, owner: &str,
    ) -> Span where K: Borrow<Q> {
        if let Bound::Included(low) | Bound::Excluded(low) = start
            && let Bound::Included(high) | Bound::Excluded(high) = end
        {
            let excluded = matches!((start, end), (Bound::Excluded(_), Bound::Excluded(_)));
            if self.tree.len > 0 { check_range(Q::cmp(low, high), excluded, owner); }
        }
        let back = match end {
            Bound::Included(key) => self.find_adjacent_gap(key, true),
            Bound::Excluded(key) => self.find_adjacent_gap(key, false),
            Bound::Unbounded => self.tree.last_gap(),
        };
        Span { front: self.start_gap(start), back, remaining: 0 }
    }
    pub fn range<T: Ord + ?Sized, R: RangeBounds<T>>(&self, range: R) -> Range<'_, K, V> where K: Borrow<T> + Ord {
        Range { span: self.span(range.start_bound(), range.end_bound(), "BTreeMap"), marker: PhantomData }
    }
    pub fn range_mut<T: Ord + ?Sized, R: RangeBounds<T>>(&mut self, range: R) -> RangeMut<'_, K, V>
    where K: Borrow<T> + Ord {
        RangeMut { span: self.span(range.start_bound(), range.end_bound(), "BTreeMap"), marker: PhantomData }
    }

    #[inline]
    pub fn iter(&self) -> Iter<'_, K, V> { Iter { span: self.tree.span(), marker: PhantomData } }
    #[inline]
    pub fn iter_mut(&mut self) -> IterMut<'_, K, V> { IterMut { span: self.tree.span(), marker: PhantomData } }
    #[inline]
    pub fn keys(&self) -> Keys<'_, K, V> { Keys { span: self.tree.span(), marker: PhantomData } }
    #[inline]
    pub fn values(&self) -> Values<'_, K, V> { Values { span: self.tree.span(), marker: PhantomData } }
    #[inline]
    pub fn values_mut(&mut self) -> ValuesMut<'_, K, V> { ValuesMut { span: self.tree.span(), marker: PhantomData } }
    pub fn into_keys(self) -> IntoKeys<K, V> { IntoKeys { inner: self.into_iter() } }
    pub fn into_values(self) -> IntoValues<K, V> { IntoValues { inner: self.into_iter() } }
}

fn check_range(order: Ordering, both_excluded: bool, owner: &str) {
    match order {
        Ordering::Greater => panic!("range start is greater than range end in {owner}"),
        Ordering::Equal if both_excluded => panic!("range start and end are equal and excluded in {owner}"),
        _ => {}
    }
}

unsafe impl<#[may_dangle] K, #[may_dangle] V> Drop for BTreeMap<K, V> {
    fn drop(&mut self) {
        if needs_drop::<Pair<K, V>>() { unsafe { drop_entries(self.tree.span(), __dropper!(Pair<K, V>)) } }
    }
}

impl<K: Clone, V: Clone> Clone for BTreeMap<K, V> {
    fn clone(&self) -> Self {
        let (mut copy, mut gap) = (BTreeMap::new(), NULL_POSITION);
        for (key, value) in self.iter() {
            let pair = Pair { key: K::clone(key), value: V::clone(value) };
            unsafe {
                let position = copy.tree.open(gap);
                write(position.entry() as *mut Pair<K, V>, pair);
                gap = position.gap_after();
            }
        }
        copy
    }
}
compare_by_items!(BTreeMap<K, V>);
__impl_default! { [K, V] BTreeMap<K, V> = BTreeMap::new(); }
__impl_fmt! { [K: Debug, V: Debug] Debug for BTreeMap<K, V>, |this, f| f.debug_map().entries(this.iter()).finish(); }
__impl_from! { [K: Ord, V, const N: usize] [(K, V); N] => BTreeMap<K, V>, |pairs| BTreeMap::from_iter(pairs); }
__impl_into_iterator! {
    ['a, K, V] &'a BTreeMap<K, V> => Iter<'a, K, V>, (&'a K, &'a V), |this| this.iter();
    ['a, K, V] &'a mut BTreeMap<K, V> => IterMut<'a, K, V>, (&'a K, &'a mut V), |this| this.iter_mut();
    [K, V] BTreeMap<K, V> => IntoIter<K, V>, (K, V), |this| {
        let mut map = this;
        IntoIter { span: map.tree.span(), _nodes: map.tree.take(), marker: PhantomData }
    };
}

impl<K: Borrow<Q> + Ord, Q: Ord + ?Sized, V> Index<&Q> for BTreeMap<K, V> {
    type Output = V;
    #[track_caller]
    fn index(&self, key: &Q) -> &V {
        match self.get(key) { Some(value) => value, None => core::panicking::panic_display(&"no entry found for key") }
    }
}
impl<K: Ord, V> FromIterator<(K, V)> for BTreeMap<K, V> {
    /// Unlike `insert`, keeps the last of equal keys.
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        let mut map = BTreeMap::new();
        for (key, value) in pairs { map.replace(key, value); }
        map
    }
}
impl<K: Ord, V> BTreeMap<K, V> {
    pub(super) fn replace(&mut self, key: K, value: V) -> Option<Pair<K, V>> {
        let (position, is_match) = self.search(&key);
        unsafe {
            let old = if is_match { Some(read(position.entry() as *const Pair<K, V>)) } else { None };
            let position = if is_match { position } else { self.tree.open(position) };
            write(position.entry() as *mut Pair<K, V>, Pair { key, value });
            old
        }
    }
}
impl<K: Ord, V> Extend<(K, V)> for BTreeMap<K, V> {
    fn extend<I: IntoIterator<Item = (K, V)>>(&mut self, pairs: I) {
        for (key, value) in pairs { self.insert(key, value); }
    }
}
impl<'a, K: Ord + Copy, V: Copy> Extend<(&'a K, &'a V)> for BTreeMap<K, V> {
    fn extend<I: IntoIterator<Item = (&'a K, &'a V)>>(&mut self, pairs: I) {
        for (key, value) in pairs { self.insert(*key, *value); }
    }
}
