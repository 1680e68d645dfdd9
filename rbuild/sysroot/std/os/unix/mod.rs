//! Unix's extensions to the portable types.
pub mod fs;
pub mod net;
pub mod process;

pub mod io {
    pub use crate::os::fd::*;
}

pub mod raw {
    pub use crate::os::linux::raw::*;
    pub type gid_t = u32;
    pub type pid_t = i32;
    pub type uid_t = u32;
}

pub mod thread {
    pub type RawPthread = super::raw::pthread_t;

    pub trait JoinHandleExt {
        fn as_pthread_t(&self) -> RawPthread;
        fn into_pthread_t(self) -> RawPthread;
    }
}

pub mod ffi {
    use crate::common::Vec;
    use crate::ffi::{OsStr, OsString};

    crate::os::extension!(OsStrExt: Sealed for OsStr {
        fn from_bytes(slice: &[u8]) -> &Self { OsStr::of(slice) }
        fn as_bytes(&self) -> &[u8] { &self.bytes }
    });
    crate::os::extension!(OsStringExt: Sealed for OsString {
        fn from_vec(bytes: Vec<u8>) -> Self { OsString { bytes } }
        fn into_vec(self) -> Vec<u8> { self.bytes }
    });
}

pub mod prelude {
    pub use super::ffi::{OsStrExt, OsStringExt};
    pub use super::fs::{DirEntryExt, FileExt, FileTypeExt, MetadataExt, OpenOptionsExt, PermissionsExt};
    pub use super::io::*;
    pub use super::process::{CommandExt, ExitStatusExt};
    pub use super::thread::JoinHandleExt;
}
