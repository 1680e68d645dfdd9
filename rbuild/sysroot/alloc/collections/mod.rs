//! The collections that need no source of randomness.
pub mod binary_heap;
mod btree;
pub mod linked_list;
pub mod vec_deque;

pub mod btree_map {
    pub use super::btree::entry::{Entry, OccupiedEntry, VacantEntry};
    pub use super::btree::iter::*;
    pub use super::btree::map::BTreeMap;
}
pub mod btree_set {
    pub use super::btree::set::*;
}

pub use binary_heap::BinaryHeap;
pub use btree_map::BTreeMap;
pub use btree_set::BTreeSet;
pub use linked_list::LinkedList;
pub use vec_deque::VecDeque;

use core::alloc::Layout;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TryReserveError {
    #[doc(hidden)]
    pub kind: TryReserveErrorKind,
}

#[unstable]
#[derive(Clone, PartialEq, Eq)]
pub enum TryReserveErrorKind { CapacityOverflow, AllocError { size: usize, align: usize } }

impl TryReserveError {
    #[doc(hidden)]
    pub fn raise(self) -> ! {
        match self.kind {
            TryReserveErrorKind::CapacityOverflow => crate::raw::capacity_overflow(),
            TryReserveErrorKind::AllocError { size, .. } => crate::raw::out_of_memory(size),
        }
    }
}
impl core::error::Error for TryReserveError {}

__impl_fmt! {
    [] Display for TryReserveError, |this, f| write!(f, "memory allocation failed because {}", match this.kind {
        TryReserveErrorKind::CapacityOverflow => "the computed capacity exceeded the collection's maximum",
        TryReserveErrorKind::AllocError { .. } => "the memory allocator returned an error",
    });
    [] Debug for TryReserveErrorKind, |this, f| match *this {
        TryReserveErrorKind::CapacityOverflow => f.write_str("CapacityOverflow"),
        TryReserveErrorKind::AllocError { size, align } => {
            let layout = unsafe { Layout::from_size_align_unchecked(size, align) };
            f.debug_struct("AllocError").field("layout", &layout).field("non_exhaustive", &()).finish()
        }
    };
}
