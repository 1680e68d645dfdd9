//! Stack unwinding for backtraces, and symbolization from the executable's symbol and line tables.
use super::lines::{Line, find_line};
use super::{c, c_bytes};
use crate::common::String;
use core::fmt::{self, Formatter};
use core::intrinsics::{offset, read, transmute};

pub const MAX_FRAMES: usize = 256;

pub struct Frames { pub addresses: *mut usize, pub len: usize }

unsafe impl Send for Frames {}
unsafe impl Sync for Frames {}

impl Frames {
    pub fn capture() -> Frames {
        extern "C" fn visit(context: *mut u8, frames: *mut u8) -> i32 {
            unsafe {
                let frames = &mut *(frames as *mut Frames);
                *offset(frames.addresses, frames.len as isize) = c::_Unwind_GetIP(context);
                frames.len += 1;
                (frames.len == MAX_FRAMES) as i32
            }
        }
        let mut frames = Frames { addresses: unsafe { c::malloc(MAX_FRAMES * 8) as *mut usize }, len: 0 };
        if frames.addresses as usize != 0 { unsafe { c::_Unwind_Backtrace(visit, &raw mut frames as *mut u8) }; }
        frames
    }
    /// The name of the function that a frame returns into.
    pub fn name(&self, index: usize) -> Option<Symbol> {
        unsafe { find_symbol(self.call_address(index)) }
    }
    pub fn line(&self, index: usize) -> Option<Line> { unsafe { find_source_line(self.call_address(index)) } }
    fn call_address(&self, index: usize) -> usize { unsafe { *offset(self.addresses, index as isize) - 1 } }
}

impl Drop for Frames {
    fn drop(&mut self) { unsafe { c::free(self.addresses as *mut u8) } }
}

/// Formats the program's frames, between the panic runtime and the thread's entry point.
impl fmt::Display for Frames {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (mut index, mut number) = (0, 0usize);
        while index < self.len {
            index += 1;
            let Some(name) = self.name(index - 1) else { continue };
            if name.has_prefix("_ZN3std2rt5entry") || name.has_prefix("_ZN3std6thread5spawn") { break; }
            if name.has_prefix("_ZN3std9panicking") || name.has_prefix("_ZN3std3sys") { continue; }
            if name.has_prefix("_ZN3std9backtrace") || name.has_prefix("__rbuild_") { continue; }
            if let Err(error) = write!(f, "{number:4}: {name}\n") { return Err(error); }
            if let Some(Line { directory, file, number }) = self.line(index - 1) {
                if let Err(error) = write!(f, "             at {directory}/{file}:{number}\n") { return Err(error); }
            }
            number += 1;
        }
        Ok(())
    }
}

/// A NUL-terminated symbol, formatted as a path if it is mangled.
pub struct Symbol(*const u8);

impl Symbol {
    fn has_prefix(&self, prefix: &str) -> bool { unsafe { c::strncmp(self.0, prefix.as_ptr(), prefix.len()) == 0 } }
}

impl fmt::Display for Symbol {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        const HASH_AND_END: usize = 20;
        unsafe {
            if !self.has_prefix("_ZN") { return f.write_str(transmute(c_bytes(self.0))); }
            let (mut next, mut path) = (offset(self.0, 3), String::new());
            while c::strlen(next) > HASH_AND_END {
                let len = c::strtoul(next, &raw mut next, 10);
                let end = offset(next, len as isize);
                if len == 0 || len > c::strlen(next) { break; }
                if !path.is_empty() { path.push_str("::"); }
                if *next == b'_' && *offset(next, 1) == b'$' { next = offset(next, 1); }
                while (next as usize) < end as usize {
                    // Characters other than letters and digits are escaped as `$u7b$`.
                    let code = if *next == b'$' {
                        c::strtoul(offset(next, 2), &raw mut next, 16)
                    } else {
                        *next as usize
                    };
                    path.push(if code < 0xd800 { char::from_u32_unchecked(code as u32) } else { '?' });
                    next = offset(next, 1);
                }
            }
            f.write_str(&path)
        }
    }
}

/// `rbuild watch run --hot` finds this by name, and points it at tables that cover every version of the code.
static mut EXECUTABLE: *const u8 = 0 as *const u8;

/// The executable's file, mapped on first use, or null.
unsafe fn map_executable() -> *const u8 {
    unsafe {
        if EXECUTABLE as usize != 0 { return EXECUTABLE; }
        let fd = c::open("/proc/self/exe\0" as *const str as *const u8, c::O_CLOEXEC);
        let mapped = c::mmap(0 as *mut u8, c::lseek(fd, 0, 2) as usize, 1, 2, fd, 0);
        c::close(fd);
        if mapped as isize != -1 { EXECUTABLE = mapped; }
        EXECUTABLE
    }
}

macro_rules! field {
    ($record:expr, $at:expr, $type:ty) => { read(offset($record, $at) as *const $type) as isize };
}

// The offsets are those of the ELF-64 file header, section header and symbol.
unsafe fn to_link_address(file: *const u8, address: usize) -> isize {
    const AT_ENTRY: u64 = 9;
    unsafe { address as isize - (c::getauxval(AT_ENTRY) as isize - field!(file, 24, u64)) }
}

unsafe fn find_source_line(address: usize) -> Option<Line> {
    const SHF_COMPRESSED: isize = 0x800;
    unsafe {
        let file = map_executable();
        if file as usize == 0 { return None; }
        let sections = offset(file, field!(file, 40, u64));
        let names = offset(file, field!(sections, field!(file, 62, u16) * 64 + 24, u64));
        let mut index = field!(file, 60, u16);
        while index > 0 {
            index -= 1;
            let section = offset(sections, index * 64);
            let is_lines = Symbol(offset(names, field!(section, 0, u32))).has_prefix(".debug_line\0");
            if is_lines && field!(section, 8, u64) & SHF_COMPRESSED == 0 {
                let table = offset(file, field!(section, 24, u64));
                return find_line(table, field!(section, 32, u64) as usize, to_link_address(file, address) as usize);
            }
        }
        None
    }
}

unsafe fn find_symbol(address: usize) -> Option<Symbol> {
    const SHT_SYMTAB: isize = 2;
    unsafe {
        let file = map_executable();
        if file as usize == 0 { return None; }
        let address = to_link_address(file, address);
        let sections = offset(file, field!(file, 40, u64));
        let mut index = field!(file, 60, u16);
        while index > 0 {
            index -= 1;
            let section = offset(sections, index * 64);
            if field!(section, 4, u32) != SHT_SYMTAB { continue; }
            let names = offset(file, field!(sections, field!(section, 40, u32) * 64 + 24, u64));
            let mut at = field!(section, 32, u64);
            while at > 0 {
                at -= 24;
                let symbol = offset(file, field!(section, 24, u64) + at);
                let start = field!(symbol, 8, u64);
                if start <= address && address < start + field!(symbol, 16, u64) {
                    return Some(Symbol(offset(names, field!(symbol, 0, u32))));
                }
            }
        }
        None
    }
}
