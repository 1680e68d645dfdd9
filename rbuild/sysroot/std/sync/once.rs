//! One-time initialization: `Once`, `OnceLock` and `LazyLock`.
use crate::common::*;
use crate::rt::InitializationScope;
use crate::sys::futex;
use core::cell::UnsafeCell;
use core::ops::{Deref, DerefMut};
use core::panic::{RefUnwindSafe, UnwindSafe};
use core::sync::atomic::{AtomicU32, Ordering::SeqCst};

const NEW: u32 = 0;
const POISONED: u32 = 1;
const RUNNING: u32 = 2;
const DONE: u32 = 3;

pub struct Once(AtomicU32);

#[deprecated] pub const ONCE_INIT: Once = Once::new();

#[derive(Debug)]
pub struct OnceState { poisoned: bool }
impl !Sync for OnceState {}
impl !RefUnwindSafe for OnceState {}

impl OnceState {
    pub fn is_poisoned(&self) -> bool { self.poisoned }
}

/// Publishes the final state on drop, also during unwinding.
struct CompletionGuard<'a>(&'a AtomicU32, u32);

impl Drop for CompletionGuard<'_> {
    fn drop(&mut self) {
        self.0.store(self.1, SeqCst);
        futex::wake(self.0, i32::MAX);
    }
}

impl Once {
    #[must_use] pub const fn new() -> Once { Once(AtomicU32::new(NEW)) }
    #[inline]
    pub fn is_completed(&self) -> bool { self.0.load(SeqCst) == DONE }
    #[track_caller]
    pub fn call_once<F: FnOnce()>(&self, f: F) {
        if self.is_completed() { return; }
        let _scope = InitializationScope::enter(self as *const Self as *const u8, size_of::<F>());
        let mut f = Some(f);
        self.run_or_wait(false, Some(&mut |_| if let Some(f) = f.take() { f() }));
    }
    pub fn call_once_force<F: FnOnce(&OnceState)>(&self, f: F) {
        if self.is_completed() { return; }
        let _scope = InitializationScope::enter(self as *const Self as *const u8, size_of::<F>());
        let mut f = Some(f);
        self.run_or_wait(true, Some(&mut |state| if let Some(f) = f.take() { f(state) }));
    }
    #[track_caller]
    pub fn wait(&self) { self.run_or_wait(false, None) }
    pub fn wait_force(&self) { self.run_or_wait(true, None) }

    /// Returns once a thread has completed the initialization. If `run` is given, this thread may perform it.
    #[track_caller]
    fn run_or_wait(&self, ignore_poison: bool, mut run: Option<&mut dyn FnMut(&OnceState)>) {
        loop {
            match (self.0.load(SeqCst), &mut run) {
                (DONE, _) => return,
                (POISONED, _) if !ignore_poison => panic!("Once instance has previously been poisoned"),
                (state @ (NEW | POISONED), Some(run)) => {
                    if self.0.compare_exchange(state, RUNNING, SeqCst, SeqCst).is_err() { continue; }
                    let mut outcome = CompletionGuard(&self.0, POISONED);
                    run(&OnceState { poisoned: state == POISONED });
                    outcome.1 = DONE;
                }
                (state, _) => { futex::wait(&self.0, state, None); }
            }
        }
    }
}

pub struct OnceLock<T> { once: Once, value: UnsafeCell<Option<T>> }

unsafe impl<T: Send + Sync> Sync for OnceLock<T> {}
impl<T: RefUnwindSafe + UnwindSafe> RefUnwindSafe for OnceLock<T> {}

