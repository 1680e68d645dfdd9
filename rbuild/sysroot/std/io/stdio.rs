//! The standard streams as readers and writers.
use super::{BufRead, BufReader, Error, IoSlice, Lines, Read, Result, Write};
use crate::common::*;
use crate::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};
use crate::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use crate::sys::console::{Console, STDERR, STDOUT};
use crate::sys::{c, check_size, errno};

struct RawStdin;

impl Read for RawStdin {
    fn read(&mut self, buf: &mut [u8]) -> Result<usize> {
        let count = unsafe { c::read(0, buf.as_mut_ptr(), buf.len()) };
        if count == -1 && errno() == c::EBADF { Ok(0) } else { check_size(count) }
    }
}

pub struct Stdin(&'static Mutex<BufReader<RawStdin>>);
pub struct StdinLock<'a>(MutexGuard<'a, BufReader<RawStdin>>);

#[must_use] pub fn stdin() -> Stdin {
    static READER: OnceLock<Mutex<BufReader<RawStdin>>> = OnceLock::new();
    Stdin(READER.get_or_init(|| Mutex::new(BufReader::new(RawStdin))))
}

impl Stdin {
    pub fn lock(&self) -> StdinLock<'static> { StdinLock(self.0.lock().unwrap_or_else(PoisonError::into_inner)) }
    pub fn read_line(&self, buf: &mut String) -> Result<usize> { self.lock().read_line(buf) }
    #[must_use] pub fn lines(self) -> Lines<StdinLock<'static>> { self.lock().lines() }
}

macro_rules! read_under_lock {
    ($($type:ty),*) => {$(
        impl Read for $type {
            fn read(&mut self, buf: &mut [u8]) -> Result<usize> { self.lock().read(buf) }
            fn read_to_end(&mut self, buf: &mut Vec<u8>) -> Result<usize> { self.lock().read_to_end(buf) }
            fn read_to_string(&mut self, buf: &mut String) -> Result<usize> { self.lock().read_to_string(buf) }
            fn read_exact(&mut self, buf: &mut [u8]) -> Result<()> { self.lock().read_exact(buf) }
        }
    )*};
}
read_under_lock!(Stdin, &Stdin);

impl Read for StdinLock<'_> {
    fn read(&mut self, buf: &mut [u8]) -> Result<usize> { self.0.read(buf) }
}
impl BufRead for StdinLock<'_> {
    fn fill_buf(&mut self) -> Result<&[u8]> { self.0.fill_buf() }
    fn consume(&mut self, amount: usize) { self.0.consume(amount) }
}

fn errno_to_result(code: i32) -> Result<()> { if code == 0 { Ok(()) } else { Err(Error::from_raw_os_error(code)) } }

fn write_console(console: &mut Console, buf: &[u8]) -> Result<usize> {
    let count = console.write(buf.as_ptr(), buf.len());
    if count >= 0 { Ok(count as usize) } else { Err(Error::from_raw_os_error(-count as i32)) }
}

/// Stops at the first short write, and reports an error only if no byte was consumed.
fn write_slices(console: &mut Console, bufs: &[IoSlice<'_>]) -> Result<usize> {
    let mut total = 0;
    for buf in bufs {
        match write_console(console, buf) {
            Ok(count) if count == buf.len() => total += count,
            Ok(count) => return Ok(total + count),
            Err(_) if total > 0 => break,
            Err(error) => return Err(error),
        }
    }
    Ok(total)
}

macro_rules! output_stream {
    ($function:ident, $name:ident, $lock:ident, $stream:ident) => {
        pub struct $name(());
        pub struct $lock<'a>(Console, PhantomData<&'a ()>);

        pub fn $function() -> $name { $name(()) }

        impl $name {
            pub fn lock(&self) -> $lock<'static> { $lock(Console::lock(&raw mut $stream), PhantomData) }
        }
        impl Write for $lock<'_> {
            fn write(&mut self, buf: &[u8]) -> Result<usize> { write_console(&mut self.0, buf) }
            fn write_vectored(&mut self, bufs: &[IoSlice<'_>]) -> Result<usize> { write_slices(&mut self.0, bufs) }
            fn write_all(&mut self, buf: &[u8]) -> Result<()> {
                errno_to_result(self.0.write_all(buf.as_ptr(), buf.len()))
            }
            fn flush(&mut self) -> Result<()> { errno_to_result(self.0.flush()) }
        }
        output_stream!(@locking $name);
        output_stream!(@locking &$name);
    };
    (@locking $type:ty) => {
        impl Write for $type {
            fn write(&mut self, buf: &[u8]) -> Result<usize> { self.lock().write(buf) }
            fn write_vectored(&mut self, bufs: &[IoSlice<'_>]) -> Result<usize> { self.lock().write_vectored(bufs) }
            fn write_all(&mut self, buf: &[u8]) -> Result<()> { self.lock().write_all(buf) }
            fn write_fmt(&mut self, args: fmt::Arguments<'_>) -> Result<()> { self.lock().write_fmt(args) }
            fn flush(&mut self) -> Result<()> { self.lock().flush() }
        }
    };
}
output_stream!(stdout, Stdout, StdoutLock, STDOUT);
output_stream!(stderr, Stderr, StderrLock, STDERR);

pub trait IsTerminal {
    fn is_terminal(&self) -> bool;
}

macro_rules! impl_is_terminal {
    ($($type:ty),*) => {$(
        impl IsTerminal for $type {
            fn is_terminal(&self) -> bool { unsafe { c::isatty(self.as_raw_fd()) == 1 } }
        }
    )*};
}
impl_is_terminal!(crate::fs::File, OwnedFd, BorrowedFd<'_>);

macro_rules! standard_descriptors {
    ($($name:ident $(<$lifetime:lifetime>)? = $fd:literal),*) => {$(
        impl AsRawFd for $name $(<$lifetime>)? { fn as_raw_fd(&self) -> RawFd { $fd } }
        impl AsFd for $name $(<$lifetime>)? {
            fn as_fd(&self) -> BorrowedFd<'_> { unsafe { BorrowedFd::borrow_raw($fd) } }
        }
        impl_is_terminal!($name $(<$lifetime>)?);
        __impl_fmt! {
            [] Debug for $name $(<$lifetime>)?, |_, f| f.debug_struct(stringify!($name)).finish_non_exhaustive();
        }
    )*};
}
standard_descriptors!(Stdin = 0, StdinLock<'_> = 0, Stdout = 1, StdoutLock<'_> = 1, Stderr = 2, StderrLock<'_> = 2);
