//! `HashMap`.
use super::entry::{Entry, OccupiedEntry, VacantEntry};
use super::iter::{Drain, ExtractIf, IntoIter, IntoKeys, IntoValues, Iter, IterMut, Keys, Values, ValuesMut};
use super::table::{Table, compute_tag};
use crate::collections::TryReserveError;
use crate::common::*;
use crate::hash::{BuildHasher, Hash, Hasher, RandomState};
use alloc_crate::__dropper;
use alloc_crate::raw::Pair;
use core::intrinsics::{align_of, needs_drop, read, size_of, write};
use core::ops::Index;

pub struct HashMap<K, V, S = RandomState> { pub(super) entries: Entries<K, V>, hasher: S }

/// A table that owns its entries.
pub(super) struct Entries<K, V> { pub table: Table, marker: PhantomData<(K, V)> }

unsafe impl<#[may_dangle] K, #[may_dangle] V> Drop for Entries<K, V> {
    fn drop(&mut self) {
        if needs_drop::<Pair<K, V>>() { unsafe { self.table.walk().drop_entries(__dropper!(Pair<K, V>)) } }
    }
}

unsafe fn equal<K: Borrow<Q>, Q: Eq + ?Sized>(key: *const u8, entry: *const u8) -> bool {
    unsafe { Q::eq(*(key as *const &Q), K::borrow(&*(entry as *const K))) }
}

unsafe fn equal_keys<K: Eq>(key: *const u8, entry: *const u8) -> bool {
    unsafe { K::eq(&*(key as *const K), &*(entry as *const K)) }
}

fn tag<S: BuildHasher, Q: Hash + ?Sized>(hasher: &S, key: &Q) -> u32 {
    let mut state = S::build_hasher(hasher);
    Q::hash(key, &mut state);
    compute_tag(state.finish())
}

impl<K, V> HashMap<K, V, RandomState> {
    #[inline]
    #[must_use] pub fn new() -> Self { HashMap::with_hasher(RandomState::new()) }
    #[must_use]
    pub fn with_capacity(capacity: usize) -> Self { HashMap::with_capacity_and_hasher(capacity, RandomState::new()) }
}

impl<K, V, S> HashMap<K, V, S> {
    #[inline]
    pub const fn with_hasher(hasher: S) -> Self {
        let table = Table::new(size_of::<Pair<K, V>>(), align_of::<Pair<K, V>>());
        HashMap { entries: Entries { table, marker: PhantomData }, hasher }
    }
    pub fn with_capacity_and_hasher(capacity: usize, hasher: S) -> Self {
        let mut map = HashMap::with_hasher(hasher);
        map.entries.table.reserve(capacity);
        map
    }
    pub fn capacity(&self) -> usize { self.entries.table.capacity() }
    #[inline]
    pub fn len(&self) -> usize { self.entries.table.len }
    #[inline]
    pub fn is_empty(&self) -> bool { self.entries.table.len == 0 }
    pub fn hasher(&self) -> &S { &self.hasher }
    pub fn clear(&mut self) { self.drain(); }

    #[inline]
    pub fn iter(&self) -> Iter<'_, K, V> { Iter { walk: self.entries.table.walk(), marker: PhantomData } }
    #[inline]
    pub fn iter_mut(&mut self) -> IterMut<'_, K, V> { IterMut { walk: self.entries.table.walk(), marker: PhantomData } }
    #[inline]
    pub fn keys(&self) -> Keys<'_, K, V> { Keys { walk: self.entries.table.walk(), marker: PhantomData } }
    #[inline]
    pub fn values(&self) -> Values<'_, K, V> { Values { walk: self.entries.table.walk(), marker: PhantomData } }
    #[inline]
    pub fn values_mut(&mut self) -> ValuesMut<'_, K, V> {
        ValuesMut { walk: self.entries.table.walk(), marker: PhantomData }
    }
    pub fn into_keys(self) -> IntoKeys<K, V> { IntoKeys { inner: self.into_iter() } }
    pub fn into_values(self) -> IntoValues<K, V> { IntoValues { inner: self.into_iter() } }
    pub fn drain(&mut self) -> Drain<'_, K, V> {
        let source_table = &mut self.entries.table;
        Drain {
            inner: IntoIter { walk: source_table.walk(), table: source_table.take(), marker: PhantomData }, source_table
        }
    }
    pub fn extract_if<F: FnMut(&K, &mut V) -> bool>(&mut self, pred: F) -> ExtractIf<'_, K, V, F> {
        ExtractIf { walk: self.entries.table.walk(), table: &mut self.entries.table, pred, marker: PhantomData }
    }
    pub fn retain<F: FnMut(&K, &mut V) -> bool>(&mut self, mut keep: F) {
        let mut removed = self.extract_if(|key, value| !keep(key, value));
        while let Some(_) = removed.next() {}
    }
}

