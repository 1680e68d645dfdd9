//! `Mutex`.
use super::poison::{LockResult, Poison, TryLockError, TryLockResult, lock_guard, poisonable_lock};
use crate::common::*;
use crate::sys::futex::RawMutex;
use crate::thread::panicking;
use core::cell::UnsafeCell;

pub struct Mutex<T: ?Sized> { pub(super) raw: RawMutex, pub(super) poison: Poison, data: UnsafeCell<T> }

unsafe impl<T: ?Sized + Send> Send for Mutex<T> {}
unsafe impl<T: ?Sized + Send> Sync for Mutex<T> {}

impl<T> Mutex<T> {
    pub const fn new(value: T) -> Mutex<T> {
        Mutex { raw: RawMutex::new(), poison: Poison::new(), data: UnsafeCell::new(value) }
    }
}

impl<T: ?Sized> Mutex<T> {
    pub fn lock(&self) -> LockResult<MutexGuard<'_, T>> {
        self.raw.lock();
        self.poison.check(MutexGuard { lock: self, was_panicking: panicking() })
    }
    pub fn try_lock(&self) -> TryLockResult<MutexGuard<'_, T>> {
        if !self.raw.try_lock() { return Err(TryLockError::WouldBlock); }
        Ok(self.poison.check(MutexGuard { lock: self, was_panicking: panicking() })?)
    }
}
poisonable_lock!(Mutex, try_lock, "<locked>");

#[must_use = "if unused the Mutex will immediately unlock"]
pub struct MutexGuard<'a, T: ?Sized + 'a> { pub(super) lock: &'a Mutex<T>, was_panicking: bool }

lock_guard!(MutexGuard, |guard| guard.lock.data.get(), DerefMut);

impl<T: ?Sized> Drop for MutexGuard<'_, T> {
    fn drop(&mut self) {
        self.lock.poison.on_release(self.was_panicking);
        self.lock.raw.unlock();
    }
}
