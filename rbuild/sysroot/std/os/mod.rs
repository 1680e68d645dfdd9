//! Platform-specific extensions for Unix and Linux.
pub mod fd;
pub mod linux;
pub mod unix;

pub mod raw {
    pub use core::ffi::{c_char, c_double, c_float, c_int, c_long, c_longlong, c_schar, c_short, c_void};
    pub use core::ffi::{c_uchar, c_uint, c_ulong, c_ulonglong, c_ushort};
}

mod sealed {
    // A supertrait that other crates cannot implement.
    pub trait Sealed {}
    impl Sealed for crate::ffi::OsStr {}
    impl Sealed for crate::ffi::OsString {}
    impl Sealed for crate::net::TcpStream {}
    impl Sealed for crate::process::Command {}
    impl Sealed for crate::process::ExitStatus {}
}

// An extension trait together with its only impl.
macro_rules! extension {
    (
        $name:ident $(: $sealed:ident)? for $type:ty {
            $($(#[$attribute:meta])? fn $method:ident $parameters:tt -> $result:ty $body:block)*
        }
    ) => {
        pub trait $name $(: crate::os::sealed::$sealed)? { $($(#[$attribute])? fn $method $parameters -> $result;)* }
        impl $name for $type { $(fn $method $parameters -> $result $body)* }
    };
}
use extension;