impl<K: Eq + Hash, V, S: BuildHasher> HashMap<K, V, S> {
    pub fn reserve(&mut self, additional: usize) { self.entries.table.reserve(additional) }
    pub fn try_reserve(&mut self, additional: usize) -> Result<(), TryReserveError> {
        self.entries.table.try_reserve(additional)
    }
    pub fn shrink_to_fit(&mut self) { self.entries.table.shrink_to(0) }
    pub fn shrink_to(&mut self, min_capacity: usize) { self.entries.table.shrink_to(min_capacity) }

    /// The bucket with this key, or -1.
    #[inline]
    fn find<Q: Hash + Eq + ?Sized>(&self, key: &Q) -> isize where K: Borrow<Q> {
        unsafe { self.entries.table.find(tag(&self.hasher, key), &raw const key as *const u8, equal::<K, Q>) }
    }
    pub fn get<Q: Hash + Eq + ?Sized>(&self, key: &Q) -> Option<&V> where K: Borrow<Q> {
        let bucket = self.find(key);
        if bucket < 0 { return None; }
        Some(unsafe { &(*(self.entries.table.entry(bucket as usize) as *const Pair<K, V>)).value })
    }
    pub fn get_mut<Q: Hash + Eq + ?Sized>(&mut self, key: &Q) -> Option<&mut V> where K: Borrow<Q> {
        let bucket = self.find(key);
        if bucket < 0 { return None; }
        Some(unsafe { &mut (*(self.entries.table.entry(bucket as usize) as *mut Pair<K, V>)).value })
    }
    pub fn get_key_value<Q: Hash + Eq + ?Sized>(&self, key: &Q) -> Option<(&K, &V)> where K: Borrow<Q> {
        let bucket = self.find(key);
        if bucket < 0 { return None; }
        let pair = unsafe { &*(self.entries.table.entry(bucket as usize) as *const Pair<K, V>) };
        Some((&pair.key, &pair.value))
    }
    #[inline]
    pub fn contains_key<Q: Hash + Eq + ?Sized>(&self, key: &Q) -> bool where K: Borrow<Q> { self.find(key) >= 0 }
    #[track_caller]
    pub fn get_disjoint_mut<Q: Hash + Eq + ?Sized, const N: usize>(&mut self, keys: [&Q; N]) -> [Option<&'_ mut V>; N]
    where K: Borrow<Q> {
        let buckets = keys.map(|key| self.find(key));
        for (index, bucket) in buckets.iter().enumerate() {
            if *bucket >= 0 && buckets[..index].contains(bucket) { panic!("duplicate keys found") }
        }
        let table = &self.entries.table;
        buckets.map(|bucket| {
            if bucket < 0 {
                None
            } else {
                Some(unsafe { &mut (*(table.entry(bucket as usize) as *mut Pair<K, V>)).value })
            }
        })
    }
    pub unsafe fn get_disjoint_unchecked_mut<Q: Hash + Eq + ?Sized, const N: usize>(
        &mut self, keys: [&Q; N],
    ) -> [Option<&'_ mut V>; N] where K: Borrow<Q> {
        self.get_disjoint_mut(keys)
    }

    pub fn entry(&mut self, key: K) -> Entry<'_, K, V> {
        let (tag, table) = (tag(&self.hasher, &key), &mut self.entries.table);
        let bucket = unsafe { table.find(tag, &raw const key as *const u8, equal_keys::<K>) };
        if bucket < 0 { return Entry::Vacant(VacantEntry { table, key, tag, marker: PhantomData }); }
        Entry::Occupied(OccupiedEntry { table, bucket: bucket as usize, marker: PhantomData })
    }
    pub fn insert(&mut self, key: K, value: V) -> Option<V> {
        let (tag, table) = (tag(&self.hasher, &key), &mut self.entries.table);
        unsafe {
            let bucket = table.find(tag, &raw const key as *const u8, equal_keys::<K>);
            if bucket < 0 {
                let bucket = table.open(tag);
                write(table.entry(bucket) as *mut Pair<K, V>, Pair { key, value });
                return None;
            }
            let slot = &raw mut (*(table.entry(bucket as usize) as *mut Pair<K, V>)).value;
            let old = read(slot as *const V);
            write(slot, value);
            Some(old)
        }
    }
    pub fn remove<Q: Hash + Eq + ?Sized>(&mut self, key: &Q) -> Option<V> where K: Borrow<Q> {
        let bucket = self.find(key);
        if bucket < 0 { return None; }
        Some(unsafe { read(self.entries.table.close(bucket as usize) as *const Pair<K, V>) }.value)
    }
    pub fn remove_entry<Q: Hash + Eq + ?Sized>(&mut self, key: &Q) -> Option<(K, V)> where K: Borrow<Q> {
        let bucket = self.find(key);
        if bucket < 0 { return None; }
        let Pair { key, value } = unsafe { read(self.entries.table.close(bucket as usize) as *const Pair<K, V>) };
        Some((key, value))
    }
}

