//! Threads that may borrow from the stack, because a scope waits for them.
use super::spawn::panic_spawn_failed;
use super::{Builder, JoinHandle, Result, Thread};
use crate::common::*;
use crate::io;
use crate::panic::{catch, resume_unwind};
use crate::sys::futex;
use core::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};

pub struct ScopeState { running: AtomicU32, panicked: AtomicBool }

impl ScopeState {
    pub fn add_thread(&self) { self.running.fetch_add(1, SeqCst); }
    pub fn remove_thread(&self, panicked: bool) {
        if panicked { self.panicked.store(true, SeqCst); }
        if self.running.fetch_sub(1, SeqCst) == 1 { futex::wake(&self.running, 1); }
    }
    fn wait(&self) {
        loop {
            let running = self.running.load(SeqCst);
            if running == 0 { return; }
            futex::wait(&self.running, running, None);
        }
    }
}

pub struct Scope<'scope, 'env: 'scope> {
    state: Arc<ScopeState>,
    invariant: PhantomData<(&'scope mut &'scope (), &'env mut &'env ())>,
}

#[track_caller]
pub fn scope<'env, F, T>(f: F) -> T where F: for<'scope> FnOnce(&'scope Scope<'scope, 'env>) -> T {
    let state = Arc::new(ScopeState { running: AtomicU32::new(0), panicked: AtomicBool::new(false) });
    let scope = Scope { state, invariant: PhantomData };
    let result = catch(|| f(&scope));
    scope.state.wait();
    match result {
        Err(payload) => resume_unwind(payload),
        Ok(_) if scope.state.panicked.load(SeqCst) => panic!("a scoped thread panicked"),
        Ok(value) => value,
    }
}

impl<'scope> Scope<'scope, '_> {
    pub fn spawn<F, T>(&'scope self, f: F) -> ScopedJoinHandle<'scope, T>
    where F: FnOnce() -> T + Send + 'scope, T: Send + 'scope {
        match Builder::new().spawn_scoped(self, f) { Ok(handle) => handle, Err(error) => panic_spawn_failed(error) }
    }
}

impl Builder {
    pub fn spawn_scoped<'scope, 'env, F, T>(
        self, scope: &'scope Scope<'scope, 'env>, f: F,
    ) -> io::Result<ScopedJoinHandle<'scope, T>>
    where F: FnOnce() -> T + Send + 'scope, T: Send + 'scope {
        Ok(ScopedJoinHandle(unsafe { self.spawn_in(f, Some(scope.state.clone())) }?, PhantomData))
    }
}

pub struct ScopedJoinHandle<'scope, T>(JoinHandle<T>, PhantomData<&'scope ()>);

impl<T> ScopedJoinHandle<'_, T> {
    pub fn thread(&self) -> &Thread { self.0.thread() }
    pub fn is_finished(&self) -> bool { self.0.is_finished() }
    pub fn join(self) -> Result<T> { self.0.join() }
}

__impl_fmt! {
    [] Debug for Scope<'_, '_>, |_, f| f.debug_struct("Scope").finish_non_exhaustive();
    [T] Debug for ScopedJoinHandle<'_, T>, |_, f| f.debug_struct("ScopedJoinHandle").finish_non_exhaustive();
}