impl<T> OnceLock<T> {
    pub const fn new() -> OnceLock<T> { OnceLock { once: Once::new(), value: UnsafeCell::new(None) } }
    pub fn get(&self) -> Option<&T> {
        if self.once.is_completed() { unsafe { (*self.value.get()).as_ref() } } else { None }
    }
    pub fn get_mut(&mut self) -> Option<&mut T> { self.value.get_mut().as_mut() }
    pub fn wait(&self) -> &T {
        self.once.wait_force();
        unsafe { self.get().unwrap_unchecked() }
    }
    pub fn get_or_init<F: FnOnce() -> T>(&self, f: F) -> &T {
        let value = self.value.get();
        if !self.once.is_completed() {
            let _scope = InitializationScope::enter(self as *const Self as *const u8, size_of::<F>());
            self.once.call_once_force(|_| unsafe { core::intrinsics::write(value, Some(f())) });
        }
        unsafe { match &*value { Some(value) => value, None => core::intrinsics::unreachable() } }
    }
    pub fn set(&self, value: T) -> Result<(), T> {
        let mut candidate = Some(value);
        self.once.call_once_force(|_| unsafe { *self.value.get() = candidate.take() });
        match candidate { None => Ok(()), Some(value) => Err(value) }
    }
    pub fn into_inner(self) -> Option<T> { self.value.into_inner() }
    pub fn take(&mut self) -> Option<T> { core::mem::take(self).into_inner() }
}

impl<T: PartialEq> PartialEq for OnceLock<T> {
    fn eq(&self, other: &Self) -> bool { self.get() == other.get() }
}
impl<T: Eq> Eq for OnceLock<T> {}
__impl_from! {
    [T] T => OnceLock<T>, |value| OnceLock { once: Once(AtomicU32::new(DONE)), value: UnsafeCell::new(Some(value)) };
}
__impl_clone! {
    [T: Clone] OnceLock<T>, |this| match this.get() {
        Some(value) => OnceLock::from(value.clone()),
        None => OnceLock::new(),
    };
}

pub struct LazyLock<T, F = fn() -> T> { cell: OnceLock<T>, make: UnsafeCell<Option<F>> }

unsafe impl<T: Send + Sync, F: Send> Sync for LazyLock<T, F> {}
impl<T: RefUnwindSafe + UnwindSafe, F: UnwindSafe> RefUnwindSafe for LazyLock<T, F> {}

impl<T, F: FnOnce() -> T> LazyLock<T, F> {
    pub const fn new(make: F) -> LazyLock<T, F> {
        LazyLock { cell: OnceLock::new(), make: UnsafeCell::new(Some(make)) }
    }
    pub fn force(this: &LazyLock<T, F>) -> &T {
        if let Some(value) = this.cell.get() { return value; }
        // The initializer of a static is a constant, whatever its size.
        let _scope = InitializationScope::enter(this as *const Self as *const u8, 0);
        this.cell.get_or_init(|| match unsafe { (*this.make.get()).take() } {
            Some(make) => make(),
            None => panic!("LazyLock instance has previously been poisoned"),
        })
    }
    pub fn force_mut(this: &mut LazyLock<T, F>) -> &mut T {
        LazyLock::force(this);
        unsafe { this.cell.get_mut().unwrap_unchecked() }
    }
}
impl<T, F> LazyLock<T, F> {
    pub fn get(this: &LazyLock<T, F>) -> Option<&T> { this.cell.get() }
    pub fn get_mut(this: &mut LazyLock<T, F>) -> Option<&mut T> { this.cell.get_mut() }
}
impl<T, F: FnOnce() -> T> Deref for LazyLock<T, F> {
    type Target = T;
    #[inline]
    fn deref(&self) -> &T { LazyLock::force(self) }
}
impl<T, F: FnOnce() -> T> DerefMut for LazyLock<T, F> {
    fn deref_mut(&mut self) -> &mut T { LazyLock::force_mut(self) }
}

fn format_cell<T: Debug>(name: &str, value: Option<&T>, f: &mut Formatter<'_>) -> fmt::Result {
    match value {
        Some(value) => f.debug_tuple(name).field(value).finish(),
        None => f.debug_tuple(name).field(&format_args!("<uninit>")).finish(),
    }
}
__impl_default! { [T] OnceLock<T> = OnceLock::new(); [T: Default] LazyLock<T> = LazyLock::new(T::default); }
__impl_fmt! {
    [] Debug for Once, |_, f| f.debug_struct("Once").finish_non_exhaustive();
    [T: Debug] Debug for OnceLock<T>, |this, f| format_cell("OnceLock", this.get(), f);
    [T: Debug, F] Debug for LazyLock<T, F>, |this, f| format_cell("LazyLock", this.cell.get(), f);
}
