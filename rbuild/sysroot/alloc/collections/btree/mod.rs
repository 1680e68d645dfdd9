//! Ordered maps and sets: typed wrappers around one type-erased B-tree.
pub mod entry;
pub mod iter;
pub mod map;
mod node;
pub mod set;
mod tree;
