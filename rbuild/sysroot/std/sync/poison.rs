//! Lock poisoning, which records that a thread panicked while it held the lock.
use crate::common::*;
use crate::thread::panicking;
use core::error::Error;
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub type LockResult<T> = Result<T, PoisonError<T>>;
pub type TryLockResult<Guard> = Result<Guard, TryLockError<Guard>>;

pub struct Poison(AtomicBool);

impl Poison {
    pub const fn new() -> Poison { Poison(AtomicBool::new(false)) }
    pub fn is_set(&self) -> bool { self.0.load(Relaxed) }
    pub fn clear(&self) { self.0.store(false, Relaxed) }
    /// A panic that began before the lock was acquired does not poison it.
    pub fn on_release(&self, was_panicking: bool) { if !was_panicking && panicking() { self.0.store(true, Relaxed) } }
    #[inline]
    pub fn check<T>(&self, data: T) -> LockResult<T> {
        if self.is_set() { Err(PoisonError { data }) } else { Ok(data) }
    }
}

pub struct PoisonError<T> { data: T }

impl<T> PoisonError<T> {
    pub fn new(data: T) -> PoisonError<T> { PoisonError { data } }
    pub fn into_inner(self) -> T { self.data }
    pub fn get_ref(&self) -> &T { &self.data }
    pub fn get_mut(&mut self) -> &mut T { &mut self.data }
}

pub enum TryLockError<T> { Poisoned(PoisonError<T>), WouldBlock }

impl<T> Error for PoisonError<T> {}
impl<T> Error for TryLockError<T> {}
__impl_from! { [T] PoisonError<T> => TryLockError<T>, |error| TryLockError::Poisoned(error); }
__impl_fmt! {
    [T] Debug for PoisonError<T>, |_, f| f.write_str("PoisonError { .. }");
    [T] Display for PoisonError<T>, |_, f| f.pad("poisoned lock: another task failed inside");
    [T] Debug for TryLockError<T>, |this, f| match this {
        TryLockError::Poisoned(_) => Debug::fmt("Poisoned(..)", f),
        TryLockError::WouldBlock => Debug::fmt("WouldBlock", f),
    };
    [T] Display for TryLockError<T>, |this, f| match this {
        TryLockError::Poisoned(error) => Display::fmt(error, f),
        TryLockError::WouldBlock => f.pad("try_lock failed because the operation would block"),
    };
}

// The methods shared by `Mutex` and `RwLock`. Expects the fields `poison` and `data`.
macro_rules! poisonable_lock {
    ($name:ident, $try_lock:ident, $placeholder:expr) => {
        impl<T: ?Sized> $name<T> {
            pub fn is_poisoned(&self) -> bool { self.poison.is_set() }
            pub fn clear_poison(&self) { self.poison.clear() }
            pub fn into_inner(self) -> LockResult<T> where T: Sized { self.poison.check(self.data.into_inner()) }
            pub fn get_mut(&mut self) -> LockResult<&mut T> { self.poison.check(self.data.get_mut()) }
        }
        impl<T: ?Sized> core::panic::UnwindSafe for $name<T> {}
        impl<T: ?Sized> core::panic::RefUnwindSafe for $name<T> {}
        __impl_from! { [T] T => $name<T>, |value| $name::new(value); }
        __impl_default! { [T: Default] $name<T> = $name::new(T::default()); }
        __impl_fmt! {
            [T: ?Sized + Debug] Debug for $name<T>, |this, f| {
                let mut fields = f.debug_struct(stringify!($name));
                match this.$try_lock() {
                    Ok(guard) => fields.field("data", &guard),
                    Err(TryLockError::Poisoned(error)) => fields.field("data", error.get_ref()),
                    Err(TryLockError::WouldBlock) => fields.field("data", &$placeholder),
                };
                fields.field("poisoned", &this.poison.is_set()).finish_non_exhaustive()
            };
        }
    };
}

// The impls shared by their guards.
macro_rules! lock_guard {
    ($name:ident, |$this:ident| $data:expr $(, $mutable:ident)?) => {
        impl<T: ?Sized> !Send for $name<'_, T> {}
        unsafe impl<T: ?Sized + Sync> Sync for $name<'_, T> {}
        impl<T: ?Sized> core::ops::Deref for $name<'_, T> {
            type Target = T;
            #[inline]
            fn deref(&self) -> &T { let $this = self; unsafe { &*$data } }
        }
        $(impl<T: ?Sized> core::ops::$mutable for $name<'_, T> {
            #[inline]
            fn deref_mut(&mut self) -> &mut T { let $this = self; unsafe { &mut *$data } }
        })?
        __impl_fmt! {
            [T: ?Sized + Debug] Debug for $name<'_, T>, |this, f| T::fmt(&**this, f);
            [T: ?Sized + Display] Display for $name<'_, T>, |this, f| T::fmt(&**this, f);
        }
    };
}
pub(super) use {lock_guard, poisonable_lock};
