//! The names in scope in every `no_std` module, by edition.

// A private module hides the public one of the same name, which leaves only the macro to import.
mod macros_only { mod panic {} pub use crate::*; }

pub mod v1 {
    pub use super::macros_only::panic;
    pub use crate::{assert, assert_eq, assert_ne, cfg, cfg_select, column, compile_error, concat, debug_assert};
    pub use crate::{debug_assert_eq, debug_assert_ne, env, file, format_args, include, include_bytes, include_str, line};
    pub use crate::{matches, module_path, option_env, r#try, stringify, todo, unimplemented, unreachable, write, writeln};
    pub use crate::clone::Clone;
    pub use crate::cmp::{Eq, Ord, PartialEq, PartialOrd};
    pub use crate::convert::{AsMut, AsRef, From, Into};
    pub use crate::default::Default;
    pub use crate::derives::{Debug, Hash, derive, global_allocator, test};
    pub use crate::iter::{DoubleEndedIterator, ExactSizeIterator, Extend, IntoIterator, Iterator};
    pub use crate::marker::{Copy, Send, Sized, Sync, Unpin};
    pub use crate::mem::{align_of, align_of_val, drop, size_of, size_of_val};
    pub use crate::ops::{AsyncFn, AsyncFnMut, AsyncFnOnce, Drop, Fn, FnMut, FnOnce};
    pub use crate::option::Option::{self, None, Some};
    pub use crate::result::Result::{self, Err, Ok};
}

pub mod rust_2015 { pub use super::v1::*; }
pub mod rust_2018 { pub use super::v1::*; }

pub mod rust_2021 {
    pub use super::v1::*;
    pub use crate::convert::{TryFrom, TryInto};
    pub use crate::iter::FromIterator;
}

pub mod rust_2024 {
    pub use super::rust_2021::*;
    pub use crate::future::{Future, IntoFuture};
}
