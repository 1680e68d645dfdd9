//! Observes the files and variables that a program reads, by redirecting its imports from shared libraries.
//!
//! The parent module, which observes a procedural macro or a test, defines the `report_` functions.
use super::{report_read, report_unobservable, report_variable, report_write};
use std::ffi::CStr;

const O_ACCMODE_CREAT_TRUNC: i32 = 0o1103;
const AT_FDCWD: i32 = -100;
const AT_SYMLINK_NOFOLLOW: i32 = 0x100;
const SYS_GETTID: usize = if cfg!(target_arch = "aarch64") { 178 } else { 186 };
const SYS_FUTEX: usize = if cfg!(target_arch = "aarch64") { 98 } else { 202 };

unsafe extern "C" {
    fn dlsym(handle: isize, name: *const u8) -> usize;
    fn getpagesize() -> i32;
    fn mprotect(address: usize, len: usize, protection: i32) -> i32;
}

/// Returns the address of the library function `name`, which ends in a null byte.
pub(super) fn find_original(name: &str) -> usize {
    const RTLD_NEXT: isize = -1;
    unsafe { dlsym(RTLD_NEXT, name.as_ptr()) }
}

/// Stores each address in its slot of the global offset table, unless that holds an absent weak symbol.
pub(super) fn redirect_slots(redirections: &[(usize, usize)]) {
    const READ_WRITE: i32 = 3;
    unsafe {
        let page_size = getpagesize() as usize;
        for &(slot, _) in redirections { mprotect(slot & !(page_size - 1), page_size, READ_WRITE); }
        for &(slot, target) in redirections {
            if *(slot as *const usize) != 0 { *(slot as *mut usize) = target }
        }
    }
}

unsafe fn to_bytes<'a>(text: *const u8) -> &'a [u8] {
    if text.is_null() { &[] } else { unsafe { CStr::from_ptr(text.cast()) }.to_bytes() }
}

fn report_path(directory: i32, path: *const u8) {
    let path = unsafe { to_bytes(path) };
    if directory != AT_FDCWD || path.starts_with(b"/dev/") || path.starts_with(b"/proc/") || path.starts_with(b"/sys/") {
        return report_unobservable("reads a path that is not an ordinary file");
    }
    report_read(path)
}

fn report_open(directory: i32, path: *const u8, flags: i32) {
    if flags & O_ACCMODE_CREAT_TRUNC == 0 { report_path(directory, path) } else { report_write(unsafe { to_bytes(path) }) }
}

/// Defines a replacement for each C function, in which `$name` is the original, and `find_wrapper`, which maps to them.
macro_rules! define_wrappers {
    ($(fn $name:ident($($parameter:ident: $type:ty),*) -> $result:ty $body:block)*) => {
        $(mod $name { pub static mut ORIGINAL: usize = 0; })*

        pub(super) fn find_wrapper(symbol: &str) -> Option<usize> {
            $(if symbol == stringify!($name) {
                type Function = unsafe extern "C" fn($($type),*) -> $result;
                unsafe extern "C" fn wrapper($($parameter: $type),*) -> $result {
                    unsafe {
                        let $name: Function = std::mem::transmute($name::ORIGINAL);
                        $body
                    }
                }
                unsafe { $name::ORIGINAL = find_original(concat!(stringify!($name), "\0")) };
                return Some(wrapper as Function as usize);
            })*
            None
        }
    };
}

define_wrappers! {
    fn getenv(name: *const u8) -> *const u8 {
        report_variable(to_bytes(name));
        getenv(name)
    }
    fn getcwd(buffer: *mut u8, size: usize) -> *mut u8 {
        report_variable(b"=directory");
        getcwd(buffer, size)
    }
    fn open(path: *const u8, flags: i32, mode: u32) -> i32 {
        report_open(AT_FDCWD, path, flags);
        open(path, flags, mode)
    }
    fn openat(directory: i32, path: *const u8, flags: i32, mode: u32) -> i32 {
        report_open(directory, path, flags);
        openat(directory, path, flags, mode)
    }
    fn statx(directory: i32, path: *const u8, flags: i32, mask: u32, status: *mut u8) -> i32 {
        if flags & AT_SYMLINK_NOFOLLOW != 0 { report_unobservable("examines a symbolic link") }
        if !to_bytes(path).is_empty() { report_path(directory, path) }
        statx(directory, path, flags, mask, status)
    }
    fn rename(from: *const u8, to: *const u8) -> i32 {
        report_write(to_bytes(to));
        rename(from, to)
    }
    fn syscall(number: usize, a: usize, b: usize, c: usize, d: usize, e: usize, f: usize) -> usize {
        if number != SYS_FUTEX && number != SYS_GETTID { report_unobservable("makes a system call") }
        syscall(number, a, b, c, d, e, f)
    }
}
