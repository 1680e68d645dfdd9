//! `RwLock`. A waiting writer blocks new readers.
use super::poison::{LockResult, Poison, TryLockError, TryLockResult, lock_guard, poisonable_lock};
use crate::common::*;
use crate::sys::futex::EventCount;
use crate::thread::panicking;
use core::cell::UnsafeCell;
use core::sync::atomic::{AtomicU32, Ordering::SeqCst};

const WRITER: u32 = u32::MAX;

/// `lock_state` is `WRITER` or the number of readers.
struct RawRwLock { lock_state: AtomicU32, waiting_writers: AtomicU32, released: EventCount }

impl RawRwLock {
    fn is_read_lockable(&self, lock_state: u32) -> bool {
        lock_state < WRITER - 1 && self.waiting_writers.load(SeqCst) == 0
    }
    fn try_read(&self) -> bool {
        loop {
            let lock_state = self.lock_state.load(SeqCst);
            if !self.is_read_lockable(lock_state) { return false; }
            if self.lock_state.compare_exchange(lock_state, lock_state + 1, SeqCst, SeqCst).is_ok() { return true; }
        }
    }
    fn read(&self) {
        while !self.try_read() {
            self.released.wait_unless(&mut || self.is_read_lockable(self.lock_state.load(SeqCst)), None);
        }
    }
    fn try_write(&self) -> bool { self.lock_state.compare_exchange(0, WRITER, SeqCst, SeqCst).is_ok() }
    fn write(&self) {
        if self.try_write() { return; }
        self.waiting_writers.fetch_add(1, SeqCst);
        while !self.try_write() { self.released.wait_unless(&mut || self.lock_state.load(SeqCst) == 0, None); }
        self.waiting_writers.fetch_sub(1, SeqCst);
    }
    fn end_read(&self) { if self.lock_state.fetch_sub(1, SeqCst) == 1 { self.released.notify_all() } }
    fn end_write(&self, readers: u32) {
        self.lock_state.store(readers, SeqCst);
        self.released.notify_all();
    }
}

pub struct RwLock<T: ?Sized> { raw: RawRwLock, poison: Poison, data: UnsafeCell<T> }

unsafe impl<T: ?Sized + Send> Send for RwLock<T> {}
unsafe impl<T: ?Sized + Send + Sync> Sync for RwLock<T> {}

impl<T> RwLock<T> {
    pub const fn new(value: T) -> RwLock<T> {
        let raw = RawRwLock {
            lock_state: AtomicU32::new(0), waiting_writers: AtomicU32::new(0), released: EventCount::new()
        };
        RwLock { raw, poison: Poison::new(), data: UnsafeCell::new(value) }
    }
}

impl<T: ?Sized> RwLock<T> {
    pub fn read(&self) -> LockResult<RwLockReadGuard<'_, T>> {
        self.raw.read();
        self.poison.check(RwLockReadGuard { raw: &self.raw, data: self.data.get() })
    }
    pub fn try_read(&self) -> TryLockResult<RwLockReadGuard<'_, T>> {
        if !self.raw.try_read() { return Err(TryLockError::WouldBlock); }
        Ok(self.poison.check(RwLockReadGuard { raw: &self.raw, data: self.data.get() })?)
    }
    pub fn write(&self) -> LockResult<RwLockWriteGuard<'_, T>> {
        self.raw.write();
        self.poison.check(RwLockWriteGuard { lock: self, was_panicking: panicking() })
    }
    pub fn try_write(&self) -> TryLockResult<RwLockWriteGuard<'_, T>> {
        if !self.raw.try_write() { return Err(TryLockError::WouldBlock); }
        Ok(self.poison.check(RwLockWriteGuard { lock: self, was_panicking: panicking() })?)
    }
}
poisonable_lock!(RwLock, try_read, format_args!("<locked>"));

#[must_use = "if unused the RwLock will immediately unlock"]
pub struct RwLockReadGuard<'a, T: ?Sized + 'a> { raw: &'a RawRwLock, data: *const T }
#[must_use = "if unused the RwLock will immediately unlock"]
pub struct RwLockWriteGuard<'a, T: ?Sized + 'a> { lock: &'a RwLock<T>, was_panicking: bool }

lock_guard!(RwLockReadGuard, |guard| guard.data);
lock_guard!(RwLockWriteGuard, |guard| guard.lock.data.get(), DerefMut);

impl<'a, T: ?Sized> RwLockWriteGuard<'a, T> {
    pub fn downgrade(guard: Self) -> RwLockReadGuard<'a, T> {
        let lock = guard.lock;
        core::mem::forget(guard);
        lock.raw.end_write(1);
        RwLockReadGuard { raw: &lock.raw, data: lock.data.get() }
    }
}
impl<T: ?Sized> Drop for RwLockReadGuard<'_, T> {
    fn drop(&mut self) { self.raw.end_read() }
}
impl<T: ?Sized> Drop for RwLockWriteGuard<'_, T> {
    fn drop(&mut self) {
        self.lock.poison.on_release(self.was_panicking);
        self.lock.raw.end_write(0);
    }
}