impl<K: Clone, V: Clone, S: Clone> Clone for HashMap<K, V, S> {
    fn clone(&self) -> Self {
        unsafe fn clone_pair<K: Clone, V: Clone>(from: *const u8, to: *mut u8) {
            let pair = unsafe { &*(from as *const Pair<K, V>) };
            unsafe { write(to as *mut Pair<K, V>, Pair { key: pair.key.clone(), value: pair.value.clone() }) }
        }
        let mut copy = HashMap::with_hasher(self.hasher.clone());
        unsafe { copy.entries.table.fill_from(&self.entries.table, clone_pair::<K, V>) };
        copy
    }
}
impl<K: Eq + Hash, V: PartialEq, S: BuildHasher> PartialEq for HashMap<K, V, S> {
    fn eq(&self, other: &Self) -> bool {
        if self.len() != other.len() { return false; }
        for (key, value) in self.iter() {
            if !matches!(other.get(key), Some(other_value) if V::eq(value, other_value)) { return false; }
        }
        true
    }
}
impl<K: Eq + Hash, V: Eq, S: BuildHasher> Eq for HashMap<K, V, S> {}
impl<K: Eq + Hash + Borrow<Q>, Q: Eq + Hash + ?Sized, V, S: BuildHasher> Index<&Q> for HashMap<K, V, S> {
    type Output = V;
    #[track_caller]
    fn index(&self, key: &Q) -> &V {
        match self.get(key) { Some(value) => value, None => core::panicking::panic_display(&"no entry found for key") }
    }
}
impl<K: Eq + Hash, V, S: BuildHasher + Default> FromIterator<(K, V)> for HashMap<K, V, S> {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        let mut map = HashMap::with_hasher(S::default());
        for (key, value) in pairs { map.insert(key, value); }
        map
    }
}
impl<K: Eq + Hash, V, S: BuildHasher> Extend<(K, V)> for HashMap<K, V, S> {
    fn extend<I: IntoIterator<Item = (K, V)>>(&mut self, pairs: I) {
        for (key, value) in pairs { self.insert(key, value); }
    }
}
impl<'a, K: Eq + Hash + Copy, V: Copy, S: BuildHasher> Extend<(&'a K, &'a V)> for HashMap<K, V, S> {
    fn extend<I: IntoIterator<Item = (&'a K, &'a V)>>(&mut self, pairs: I) {
        for (key, value) in pairs { self.insert(*key, *value); }
    }
}
__impl_default! { [K, V, S: Default] HashMap<K, V, S> = HashMap::with_hasher(S::default()); }
__impl_fmt! {
    [K: Debug, V: Debug, S] Debug for HashMap<K, V, S>, |this, f| f.debug_map().entries(this.iter()).finish();
}
__impl_from! {
    [K: Eq + Hash, V, const N: usize] [(K, V); N] => HashMap<K, V, RandomState>, |pairs| Self::from_iter(pairs);
}
__impl_into_iterator! {
    ['a, K, V, S] &'a HashMap<K, V, S> => Iter<'a, K, V>, (&'a K, &'a V), |this| this.iter();
    ['a, K, V, S] &'a mut HashMap<K, V, S> => IterMut<'a, K, V>, (&'a K, &'a mut V), |this| this.iter_mut();
    [K, V, S] HashMap<K, V, S> => IntoIter<K, V>, (K, V), |this| {
        let mut map = this;
        IntoIter { walk: map.entries.table.walk(), table: map.entries.table.take(), marker: PhantomData }
    };
}
