//! Hash maps and sets: typed wrappers around one type-erased table.
pub mod entry;
pub mod iter;
pub mod map;
pub mod set;
mod table;
