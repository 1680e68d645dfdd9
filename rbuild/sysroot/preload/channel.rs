//! The socket that a preloaded library inherits from rbuild. The program and its children see no trace of it.
use std::env;

unsafe extern "C" {
    fn fcntl(fd: i32, command: i32, ...) -> i32;
    fn recv(fd: i32, buffer: *mut u8, len: usize, flags: i32) -> isize;
    fn send(fd: i32, bytes: *const u8, len: usize, flags: i32) -> isize;
    pub fn __errno_location() -> *mut i32;
}

const EINTR: i32 = 4;

static mut DESCRIPTOR: i32 = -1;

/// Takes the socket and restores the environment. Returns false if rbuild did not start this process.
pub fn open() -> bool {
    const F_SETFD: i32 = 2;
    const FD_CLOEXEC: i32 = 1;
    let Some(descriptor) = env::var("RBUILD_CHANNEL").ok().and_then(|text| text.parse().ok()) else { return false };
    unsafe {
        env::remove_var("RBUILD_CHANNEL");
        match env::var("LD_PRELOAD").unwrap_or_default().split_once(':') {
            Some((_, others)) => env::set_var("LD_PRELOAD", others),
            None => env::remove_var("LD_PRELOAD"),
        }
        DESCRIPTOR = descriptor;
        fcntl(descriptor, F_SETFD, FD_CLOEXEC) == 0
    }
}

pub fn send_message(message: &[u8]) -> bool {
    const MSG_NOSIGNAL: i32 = 0x4000;
    loop {
        if unsafe { send(DESCRIPTOR, message.as_ptr(), message.len(), MSG_NOSIGNAL) } >= 0 { return true; }
        if unsafe { *__errno_location() } != EINTR { return false; }
    }
}

/// Returns the next message, which is empty once rbuild has closed the socket.
pub fn receive_message(buffer: &mut [u8]) -> &[u8] {
    loop {
        let len = unsafe { recv(DESCRIPTOR, buffer.as_mut_ptr(), buffer.len(), 0) };
        if len >= 0 || unsafe { *__errno_location() } != EINTR { return &buffer[..len.max(0) as usize]; }
    }
}
