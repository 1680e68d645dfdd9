//! The entry API of `HashMap`.
use super::table::Table;
use crate::common::*;
use alloc_crate::raw::Pair;
use core::intrinsics::{read, write};

pub enum Entry<'a, K: 'a, V: 'a> { Occupied(OccupiedEntry<'a, K, V>), Vacant(VacantEntry<'a, K, V>) }

pub struct OccupiedEntry<'a, K: 'a, V: 'a> {
    pub(super) table: &'a mut Table,
    pub(super) bucket: usize,
    pub(super) marker: PhantomData<&'a mut (K, V)>,
}

pub struct VacantEntry<'a, K: 'a, V: 'a> {
    pub(super) table: &'a mut Table,
    pub(super) key: K,
    pub(super) tag: u32,
    pub(super) marker: PhantomData<&'a mut (K, V)>,
}

impl<K, V> OccupiedEntry<'_, K, V> {
    #[inline]
    fn pair(&self) -> *mut Pair<K, V> { self.table.entry(self.bucket) as *mut Pair<K, V> }
    pub fn remove_entry(self) -> (K, V) {
        let Pair { key, value } = unsafe { read(self.table.close(self.bucket) as *const Pair<K, V>) };
        (key, value)
    }
}

impl<'a, K, V> VacantEntry<'a, K, V> {
    pub fn insert_entry(self, value: V) -> OccupiedEntry<'a, K, V> {
        unsafe {
            let bucket = self.table.open(self.tag);
            write(self.table.entry(bucket) as *mut Pair<K, V>, Pair { key: self.key, value });
            OccupiedEntry { table: self.table, bucket, marker: PhantomData }
        }
    }
}

alloc_crate::__entry_api!();
__impl_fmt! {
    [K: Debug, V: Debug] Debug for OccupiedEntry<'_, K, V>,
        |this, f| f.debug_struct("OccupiedEntry")
            .field("key", this.key())
            .field("value", this.get())
            .finish_non_exhaustive();
}
