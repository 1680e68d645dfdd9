//! Futex operations, and the mutex and event count built on them.
use super::{c, errno};
use core::sync::atomic::{AtomicU32, Ordering::SeqCst};
use core::time::Duration;

const WAIT_PRIVATE: i64 = 128;
const WAKE_PRIVATE: i64 = 129;

pub fn timespec(duration: Duration) -> c::Timespec {
    c::Timespec { seconds: duration.as_secs().min(i64::MAX as u64) as i64, nanos: duration.subsec_nanos() as i64 }
}

/// Blocks while `word` equals `expected`; may wake spuriously. Returns false on timeout.
pub fn wait(word: &AtomicU32, expected: u32, timeout: Option<Duration>) -> bool {
    let limit;
    let limit_pointer = match timeout {
        Some(duration) => {
            limit = timespec(duration);
            &raw const limit
        }
        None => 0 as *const c::Timespec,
    };
    let result = unsafe { c::syscall(c::SYS_FUTEX, word.as_ptr(), WAIT_PRIVATE, expected as i64, limit_pointer) };
    result == 0 || errno() != c::ETIMEDOUT
}

pub fn wake(word: &AtomicU32, count: i32) {
    unsafe { c::syscall(c::SYS_FUTEX, word.as_ptr(), WAKE_PRIVATE, count as i64) };
}

const FREE: u32 = 0;
const HELD: u32 = 1;
const CONTENDED: u32 = 2;

pub struct RawMutex(AtomicU32);

impl RawMutex {
    pub const fn new() -> RawMutex { RawMutex(AtomicU32::new(FREE)) }
    #[inline]
    pub fn try_lock(&self) -> bool {
        unsafe { core::intrinsics::atomic_compare_exchange(self as *const RawMutex as *mut u32, FREE, HELD) == FREE }
    }
    pub fn lock(&self) {
        if self.try_lock() { return; }
        while self.0.swap(CONTENDED, SeqCst) != FREE { wait(&self.0, CONTENDED, None); }
    }
    pub fn unlock(&self) { if self.0.swap(FREE, SeqCst) == CONTENDED { wake(&self.0, 1) } }
}

/// Blocks threads until a notification. Notifying makes no system call if there are no waiters.
pub struct EventCount { changes: AtomicU32, waiters: AtomicU32 }

impl EventCount {
    pub const fn new() -> EventCount { EventCount { changes: AtomicU32::new(0), waiters: AtomicU32::new(0) } }
    /// Blocks once, unless `is_ready` returns true. A notification during `is_ready` is not lost.
    pub fn wait_unless(&self, is_ready: &mut dyn FnMut() -> bool, timeout: Option<Duration>) -> bool {
        self.waiters.fetch_add(1, SeqCst);
        let observed_changes = self.changes.load(SeqCst);
        let before_timeout = is_ready() || wait(&self.changes, observed_changes, timeout);
        self.waiters.fetch_sub(1, SeqCst);
        before_timeout
    }
    pub fn notify(&self, count: i32) {
        if self.waiters.load(SeqCst) == 0 { return; }
        self.changes.fetch_add(1, SeqCst);
        wake(&self.changes, count);
    }
    pub fn notify_all(&self) { self.notify(i32::MAX) }
}
