//! Raising and catching panics, and reporting them.
use crate::common::{Box, String};
use crate::panic::PanicHookInfo;
use crate::rt::{THREAD_NAME, get_os_thread_id};
use crate::sys::c;
use crate::sys::console::{CAPTURE, write_stderr_unlocked, abort_with_message};
use crate::sys::symbols::Frames;
use core::any::Any;
use core::fmt::Arguments;
use core::intrinsics::{atomic_swap, read, write};
use core::panic::{Location, PanicInfo};

pub type Payload = Box<dyn Any + Send>;
pub type Hook = Box<dyn Fn(&PanicHookInfo<'_>) + Send + Sync>;

pub static mut HOOK: Option<Hook> = None;
pub static mut HOOK_LOCK: [u64; 7] = [0; 7];

/// Set in a forked child before `exec`, where a panic runs no hook and does not unwind.
pub static mut ALWAYS_ABORT: bool = false;

#[thread_local]
pub static mut PANIC_COUNT: usize = 0;
#[thread_local]
static mut IN_HOOK: bool = false;

unsafe extern "C" {
    static __rbuild_panic_aborts: u8;
}

const EXCEPTION_CLASS: u64 = 0x5242_4c44_5255_5354;

/// The unwinder's exception header, followed by the panic payload.
#[repr(C)]
struct Exception { class: u64, cleanup: usize, private: [usize; 2], payload: Payload }

#[unsafe(no_mangle)]
fn __rbuild_panic(info: &PanicInfo<'_>) -> ! {
    let payload: Payload = match info.__arguments().as_str() {
        Some(text) => Box::new(text),
        None => {
            let mut text = String::new();
            let _ = core::fmt::write(&mut text, *info.__arguments());
            Box::new(text)
        }
    };
    let location = match info.location() { Some(location) => location, None => Location::caller() };
    raise(payload, location, info.__can_unwind())
}

pub fn raise(payload: Payload, location: &Location<'_>, can_unwind: bool) -> ! {
    unsafe {
        let info = PanicHookInfo { payload: &*payload, location };
        if ALWAYS_ABORT { abort_with_message(format_args!("aborting: {info}")) }
        if IN_HOOK { abort_with_message(format_args!("{info}\nthread panicked while processing panic. aborting.")) }
        PANIC_COUNT += 1;
        IN_HOOK = true;
        c::pthread_rwlock_rdlock(&raw mut HOOK_LOCK);
        match &*&raw const HOOK { Some(hook) => (**hook)(&info), None => default_hook(&info) }
        c::pthread_rwlock_unlock(&raw mut HOOK_LOCK);
        IN_HOOK = false;
    }
    if !can_unwind { abort_with_message(format_args!("thread caused non-unwinding panic. aborting.")) }
    throw(payload)
}

pub fn throw(payload: Payload) -> ! {
    unsafe {
        let exception = c::malloc(size_of::<Exception>());
        if __rbuild_panic_aborts != 0 || ALWAYS_ABORT || exception as usize == 0 { c::abort() }
        write(exception as *mut Exception, Exception { class: EXCEPTION_CLASS, cleanup: 0, private: [0, 0], payload });
        let code = c::_Unwind_RaiseException(exception);
        abort_with_message(format_args!("fatal runtime error: failed to initiate panic, error {code}, aborting"))
    }
}

pub unsafe fn take_payload(exception: *mut u8) -> Payload {
    unsafe {
        let thrown = exception as *const Exception;
        if (*thrown).class != EXCEPTION_CLASS {
            abort_with_message(format_args!("fatal runtime error: Rust cannot catch foreign exceptions, aborting"))
        }
        let payload = read(&raw const (*thrown).payload);
        c::free(exception);
        PANIC_COUNT -= 1;
        payload
    }
}

/// Whether the variable `name`, which is NUL-terminated, enables backtraces; `None` if it is not set.
pub fn read_backtrace_setting(name: &str) -> Option<bool> {
    unsafe {
        let value = c::getenv(name as *const str as *const u8);
        if value as usize == 0 { None } else { Some(*value != b'0' || c::strlen(value) != 1) }
    }
}

pub fn default_hook(info: &PanicHookInfo<'_>) {
    static mut HINT_PRINTED: u32 = 0;
    let name = if let Some(name) = unsafe { THREAD_NAME } { name } else { "<unnamed>" };
    let message = if let Some(text) = info.payload_as_str() { text } else { "Box<dyn Any>" };
    report(format_args!("\nthread '{name}' ({}) panicked at {}:\n{message}\n", get_os_thread_id(), *info.location));
    if let Some(true) = read_backtrace_setting("RUST_BACKTRACE\0") {
        report(format_args!("stack backtrace:\n{}", Frames::capture()));
    } else if unsafe { atomic_swap(&raw mut HINT_PRINTED, 1) } == 0 {
        report(format_args!("note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace\n"));
    }
}

/// Formats first, so that reports from several threads do not interleave.
fn report(arguments: Arguments<'_>) {
    if let Some(capture) = unsafe { CAPTURE } { return capture(arguments); }
    write_stderr_unlocked(format_args!("{}", alloc_crate::fmt::format(arguments).as_str()));
}
