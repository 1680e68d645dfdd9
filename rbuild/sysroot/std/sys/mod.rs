//! The operating system, below the public API.
pub mod c;
pub mod console;
pub mod cpu;
pub mod fd;
pub mod futex;
pub mod lines;
pub mod socket;
pub mod symbols;

use crate::io;
use core::fmt;

pub fn errno() -> i32 { unsafe { *c::__errno_location() } }

/// A result of -1 means that `errno` holds an error.
pub fn check(result: i32) -> io::Result<i32> { if result == -1 { Err(io::Error::last_os_error()) } else { Ok(result) } }
pub fn check_status(result: i32) -> io::Result<()> {
    if result == -1 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
pub fn check_size(result: isize) -> io::Result<usize> {
    if result == -1 { Err(io::Error::last_os_error()) } else { Ok(result as usize) }
}

pub fn retry(call: &mut dyn FnMut() -> i32) -> io::Result<i32> {
    loop {
        let result = call();
        if result != -1 || errno() != c::EINTR { return check(result); }
    }
}

pub unsafe fn c_bytes<'a>(text: *const u8) -> &'a [u8] {
    unsafe { &*core::intrinsics::ptr_from_parts::<[u8]>(text as *const (), c::strlen(text)) }
}

/// The C library's message for `code`, valid until this thread's next call.
pub fn get_error_message(code: i32) -> &'static str {
    unsafe { core::intrinsics::transmute(c_bytes(c::strerror(code))) }
}

pub struct OsError(pub i32);

impl fmt::Display for OsError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (os error {})", get_error_message(self.0), self.0)
    }
}
