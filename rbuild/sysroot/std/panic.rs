//! Catching panics, and panic hooks.
pub use core::panic::{AssertUnwindSafe, Location, RefUnwindSafe, UnwindSafe};

use crate::common::*;
use crate::panicking::{HOOK, HOOK_LOCK, Hook, PANIC_COUNT, default_hook, raise, take_payload, throw};
use crate::sys::c;
use core::any::Any;
use core::intrinsics::{self, read, write};
use core::mem::ManuallyDrop;

#[derive(Debug)]
pub struct PanicHookInfo<'a> { pub(crate) payload: &'a (dyn Any + Send), pub(crate) location: &'a Location<'a> }

pub type PanicInfo<'a> = PanicHookInfo<'a>;

impl PanicHookInfo<'_> {
    pub fn payload(&self) -> &(dyn Any + Send) { self.payload }
    pub fn payload_as_str(&self) -> Option<&str> {
        if let Some(text) = self.payload.downcast_ref::<&str>() { return Some(*text); }
        match self.payload.downcast_ref::<String>() { Some(text) => Some(text.as_str()), None => None }
    }
    pub fn location(&self) -> Option<&Location<'_>> { Some(self.location) }
}

impl Display for PanicHookInfo<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.payload_as_str() {
            Some(text) => write!(f, "panicked at {}:\n{text}", *self.location),
            None => write!(f, "panicked at {}", *self.location),
        }
    }
}

#[track_caller]
pub fn panic_any<M: 'static + Any + Send>(payload: M) -> ! { raise(Box::new(payload), Location::caller(), true) }

pub fn resume_unwind(payload: Box<dyn Any + Send>) -> ! {
    unsafe { PANIC_COUNT += 1 };
    throw(payload)
}

pub fn catch_unwind<F: FnOnce() -> R + UnwindSafe, R>(f: F) -> crate::thread::Result<R> { catch(f) }

pub(crate) fn catch<F: FnOnce() -> R, R>(f: F) -> crate::thread::Result<R> {
    /// Holds the function before the call, and its result after it.
    #[repr(C)]
    union Exchange<F, R> { function: ManuallyDrop<F>, result: ManuallyDrop<R>, nothing: () }
    fn call<F: FnOnce() -> R, R>(exchange: *mut u8) {
        unsafe { write(exchange as *mut R, read(exchange as *const F)()) }
    }

    let mut exchange = Exchange::<F, R> { nothing: () };
    let data = &raw mut exchange as *mut u8;
    unsafe {
        write(data as *mut F, f);
        let exception = intrinsics::catch_unwind(call::<F, R>, data);
        if exception as usize == 0 { Ok(read(data as *const R)) } else { Err(take_payload(exception)) }
    }
}

fn replace_hook(hook: Option<Hook>) -> Option<Hook> {
    if crate::thread::panicking() { panic!("cannot modify the panic hook from a panicking thread") }
    unsafe {
        c::pthread_rwlock_wrlock(&raw mut HOOK_LOCK);
        let old = core::ptr::replace(&raw mut HOOK, hook);
        c::pthread_rwlock_unlock(&raw mut HOOK_LOCK);
        old
    }
}

pub fn set_hook(hook: Box<dyn Fn(&PanicHookInfo<'_>) + Sync + Send + 'static>) { replace_hook(Some(hook)); }

#[must_use] pub fn take_hook() -> Box<dyn Fn(&PanicHookInfo<'_>) + Sync + Send + 'static> {
    match replace_hook(None) { Some(hook) => hook, None => Box::new(default_hook) }
}
