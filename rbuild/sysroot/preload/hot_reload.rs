//! Stops the threads of a program, reports their stacks, and writes patches. `cli/hot_reload.py` is the other end.
//!
//! A stopped thread may hold any lock, so nothing here allocates after initialization.
mod channel;

use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize, Ordering::SeqCst};

/// SIGSTKFLT, which neither the kernel nor the C library uses.
const STOP_SIGNAL: i32 = 16;
const STOP: u8 = b'S';
const WRITE: u8 = b'W';
const RESUME: u8 = b'R';
const MAX_FRAMES: usize = 1 << 15;
const MAX_THREADS: usize = 1 << 12;
const POLL_NANOSECONDS: i64 = 100_000;
const MAX_STOP_POLLS: usize = 1000;
const READ: i32 = 1;
const READ_WRITE: i32 = 3;

type SignalSet = [u64; 16];
#[repr(C)]
struct SignalAction { handler: extern "C" fn(i32), mask: SignalSet, flags: i32, restorer: usize }

unsafe extern "C" {
    fn _Unwind_Backtrace(visit: extern "C" fn(usize, &mut bool) -> i32, is_complete: &mut bool) -> i32;
    fn _Unwind_GetIPInfo(context: usize, is_interrupted: &mut i32) -> usize;
    fn close(fd: i32) -> i32;
    fn dlsym(library: isize, name: *const u8) -> extern "C" fn(*mut SignalSet) -> i32;
    fn getdents64(fd: i32, buffer: *mut u8, size: usize) -> isize;
    fn getpagesize() -> i32;
    fn getpid() -> i32;
    fn lseek(fd: i32, offset: i64, whence: i32) -> i64;
    fn mmap(address: usize, len: usize, protection: i32, flags: i32, fd: i32, offset: i64) -> usize;
    fn mprotect(address: usize, len: usize, protection: i32) -> i32;
    fn nanosleep(duration: &[i64; 2], remaining: usize) -> i32;
    fn open(path: *const u8, flags: i32, ...) -> i32;
    fn pthread_create(thread: &mut u64, attributes: usize, run: extern "C" fn(usize) -> usize, argument: usize) -> i32;
    fn pthread_sigmask(how: i32, set: &SignalSet, previous: *mut SignalSet) -> i32;
    fn sigaction(signal: i32, action: &SignalAction, previous: usize) -> i32;
    fn sigdelset(set: *mut SignalSet, signal: i32) -> i32;
    fn gettid() -> i32;
    fn tgkill(process: i32, thread: i32, signal: i32) -> i32;
}

/// Odd while threads must stay stopped.
static EPOCH: AtomicU32 = AtomicU32::new(0);
/// An epoch in the upper half, and the ID of a thread that stopped in it in the lower.
static STOPPED: [AtomicU64; MAX_THREADS] = [const { AtomicU64::new(0) }; MAX_THREADS];
static STOPPED_COUNT: AtomicUsize = AtomicUsize::new(0);
/// The reply to `STOP`: a status, then the addresses in the executable at which the stopped frames continue.
static FRAMES: [AtomicU32; MAX_FRAMES] = [const { AtomicU32::new(0) }; MAX_FRAMES];
static FRAME_COUNT: AtomicUsize = AtomicUsize::new(1);

/// Replaces the C function, so that a thread that blocks or waits for all signals can still be stopped.
#[unsafe(no_mangle)]
unsafe extern "C" fn sigfillset(set: *mut SignalSet) -> i32 {
    const RTLD_NEXT: isize = -1;
    unsafe { if dlsym(RTLD_NEXT, "sigfillset\0".as_ptr())(set) == 0 { sigdelset(set, STOP_SIGNAL) } else { -1 } }
}

fn sleep_briefly() { unsafe { nanosleep(&[0, POLL_NANOSECONDS], 0) }; }

/// Unwind tables do not describe the return instruction of a function, which follows the release of its frame.
fn is_return_instruction(address: usize) -> bool {
    cfg_select! {
        target_arch = "aarch64" => { unsafe { *(address as *const u32) == 0xd65f03c0 } }
        _ => { unsafe { *(address as *const u8) == 0xc3 } }
    }
}

extern "C" fn record_frame(context: usize, is_complete: &mut bool) -> i32 {
    const END_OF_STACK: i32 = 5;
    let mut is_interrupted = 0;
    let address = unsafe { _Unwind_GetIPInfo(context, &mut is_interrupted) };
    // The executable is below 4 GiB. A stack that ends there, not at address 0, has a frame that cannot be unwound.
    *is_complete = address == 0 || address > u32::MAX as usize;
    if *is_complete { return 0; }
    if let Some(frame) = FRAMES.get(FRAME_COUNT.fetch_add(1, SeqCst)) { frame.store(address as u32, SeqCst) }
    if is_interrupted != 0 && is_return_instruction(address) { END_OF_STACK } else { 0 }
}

extern "C" fn handle_stop_signal(_signal: i32) {
    let (epoch, errno) = (EPOCH.load(SeqCst), unsafe { *channel::__errno_location() });
    if epoch % 2 == 0 { return; }
    let mut is_complete = true;
    unsafe { _Unwind_Backtrace(record_frame, &mut is_complete) };
    if is_complete && let Some(entry) = STOPPED.get(STOPPED_COUNT.fetch_add(1, SeqCst)) {
        entry.store((epoch as u64) << 32 | unsafe { gettid() } as u64, SeqCst);
        while EPOCH.load(SeqCst) == epoch { sleep_briefly() }
    }
    unsafe { *channel::__errno_location() = errno };
}

