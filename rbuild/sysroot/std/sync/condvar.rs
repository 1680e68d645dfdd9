//! `Condvar`, and `Barrier` on top of it.
use super::{LockResult, Mutex, MutexGuard, PoisonError};
use crate::common::*;
use crate::sys::futex::{RawMutex, EventCount};
use crate::time::Instant;

pub struct Condvar(EventCount);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WaitTimeoutResult(bool);

impl WaitTimeoutResult {
    #[must_use] pub fn timed_out(&self) -> bool { self.0 }
}

impl Condvar {
    #[must_use] pub const fn new() -> Condvar { Condvar(EventCount::new()) }
    pub fn notify_one(&self) { self.0.notify(1) }
    pub fn notify_all(&self) { self.0.notify_all() }

    /// Returns false on timeout.
    pub(super) fn sleep(&self, mutex: &RawMutex, timeout: Option<Duration>) -> bool {
        let in_time = self.0.wait_unless(&mut || { mutex.unlock(); false }, timeout);
        mutex.lock();
        in_time
    }
    pub fn wait<'a, T>(&self, guard: MutexGuard<'a, T>) -> LockResult<MutexGuard<'a, T>> {
        self.sleep(&guard.lock.raw, None);
        guard.lock.poison.check(guard)
    }
    pub fn wait_while<'a, T, F>(&self, mut guard: MutexGuard<'a, T>, mut condition: F) -> LockResult<MutexGuard<'a, T>>
    where F: FnMut(&mut T) -> bool {
        while condition(&mut *guard) { guard = self.wait(guard)?; }
        Ok(guard)
    }
    pub fn wait_timeout<'a, T>(
        &self, guard: MutexGuard<'a, T>, duration: Duration,
    ) -> LockResult<(MutexGuard<'a, T>, WaitTimeoutResult)> {
        let in_time = self.sleep(&guard.lock.raw, Some(duration));
        guard.lock.poison.check((guard, WaitTimeoutResult(!in_time)))
    }
    #[deprecated]
    pub fn wait_timeout_ms<'a, T>(&self, guard: MutexGuard<'a, T>, ms: u32) -> LockResult<(MutexGuard<'a, T>, bool)> {
        let in_time = self.sleep(&guard.lock.raw, Some(Duration::from_millis(ms as u64)));
        guard.lock.poison.check((guard, in_time))
    }
    pub fn wait_timeout_while<'a, T, F>(
        &self, mut guard: MutexGuard<'a, T>, duration: Duration, mut condition: F,
    ) -> LockResult<(MutexGuard<'a, T>, WaitTimeoutResult)> where F: FnMut(&mut T) -> bool {
        let start = Instant::now();
        while condition(&mut *guard) {
            let Some(left) = duration.checked_sub(start.elapsed()) else { return Ok((guard, WaitTimeoutResult(true))) };
            guard = self.wait_timeout(guard, left)?.0;
        }
        Ok((guard, WaitTimeoutResult(false)))
    }
}

struct BarrierState { number: usize, arrived: usize }

pub struct Barrier { barrier_state: Mutex<BarrierState>, all_arrived: Condvar, threads: usize }

pub struct BarrierWaitResult(bool);

impl BarrierWaitResult {
    #[must_use] pub fn is_leader(&self) -> bool { self.0 }
}

impl Barrier {
    #[must_use] pub const fn new(threads: usize) -> Barrier {
        Barrier {
            barrier_state: Mutex::new(BarrierState { number: 0, arrived: 0 }), all_arrived: Condvar::new(), threads
        }
    }
    pub fn wait(&self) -> BarrierWaitResult {
        let mut barrier_state = self.barrier_state.lock().unwrap_or_else(PoisonError::into_inner);
        let number = barrier_state.number;
        barrier_state.arrived += 1;
        if barrier_state.arrived < self.threads {
            while barrier_state.number == number { self.all_arrived.sleep(&self.barrier_state.raw, None); }
            return BarrierWaitResult(false);
        }
        *barrier_state = BarrierState { number: number + 1, arrived: 0 };
        self.all_arrived.notify_all();
        BarrierWaitResult(true)
    }
}

__impl_default! { [] Condvar = Condvar::new(); }
__impl_fmt! {
    [] Debug for Condvar, |_, f| f.debug_struct("Condvar").finish_non_exhaustive();
    [] Debug for Barrier, |_, f| f.debug_struct("Barrier").finish_non_exhaustive();
    [] Debug for BarrierWaitResult, |this, f| f.debug_struct("BarrierWaitResult").field("is_leader", &this.0).finish();
}
