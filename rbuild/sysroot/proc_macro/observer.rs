//! Observes what a macro does besides computing tokens, by redirecting the process's imports from shared libraries.
//!
//! Reads of files and variables are reported to the compiler. In a process that must stay pure, any other import that
//! the compiler lists ends the process before it takes effect, and so does a system call from inline assembly.
use crate::bridge::{self, READ_FILE, READ_VARIABLE, WRITE_FILE};
use crate::statics;
use std::rt::{Event, ON_EVENT};

#[macro_use]
#[path = "../shared/imports.rs"]
mod imports;
use imports::find_original;

const SIGSYS: i32 = 31;

unsafe extern "C" {
    fn prctl(option: i32, ...) -> i32;
    fn signal(number: i32, handler: usize) -> usize;
}

pub(crate) static mut MUST_BE_PURE: bool = false;
/// Set when the current call used a hash seed or initialized a static, either of which could show in its output.
pub(crate) static mut NEEDS_REPETITION: bool = false;
pub(crate) static mut IS_MUTED: bool = false;

/// Ends a process that must stay pure. `reason` completes the sentence "the macro ...".
pub(crate) fn reject_impurity(reason: &str) {
    if unsafe { MUST_BE_PURE } { bridge::exit_as_impure(reason) }
}

/// Tells the compiler of an input. One that a static's initializer reads would go unreported by later calls.
pub(crate) fn report_input(kind: u8, name: &[u8], suffix: &str) {
    if statics::is_initializing() { reject_impurity("keeps an input in a static") }
    bridge::report(kind, name, suffix)
}

fn report_unobservable(reason: &str) { reject_impurity(reason) }

fn report_variable(name: &[u8]) { report_input(READ_VARIABLE, name, "") }

fn report_read(path: &[u8]) {
    // A directory is known by its listing, and a file has none.
    if !path.ends_with(b"/") { report_input(READ_FILE, path, "") }
    report_input(READ_FILE, path, "/.")
}

fn report_write(path: &[u8]) {
    reject_impurity("writes a file");
    bridge::report(WRITE_FILE, path, "")
}

define_wrappers! {
    fn write(fd: i32, bytes: *const u8, len: usize) -> isize {
        if IS_MUTED && fd <= 2 { len as isize } else { write(fd, bytes, len) }
    }
    fn malloc(size: usize) -> *mut u8 {
        if statics::is_initializing() { statics::allocate(size, 16) } else { malloc(size) }
    }
    fn calloc(count: usize, size: usize) -> *mut u8 {
        if statics::is_initializing() { statics::allocate(count.saturating_mul(size), 16) } else { calloc(count, size) }
    }
    fn memalign(align: usize, size: usize) -> *mut u8 {
        if statics::is_initializing() { statics::allocate(size, align) } else { memalign(align, size) }
    }
    fn realloc(block: *mut u8, size: usize) -> *mut u8 {
        if statics::is_in_arena(block) { statics::reallocate(block, size) } else { realloc(block, size) }
    }
    fn free(block: *mut u8) -> () {
        if !statics::is_in_arena(block) { free(block) }
    }
}

extern "C" fn on_foreign_call() { reject_impurity("calls the operating system or a C library") }

fn on_event(event: Event) {
    match event {
        Event::InitializationStarted(cell) => statics::start_initialization(cell),
        Event::InitializationEnded(cell) => statics::end_initialization(cell),
        Event::HashSeedUsed => unsafe { NEEDS_REPETITION = true },
        Event::VariablesListed => report_input(READ_VARIABLE, b"=environment", ""),
        Event::FileAttributeRead => reject_impurity("reads a file's times or permissions"),
    }
}

/// Redirects each import, given as its symbol and the address of its slot in the global offset table.
pub(crate) fn install(imports: &[(std::rc::Rc<str>, usize)], must_be_pure: bool) {
    let trap = on_foreign_call as extern "C" fn() as usize;
    if must_be_pure {
        // The standard library calls the operating system when these are first used.
        drop((std::hash::RandomState::new(), std::thread::current()));
        unsafe { signal(SIGSYS, trap) };
        trap_inline_system_calls();
    }
    let mut redirections = Vec::new();
    for (symbol, slot) in imports {
        let wrapper = find_wrapper(symbol).or_else(|| imports::find_wrapper(symbol));
        let target = match wrapper { Some(wrapper) => wrapper, None if must_be_pure => trap, None => continue };
        redirections.push((*slot, target));
    }
    imports::redirect_slots(&redirections);
    unsafe {
        MUST_BE_PURE = must_be_pure;
        if must_be_pure { ON_EVENT = Some(on_event) }
    }
}

/// The executable is below 4 GiB and shared libraries are above, so the upper half of the instruction pointer decides.
fn trap_inline_system_calls() {
    #[repr(C)]
    struct Instruction(u16, u8, u8, u32);
    const LOAD_WORD: u16 = 0x20;
    const JUMP_IF_EQUAL: u16 = 0x15;
    const RETURN: u16 = 0x06;
    const INSTRUCTION_POINTER_HIGH: u32 = 12;
    const SECCOMP_RET_TRAP: u32 = 0x0003_0000;
    const SECCOMP_RET_ALLOW: u32 = 0x7fff_0000;
    const PR_SET_SECCOMP: i32 = 22;
    const PR_SET_NO_NEW_PRIVS: i32 = 38;
    const SECCOMP_MODE_FILTER: usize = 2;
    let filter = [
        Instruction(LOAD_WORD, 0, 0, INSTRUCTION_POINTER_HIGH),
        Instruction(JUMP_IF_EQUAL, 0, 1, 0),
        Instruction(RETURN, 0, 0, SECCOMP_RET_TRAP),
        Instruction(RETURN, 0, 0, SECCOMP_RET_ALLOW),
    ];
    let program = [filter.len(), filter.as_ptr() as usize];
    unsafe {
        prctl(PR_SET_NO_NEW_PRIVS, 1usize, 0usize, 0usize, 0usize);
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, program.as_ptr());
    }
}