/// Signals each other thread that has not stopped in `epoch`. Returns whether all had stopped before the call.
fn signal_running_threads(epoch: u32) -> bool {
    const O_CLOEXEC: i32 = 0o2000000;
    const RECORD_LENGTH_OFFSET: usize = 16;
    const NAME_OFFSET: usize = 19;
    // A thread that stops during the listing may first have spawned one that the listing misses.
    let stopped = &STOPPED[..STOPPED_COUNT.load(SeqCst).min(MAX_THREADS)];
    let directory = unsafe { open("/proc/self/task\0".as_ptr(), O_CLOEXEC) };
    let (mut buffer, mut are_all_stopped) = ([0u8; 4096], directory >= 0);
    while let len @ 1.. = unsafe { getdents64(directory, buffer.as_mut_ptr(), buffer.len()) } {
        let mut offset = 0;
        while offset < len as usize {
            let (mut thread, mut position) = (0, offset + NAME_OFFSET);
            while buffer[position].is_ascii_digit() {
                thread = thread * 10 + (buffer[position] - b'0') as i32;
                position += 1;
            }
            let expected = (epoch as u64) << 32 | thread as u64;
            if thread != 0 && thread != unsafe { gettid() } && !stopped.iter().any(|entry| entry.load(SeqCst) == expected) {
                are_all_stopped = false;
                unsafe { tgkill(getpid(), thread, STOP_SIGNAL) };
            }
            let length = &buffer[offset + RECORD_LENGTH_OFFSET..];
            offset += u16::from_le_bytes([length[0], length[1]]) as usize;
        }
    }
    unsafe { close(directory) };
    are_all_stopped
}

fn stop_threads() {
    STOPPED_COUNT.store(0, SeqCst);
    FRAME_COUNT.store(1, SeqCst);
    let epoch = EPOCH.fetch_or(1, SeqCst) | 1;
    let mut poll_count = 0;
    while poll_count < MAX_STOP_POLLS && !signal_running_threads(epoch) {
        sleep_briefly();
        poll_count += 1;
    }
    let frame_count = FRAME_COUNT.load(SeqCst);
    FRAMES[0].store((poll_count < MAX_STOP_POLLS && frame_count <= MAX_FRAMES) as u32, SeqCst);
    channel::send_message(unsafe { std::slice::from_raw_parts(FRAMES.as_ptr().cast(), 4 * frame_count.min(MAX_FRAMES)) });
}

fn resume_threads() { EPOCH.store((EPOCH.load(SeqCst) | 1) + 1, SeqCst) }

/// Writes `bytes` at `address`, and leaves their pages with `protection`.
fn write_memory(address: usize, protection: i32, bytes: &[u8]) -> bool {
    unsafe {
        let start = address & !(getpagesize() as usize - 1);
        let len = address + bytes.len() - start;
        if mprotect(start, len, READ_WRITE) != 0 { return false; }
        std::ptr::copy_nonoverlapping(bytes.as_ptr(), address as *mut u8, bytes.len());
        mprotect(start, len, protection) == 0
    }
}

extern "C" fn serve_requests(_argument: usize) -> usize {
    let (mut buffer, mut has_failed, mut is_partly_patched) = ([0u8; 1 << 16], false, false);
    loop {
        match channel::receive_message(&mut buffer) {
            [STOP] => stop_threads(),
            [WRITE, protection, a, b, c, d, bytes @ ..] => {
                is_partly_patched = true;
                has_failed |= !write_memory(u32::from_le_bytes([*a, *b, *c, *d]) as usize, *protection as i32, bytes);
            }
            [RESUME] => {
                // A partly patched program stays stopped until rbuild ends it.
                is_partly_patched = has_failed;
                if !is_partly_patched { resume_threads() }
                channel::send_message(&[!has_failed as u8]);
            }
            _ => break,
        }
    }
    if !is_partly_patched { resume_threads() }
    0
}

/// Maps the symbol file, whose descriptor is the first message, and replies with its address.
extern "C" fn initialize() {
    const MAP_SHARED: i32 = 1;
    const SEEK_END: i32 = 2;
    const SA_RESTART: i32 = 0x1000_0000;
    const SIG_SETMASK: i32 = 2;
    if !channel::open() { return; }
    let mut buffer = [0; 4];
    channel::receive_message(&mut buffer);
    let (symbol_file, all_signals, mut previous_mask) = (i32::from_le_bytes(buffer), [!0; 16], [0; 16]);
    unsafe {
        let address = mmap(0, lseek(symbol_file, 0, SEEK_END) as usize, READ, MAP_SHARED, symbol_file, 0);
        close(symbol_file);
        let action = SignalAction { handler: handle_stop_signal, mask: all_signals, flags: SA_RESTART, restorer: 0 };
        sigaction(STOP_SIGNAL, &action, 0);
        // The new thread inherits the mask, and so never runs one of the program's signal handlers.
        pthread_sigmask(SIG_SETMASK, &all_signals, &mut previous_mask);
        if address != usize::MAX && pthread_create(&mut 0, 0, serve_requests, 0) == 0 {
            channel::send_message(&address.to_le_bytes());
        }
        pthread_sigmask(SIG_SETMASK, &previous_mask, std::ptr::null_mut());
    }
}

#[used]
#[unsafe(link_section = ".init_array")]
static INITIALIZER: extern "C" fn() = initialize;
