//! Heap allocation: boxes, reference counts, strings and collections.
#![no_std]

#[macro_use]
mod macros;
#[macro_use]
#[unstable]
pub mod counted;

pub mod alloc;
pub mod borrow;
pub mod boxed;
pub mod collections;
pub mod ffi;
pub mod fmt;
#[unstable]
pub mod raw;
pub mod rc;
pub mod slice;
mod merge_sort;
mod sort;
pub mod str;
pub mod string;
pub mod sync;
pub mod task;
pub mod vec;
