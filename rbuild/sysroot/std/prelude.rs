//! The names in scope in every module, by edition.

// A private module hides the public one of the same name, which leaves only the macro to import.
mod macros_only { mod panic {} mod vec {} pub use crate::*; }

mod own {
    pub use super::macros_only::vec;
    pub use crate::{dbg, eprint, eprintln, format, is_x86_feature_detected, print, println, thread_local};
    pub use alloc_crate::borrow::ToOwned;
    pub use alloc_crate::boxed::Box;
    pub use alloc_crate::string::{String, ToString};
    pub use alloc_crate::vec::Vec;
}

pub mod v1 { pub use super::{macros_only::panic, own::*}; pub use core::prelude::v1::*; }
pub mod rust_2015 { pub use super::v1::*; }
pub mod rust_2018 { pub use super::v1::*; }
pub mod rust_2021 { pub use super::{macros_only::panic, own::*}; pub use core::prelude::rust_2021::*; }
pub mod rust_2024 { pub use super::{macros_only::panic, own::*}; pub use core::prelude::rust_2024::*; }
