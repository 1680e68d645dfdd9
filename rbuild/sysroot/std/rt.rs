//! Program startup and exit, and the functions that the crate's macros call.
pub use crate::sys::console::{eprint, print};
pub use crate::thread::local::Slot;

use crate::process::Termination;
use crate::sys::c::{self, SigAction, SignalStack};
use crate::sys::console::{self, CAPTURE, Capture};
use core::intrinsics::{atomic_compare_exchange, atomic_load, catch_unwind, in_const_eval, offset, read, uninit};

pub(crate) static mut ARGUMENTS: (usize, *const *const u8) = (0, 0 as *const *const u8);

#[thread_local]
pub(crate) static mut THREAD_NAME: Option<&'static str> = None;

pub fn entry<F: FnOnce() -> T, T: Termination>(argc: i32, argv: *const *const u8) -> i32 {
    fn run_main<F: FnOnce() -> T, T: Termination>(status: *mut u8) {
        unsafe { *status = T::report(uninit::<F>()()).0 };
    }
    start(argc, argv, run_main::<F, T>)
}

fn start(argc: i32, argv: *const *const u8, run_main: fn(*mut u8)) -> i32 {
    let mut status = 101u8;
    unsafe {
        ARGUMENTS = (argc as usize, argv);
        THREAD_NAME = Some("main");
        alloc_crate::raw::ON_OUT_OF_MEMORY = Some(console::abort_with_message);
        c::signal(c::SIGPIPE, c::SIG_IGN);
        open_standard_descriptors();
        install_overflow_handler();
        let exception = catch_unwind(run_main, &raw mut status);
        if exception as usize != 0 { crate::panicking::take_payload(exception); }
    }
    prepare_exit();
    status as i32
}

/// Opens `/dev/null` on each closed standard descriptor, so that no file is later opened as 0, 1 or 2.
unsafe fn open_standard_descriptors() {
    let mut fd = 0;
    while fd < 3 {
        unsafe {
            if c::fcntl(fd, c::F_GETFD) == -1 && crate::sys::errno() == c::EBADF {
                if c::open("/dev/null\0" as *const str as *const u8, c::O_RDWR) == -1 { c::abort() }
            }
        }
        fd += 1;
    }
}

/// Keeps any handler or signal stack that a constructor or a preloaded library installed before `main`.
unsafe fn install_overflow_handler() {
    const SA_SIGINFO_ONSTACK: i32 = 0x0800_0004;
    const READ_WRITE: i32 = 3;
    const PRIVATE_ANONYMOUS: i32 = 0x22;
    unsafe fn install_if_default(signal: i32) {
        let mut action = SigAction { handler: c::SIG_DFL, mask: [0; 16], flags: 0, restorer: 0 };
        unsafe { c::sigaction(signal, 0 as *const SigAction, &raw mut action) };
        if action.handler != c::SIG_DFL { return; }
        action.handler = handle_fault as extern "C" fn(i32, *const usize, *const usize) as usize;
        action.flags = SA_SIGINFO_ONSTACK;
        unsafe { c::sigaction(signal, &raw const action, 0 as *mut SigAction) };
    }
    unsafe {
        let mut current = SignalStack { start: 0 as *mut u8, flags: SS_DISABLE, size: 0 };
        c::sigaltstack(0 as *const SignalStack, &raw mut current);
        if current.flags & SS_DISABLE != 0 {
            // The stack lasts until exit, so a leak checker would report it if it came from `malloc`.
            let stack = c::mmap(0 as *mut u8, SIGNAL_STACK_SIZE, READ_WRITE, PRIVATE_ANONYMOUS, -1, 0);
            if stack as isize != -1 { set_signal_stack(stack); }
        }
        install_if_default(c::SIGSEGV);
        install_if_default(c::SIGBUS);
    }
}

/// Flushes standard output, and blocks every thread but the first that exits: C's `exit` is not thread-safe.
pub(crate) fn prepare_exit() {
    /// The process ID in the upper half and the thread ID in the lower. A forked child ignores its parent's value.
    static mut EXITING_THREAD: usize = 0;
    console::finish();
    unsafe {
        let process_id = c::getpid() as usize;
        let current = process_id << 32 | get_os_thread_id();
        loop {
            let owner = atomic_load(&raw const EXITING_THREAD);
            if owner == current { console::abort_with_message(format_args!("std::process::exit called re-entrantly")) }
            if owner >> 32 == process_id { loop { c::pause(); } }
            if atomic_compare_exchange(&raw mut EXITING_THREAD, owner, current) == owner { return; }
        }
    }
}

const SS_DISABLE: i32 = 2;
pub(crate) const SIGNAL_STACK_SIZE: usize = 64 * 1024;

/// Sets the stack on which the fault handler runs after a stack overflow. A null `start` disables it.
pub(crate) unsafe fn set_signal_stack(start: *mut u8) {
    let stack = SignalStack { start, flags: if start as usize == 0 { SS_DISABLE } else { 0 }, size: SIGNAL_STACK_SIZE };
    unsafe { c::sigaltstack(&raw const stack, 0 as *mut SignalStack) };
}

/// A fault near the stack pointer is in the guard page. Any other fault recurs with the default action.
extern "C" fn handle_fault(signal: i32, info: *const usize, context: *const usize) {
    const MAX_GUARD_DISTANCE: usize = 64 * 1024;
    unsafe {
        let (address, stack_pointer) = (*offset(info, 2), *offset(context, c::CONTEXT_STACK_POINTER));
        if address - stack_pointer + MAX_GUARD_DISTANCE < 2 * MAX_GUARD_DISTANCE {
            let name = if let Some(name) = THREAD_NAME { name } else { "<unknown>" };
            console::abort_with_message(format_args!(
                "\nthread '{name}' ({}) has overflowed its stack\nfatal runtime error: stack overflow, aborting",
                get_os_thread_id()
            ));
        }
        c::signal(signal, c::SIG_DFL);
    }
}

pub(crate) fn get_os_thread_id() -> usize { unsafe { c::syscall(c::SYS_GETTID) as usize } }

/// What a procedural macro's process must observe, and cannot tell from calls to the C library.
pub enum Event {
    /// With the address of a cell whose initializer captures nothing.
    InitializationStarted(usize),
    InitializationEnded(usize),
    HashSeedUsed,
    VariablesListed,
    FileAttributeRead,
}

#[thread_local]
pub static mut ON_EVENT: Option<fn(Event)> = None;

pub(crate) fn report_event(event: Event) { if let Some(report) = unsafe { ON_EVENT } { report(event) } }

/// Reports the start of a cell's initialization, and when dropped its end.
pub(crate) struct InitializationScope(usize);

impl InitializationScope {
    pub(crate) fn enter(cell: *const u8, capture_size: usize) -> InitializationScope {
        let cell = if capture_size == 0 { cell as usize } else { 0 };
        if cell != 0 { report_event(Event::InitializationStarted(cell)) }
        InitializationScope(cell)
    }
}
impl Drop for InitializationScope {
    fn drop(&mut self) { if self.0 != 0 { report_event(Event::InitializationEnded(self.0)) } }
}

/// Redirects the printed output of this thread, and of the threads that it later spawns, to `capture`.
pub fn capture_output(capture: Capture) { unsafe { CAPTURE = capture } }

/// `panic!(value)` before edition 2021. In a constant the value is a `&str`.
#[track_caller]
pub const fn begin_panic<M: core::any::Any + Send>(payload: M) -> ! {
    if in_const_eval() { core::panicking::panic_str(unsafe { read(&raw const payload as *const &'static str) }) }
    crate::panic::panic_any(payload)
}
