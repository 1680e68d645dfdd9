//! The derive macros, each exported beside the trait of its name, and the attribute macros of the prelude.

#[builtin_derive] macro_rules! Clone { () => {} }
#[builtin_derive] macro_rules! Copy { () => {} }
#[builtin_derive] macro_rules! Debug { () => {} }
#[builtin_derive] macro_rules! Default { () => {} }
#[builtin_derive] macro_rules! Eq { () => {} }
#[builtin_derive] macro_rules! Hash { () => {} }
#[builtin_derive] macro_rules! Ord { () => {} }
#[builtin_derive] macro_rules! PartialEq { () => {} }
#[builtin_derive] macro_rules! PartialOrd { () => {} }

#[builtin_attribute] macro_rules! derive { () => {} }
#[builtin_attribute] macro_rules! global_allocator { () => {} }
#[builtin_attribute] macro_rules! test { () => {} }

pub use {derive, global_allocator, test};
pub use {Clone, Copy, Debug, Default, Eq, Hash, Ord, PartialEq, PartialOrd};
