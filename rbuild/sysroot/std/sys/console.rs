//! Standard output and error. Every program links this, so it uses libc and instantiates almost no generics.
use super::{OsError, c, errno};
use core::fmt::{self, Arguments};
use core::intrinsics::{copy, copy_nonoverlapping, offset, ptr_metadata};

const BUFFER_SIZE: usize = 1024;
const RECURSIVE_MUTEX: [u64; 6] = [0, 0, 1, 0, 0, 0];

pub struct Stream { mutex: [u64; 6], fd: i32, buffer: *mut u8, capacity: usize, len: usize }

static mut BUFFER: [u8; BUFFER_SIZE] = [0; BUFFER_SIZE];
pub static mut STDOUT: Stream =
    Stream { mutex: RECURSIVE_MUTEX, fd: 1, buffer: &raw mut BUFFER as *mut u8, capacity: BUFFER_SIZE, len: 0 };
pub static mut STDERR: Stream = Stream { mutex: RECURSIVE_MUTEX, fd: 2, buffer: 1 as *mut u8, capacity: 0, len: 0 };

pub type Capture = Option<&'static (dyn Fn(Arguments<'_>) + Sync)>;

/// The test harness's sink for this thread's printed output.
#[thread_local]
pub static mut CAPTURE: Capture = None;

/// A locked, line-buffered stream. `write_all` and `flush` return an error number, or 0.
pub struct Console { stream: *mut Stream, pub error: i32 }

impl Console {
    pub fn lock(stream: *mut Stream) -> Console {
        unsafe { c::pthread_mutex_lock(&raw mut (*stream).mutex) };
        Console { stream, error: 0 }
    }

    pub fn write_all(&mut self, bytes: *const u8, len: usize) -> i32 {
        unsafe {
            let (stream, lines_len) = (&mut *self.stream, complete_lines_len(bytes, len));
            let mut error = 0;
            if lines_len > 0 {
                error = match stream.len {
                    0 => write_all(stream.fd, bytes, lines_len).1,
                    _ => stream.append(bytes, lines_len),
                };
                if error == 0 { error = stream.flush(); }
            }
            if error == 0 { stream.append(offset(bytes, lines_len as isize), len - lines_len) } else { error }
        }
    }
    /// Returns the count of bytes consumed, or a negated error number if none was.
    pub fn write(&mut self, bytes: *const u8, len: usize) -> isize {
        unsafe {
            let (stream, lines_len) = (&mut *self.stream, complete_lines_len(bytes, len));
            if lines_len > 0 || len > stream.capacity - stream.len {
                let error = stream.flush();
                if error != 0 { return -error as isize; }
            }
            if lines_len == 0 && len >= stream.capacity || stream.capacity == 0 {
                return write_once(stream.fd, bytes, len);
            }
            if lines_len > 0 {
                let written = write_once(stream.fd, bytes, lines_len);
                if written != lines_len as isize || len - lines_len >= stream.capacity { return written; }
            }
            stream.append(offset(bytes, lines_len as isize), len - lines_len);
            len as isize
        }
    }
    pub fn flush(&mut self) -> i32 { unsafe { (*self.stream).flush() } }
}

impl Drop for Console {
    fn drop(&mut self) { unsafe { c::pthread_mutex_unlock(&raw mut (*self.stream).mutex) }; }
}

impl fmt::Write for Console {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.error = self.write_all(text as *const str as *const u8, ptr_metadata(text as *const str));
        if self.error == 0 { Ok(()) } else { Err(fmt::Error) }
    }
}

impl Stream {
    unsafe fn append(&mut self, bytes: *const u8, len: usize) -> i32 {
        if len > self.capacity - self.len {
            let error = self.flush();
            if error != 0 { return error; }
            if len >= self.capacity { return write_all(self.fd, bytes, len).1; }
        }
        unsafe { copy_nonoverlapping(bytes, offset(self.buffer, self.len as isize), len) };
        self.len += len;
        0
    }
    /// After an error the unwritten bytes stay in the buffer, for the next attempt.
    fn flush(&mut self) -> i32 {
        let (written, error) = write_all(self.fd, self.buffer, self.len);
        self.len -= written;
        unsafe { copy(offset(self.buffer, written as isize) as *const u8, self.buffer, self.len) };
        error
    }
}

/// The length of `bytes` up to and including the last newline.
unsafe fn complete_lines_len(bytes: *const u8, len: usize) -> usize {
    let newline = unsafe { c::memrchr(bytes, b'\n' as i32, len) } as usize;
    if newline == 0 { 0 } else { newline - bytes as usize + 1 }
}

/// Returns the count of bytes written, or a negated error number. A closed standard stream discards its output.
fn write_once(fd: i32, bytes: *const u8, len: usize) -> isize {
    let written = unsafe { c::write(fd, bytes, len) };
    if written >= 0 { written } else if errno() == c::EBADF { len as isize } else { -errno() as isize }
}

/// Returns the count of bytes written, and an error number or 0.
fn write_all(fd: i32, bytes: *const u8, len: usize) -> (usize, i32) {
    let mut total = 0;
    while total < len {
        let written = write_once(fd, unsafe { offset(bytes, total as isize) }, len - total);
        if written >= 0 {
            total += written as usize;
        } else if written != -c::EINTR as isize {
            return (total, -written as i32);
        }
    }
    (total, 0)
}

/// Flushes standard output, and leaves it unbuffered for whatever still prints during exit.
pub fn finish() {
    unsafe {
        let stream = &raw mut STDOUT;
        if c::pthread_mutex_trylock(&raw mut (*stream).mutex) != 0 { return; }
        (*stream).flush();
        (*stream).len = 0;
        (*stream).capacity = 0;
        c::pthread_mutex_unlock(&raw mut (*stream).mutex);
    }
}

pub fn print(arguments: Arguments<'_>) { print_to(&raw mut STDOUT, "stdout", arguments) }
pub fn eprint(arguments: Arguments<'_>) { print_to(&raw mut STDERR, "stderr", arguments) }

pub fn eprint_ignoring_errors(arguments: Arguments<'_>) {
    if let Some(capture) = unsafe { CAPTURE } { return capture(arguments); }
    let _ = fmt::write(&mut Console::lock(&raw mut STDERR), arguments);
}

fn print_to(stream: *mut Stream, label: &str, arguments: Arguments<'_>) {
    if let Some(capture) = unsafe { CAPTURE } { return capture(arguments); }
    let mut console = Console::lock(stream);
    if let Ok(()) = fmt::write(&mut console, arguments) { return; }
    if console.error != 0 { panic!("failed printing to {label}: {}", OsError(console.error)) }
    panic!("a formatting trait implementation returned an error when the underlying stream did not")
}

/// Writes to standard error without the stream's lock, ignoring errors. For panics and fatal errors.
pub fn write_stderr_unlocked(arguments: Arguments<'_>) {
    let mut stream = Stream { mutex: RECURSIVE_MUTEX, fd: 2, buffer: 1 as *mut u8, capacity: 0, len: 0 };
    let _ = fmt::write(&mut Console::lock(&raw mut stream), arguments);
}

pub fn abort_with_message(message: Arguments<'_>) -> ! {
    write_stderr_unlocked(format_args!("{message}\n"));
    unsafe { c::abort() }
}
