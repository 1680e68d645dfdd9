//! The entry API of `BTreeMap`.
use super::map::BTreeMap;
use super::node::Position;
use crate::raw::Pair;
use core::fmt::Debug;
use core::intrinsics::write;

pub enum Entry<'a, K: 'a, V: 'a> { Vacant(VacantEntry<'a, K, V>), Occupied(OccupiedEntry<'a, K, V>) }

pub struct VacantEntry<'a, K, V> { pub(super) map: &'a mut BTreeMap<K, V>, pub(super) key: K, pub(super) gap: Position }

pub struct OccupiedEntry<'a, K, V> { pub(super) map: &'a mut BTreeMap<K, V>, pub(super) position: Position }

impl<'a, K: Ord, V> VacantEntry<'a, K, V> {
    pub fn insert_entry(self, value: V) -> OccupiedEntry<'a, K, V> {
        unsafe {
            let position = self.map.tree.open(self.gap);
            write(position.entry() as *mut Pair<K, V>, Pair { key: self.key, value });
            OccupiedEntry { map: self.map, position }
        }
    }
}

impl<K: Ord, V> OccupiedEntry<'_, K, V> {
    #[inline]
    fn pair(&self) -> *mut Pair<K, V> { unsafe { self.position.entry() as *mut Pair<K, V> } }
    pub fn remove_entry(self) -> (K, V) { self.map.take(self.position).unwrap() }
}

__entry_api!(Ord);
__impl_fmt! {
    [K: Debug + Ord, V: Debug] Debug for OccupiedEntry<'_, K, V>,
        |this, f| f.debug_struct("OccupiedEntry").field("key", this.key()).field("value", this.get()).finish();
}
