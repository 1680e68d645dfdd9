//! All the collections.
mod hash;

pub mod hash_map {
    pub use super::hash::entry::{Entry, OccupiedEntry, VacantEntry};
    pub use super::hash::iter::*;
    pub use super::hash::map::HashMap;
    pub use crate::hash::{DefaultHasher, RandomState};
}
pub mod hash_set {
    pub use super::hash::set::*;
}

pub use alloc_crate::collections::{BTreeMap, BTreeSet, BinaryHeap, LinkedList, TryReserveError, VecDeque};
pub use alloc_crate::collections::{binary_heap, btree_map, btree_set, linked_list, vec_deque};
#[doc(hidden)]
pub use core::ops::Bound;
pub use hash_map::HashMap;
pub use hash_set::HashSet;
