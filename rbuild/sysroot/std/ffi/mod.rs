//! C strings and platform strings.
pub mod os_str;

pub use alloc_crate::ffi::{CString, FromVecWithNulError, IntoStringError, NulError};
pub use core::ffi::*;
pub use os_str::{OsStr, OsString};

pub mod c_str {
    pub use alloc_crate::ffi::c_str::*;
    pub use core::ffi::{CStr, FromBytesUntilNulError, FromBytesWithNulError};
}
