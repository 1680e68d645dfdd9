//! Reports what each test reads, and asks rbuild whether it must run. `engine/affected/observation.py` is the other end.
//!
//! A message is a kind, the 32-bit index of a test, and text. A thread belongs to the test that spawned it.
mod channel;
#[macro_use]
#[path = "../shared/imports.rs"]
mod imports;

use imports::find_original;
use std::cell::Cell;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

const READ_FILE: u8 = b'f';
const READ_VARIABLE: u8 = b'v';
const CALLED: u8 = b'c';
const UNOBSERVABLE: u8 = b'u';
const STATE_CHANGED: u8 = b's';
const READY: u8 = b'R';
const INITIALIZED: u8 = b'I';
const STARTING: u8 = b'B';

/// In place of an index: code that runs before the harness, or a program without one.
const STARTUP: u32 = u32::MAX;
const HARNESS: u32 = u32::MAX - 1;

thread_local! { static CURRENT_TEST: Cell<u32> = const { Cell::new(HARNESS) }; }
static STARTING_TEST: AtomicU32 = AtomicU32::new(HARNESS);
static INITIAL_STATE: OnceLock<ProcessState> = OnceLock::new();
static IS_STATE_CHANGED: AtomicBool = AtomicBool::new(false);

unsafe extern "C" {
    static mut environ: *const usize;
}

/// What gives variables and relative paths their meaning.
struct ProcessState { table_address: usize, entries: Vec<usize>, directory: Option<PathBuf> }

impl ProcessState {
    fn capture() -> ProcessState {
        let (table, mut entries) = (unsafe { environ }, Vec::new());
        while entries.last() != Some(&0) { entries.push(unsafe { *table.add(entries.len()) }); }
        ProcessState { table_address: table as usize, entries, directory: std::env::current_dir().ok() }
    }

    /// Reads only the initial table, which another thread's `setenv` never frees.
    fn is_current(&self) -> bool {
        let table = unsafe { std::slice::from_raw_parts(self.table_address as *const usize, self.entries.len()) };
        let table_address = unsafe { environ } as usize;
        table_address == self.table_address && *table == *self.entries && std::env::current_dir().ok() == self.directory
    }
}

fn send_event(kind: u8, index: u32, text: &[u8]) {
    let errno = unsafe { *channel::__errno_location() };
    if !IS_STATE_CHANGED.load(Relaxed) && INITIAL_STATE.get().is_some_and(|state| !state.is_current()) {
        channel::send_message(&[STATE_CHANGED, 0, 0, 0, 0]);
        IS_STATE_CHANGED.store(true, Relaxed);
    }
    let mut message = vec![kind];
    message.extend_from_slice(&index.to_le_bytes());
    message.extend_from_slice(&text[..text.len().min(1 << 15)]);
    channel::send_message(&message);
    unsafe { *channel::__errno_location() = errno };
}

fn report_read(path: &[u8]) { send_event(READ_FILE, CURRENT_TEST.get(), path) }
fn report_variable(name: &[u8]) { send_event(READ_VARIABLE, CURRENT_TEST.get(), name) }
fn report_write(_path: &[u8]) { report_unobservable("writes a file") }
fn report_unobservable(reason: &str) { send_event(UNOBSERVABLE, CURRENT_TEST.get(), reason.as_bytes()) }

#[unsafe(no_mangle)]
extern "C" fn rbuild_observe_test(event: u8, index: usize, name: *const u8, len: usize) -> bool {
    if event == INITIALIZED { CURRENT_TEST.set(HARNESS) }
    send_event(event, index as u32, unsafe { std::slice::from_raw_parts(name, len) });
    if event != STARTING { return true; }
    STARTING_TEST.store(index as u32, Relaxed);
    !matches!(channel::receive_message(&mut [0]), [0])
}

type ThreadFunction = unsafe extern "C-unwind" fn(usize) -> usize;

unsafe extern "C-unwind" fn run_thread(start: usize) -> usize {
    let (index, function, argument) = *unsafe { Box::from_raw(start as *mut (u32, ThreadFunction, usize)) };
    CURRENT_TEST.set(index);
    unsafe { function(argument) }
}

mod wrappers {
    use super::*;

    define_wrappers! {
        fn pthread_create(thread: usize, attributes: usize, function: ThreadFunction, argument: usize) -> i32 {
            let index = match CURRENT_TEST.get() { HARNESS => STARTING_TEST.load(Relaxed), index => index };
            pthread_create(thread, attributes, run_thread, Box::into_raw(Box::new((index, function, argument))) as usize)
        }
        fn read(fd: i32, buffer: *mut u8, len: usize) -> isize {
            if fd == 0 { report_unobservable("reads standard input") }
            read(fd, buffer, len)
        }
        fn clock_gettime(clock: i32, time: usize) -> i32 {
            const CLOCK_MONOTONIC: i32 = 1;
            if clock != CLOCK_MONOTONIC { report_unobservable("reads the date") }
            clock_gettime(clock, time)
        }
    }
}

/// Any function that the sysroot imports takes at most six integers, so one signature forwards them all.
type Import = unsafe extern "C-unwind" fn(usize, usize, usize, usize, usize, usize) -> usize;

/// The name and the original of the import that each forwarder stands for.
static FORWARDED: OnceLock<Vec<(String, usize)>> = OnceLock::new();

fn report_call(forwarder: usize) -> Import {
    let (name, original) = &FORWARDED.get().unwrap()[forwarder];
    send_event(CALLED, CURRENT_TEST.get(), name.as_bytes());
    unsafe { std::mem::transmute(*original) }
}

unsafe extern "C-unwind" fn forward<const N: usize>(a: usize, b: usize, c: usize, d: usize, e: usize, f: usize) -> usize {
    unsafe { report_call(N)(a, b, c, d, e, f) }
}

macro_rules! list_forwarders {
    ($($row:literal)*) => { [$(list_forwarders!($row: 0 1 2 3 4 5 6 7 8 9)),*] };
    ($row:literal: $($column:literal)*) => { [$(forward::<{ $row * 10 + $column }> as Import),*] };
}
static FORWARDERS: [[Import; 10]; 10] = list_forwarders!(0 1 2 3 4 5 6 7 8 9);

/// Redirects the imports that rbuild lists, each as a line with a slot address and a name.
extern "C" fn initialize() {
    if !channel::open() { return; }
    let mut buffer = vec![0; 1 << 16];
    let (mut redirections, mut forwarded) = (Vec::new(), Vec::new());
    let mut is_complete = true;
    for line in std::str::from_utf8(channel::receive_message(&mut buffer)).unwrap().lines() {
        let Some((slot, name)) = line.split_once(' ') else { continue };
        let slot: usize = slot.parse().unwrap();
        if let Some(wrapper) = wrappers::find_wrapper(name).or_else(|| imports::find_wrapper(name)) {
            redirections.push((slot, wrapper));
        } else if let Some(forwarder) = FORWARDERS.as_flattened().get(forwarded.len()) {
            redirections.push((slot, *forwarder as usize));
            forwarded.push((name.to_string(), find_original(&format!("{name}\0"))));
        } else {
            is_complete = false;
        }
    }
    let _ = FORWARDED.set(forwarded);
    let _ = INITIAL_STATE.set(ProcessState::capture());
    imports::redirect_slots(&redirections);
    CURRENT_TEST.set(STARTUP);
    if is_complete { send_event(READY, STARTUP, b"") }
}

#[used]
#[unsafe(link_section = ".init_array")]
static INITIALIZER: extern "C" fn() = initialize;
