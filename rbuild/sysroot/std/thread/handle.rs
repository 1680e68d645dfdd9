//! `Thread` handles. A global allocator may use them, so they are allocated with `malloc`.
use crate::common::*;
use crate::rt::THREAD_NAME;
use crate::sys::{c, futex};
use alloc_crate::raw::{Unique, out_of_memory};
use core::intrinsics::{drop_in_place, write};
use core::num::NonZero;
use core::sync::atomic::{AtomicU32, AtomicU64, Ordering::SeqCst};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ThreadId(NonZero<u64>);

impl ThreadId {
    pub(super) fn new() -> ThreadId {
        static NEXT: AtomicU64 = AtomicU64::new(2);
        ThreadId(unsafe { NonZero::new_unchecked(NEXT.fetch_add(1, SeqCst)) })
    }
}

struct ThreadState { reference_count: AtomicU64, id: ThreadId, name: Option<Cow<'static, str>>, permit: AtomicU32 }

pub struct Thread(Unique<ThreadState>);

const NO_PERMIT: u32 = 0;
const PERMIT: u32 = 1;
const PARKED: u32 = u32::MAX;

impl Thread {
    pub(super) fn new(id: ThreadId, name: Option<Cow<'static, str>>) -> Thread {
        let state = unsafe { c::malloc(size_of::<ThreadState>()) } as *mut ThreadState;
        if state as usize == 0 { out_of_memory(size_of::<ThreadState>()) }
        let (reference_count, permit) = (AtomicU64::new(1), AtomicU32::new(NO_PERMIT));
        unsafe { write(state, ThreadState { reference_count, id, name, permit }) };
        Thread(Unique(state))
    }
    fn state(&self) -> &ThreadState { unsafe { &*self.0.0 } }
    #[must_use] pub fn id(&self) -> ThreadId { self.state().id }
    #[must_use] pub fn name(&self) -> Option<&str> { self.state().name.as_deref() }
    pub fn unpark(&self) {
        let permit = &self.state().permit;
        if permit.swap(PERMIT, SeqCst) == PARKED { futex::wake(permit, 1) }
    }

    /// Makes this the handle of the current thread, which must have none.
    pub(super) fn set_current(self) {
        static mut KEY: u32 = 0;
        static mut KEY_STATE: i32 = 0;
        extern "C" fn create_key() {
            unsafe { if c::pthread_key_create(&raw mut KEY, release_current) != 0 { c::abort() } }
        }
        unsafe {
            // A key's destructor runs after those of thread-local values, which may still need the handle.
            c::pthread_once(&raw mut KEY_STATE, create_key);
            c::pthread_setspecific(KEY, self.0.0 as *const u8);
            CURRENT_ID = Some(self.id());
            THREAD_NAME = core::mem::transmute::<Option<&str>, Option<&'static str>>(self.name());
            write(&raw mut CURRENT, Some(self));
        }
    }
}
impl Clone for Thread {
    fn clone(&self) -> Thread {
        self.state().reference_count.fetch_add(1, SeqCst);
        Thread(Unique(self.0.0))
    }
}
impl Drop for Thread {
    fn drop(&mut self) {
        if self.state().reference_count.fetch_sub(1, SeqCst) != 1 { return; }
        unsafe {
            drop_in_place(self.0.0 as *mut ThreadState);
            c::free(self.0.0 as *mut u8);
        }
    }
}
__impl_fmt! {
    [] Debug for Thread, |this, f| f.debug_struct("Thread")
        .field("id", &this.id())
        .field("name", &this.name())
        .finish_non_exhaustive();
}

#[thread_local]
static mut CURRENT: Option<Thread> = None;

/// Outlives the handle, for the destructors of other keys.
#[thread_local]
static mut CURRENT_ID: Option<ThreadId> = None;

extern "C" fn release_current(_state: *mut u8) {
    unsafe {
        // The name is borrowed from the handle.
        THREAD_NAME = None;
        drop(core::ptr::replace(&raw mut CURRENT, None));
    }
}

#[must_use] pub fn current() -> Thread {
    unsafe {
        if let Some(thread) = &*&raw const CURRENT { return thread.clone(); }
        let is_main = crate::rt::get_os_thread_id() == c::getpid() as usize;
        let id = match CURRENT_ID {
            Some(id) => id,
            None if is_main => ThreadId(NonZero::new_unchecked(1)),
            None => ThreadId::new(),
        };
        // Only the main thread has a name without a handle, and that name is static.
        let thread = Thread::new(id, { THREAD_NAME }.map(Cow::Borrowed));
        thread.clone().set_current();
        thread
    }
}

pub(super) fn park_current(timeout: Option<Duration>) {
    let thread = current();
    let permit = &thread.state().permit;
    if permit.fetch_sub(1, SeqCst) == PERMIT { return; }
    while futex::wait(permit, PARKED, timeout) && timeout.is_none() && permit.load(SeqCst) == PARKED {}
    permit.store(NO_PERMIT, SeqCst);
}
