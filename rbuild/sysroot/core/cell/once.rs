//! Cells that are written once.

use super::{Cell, UnsafeCell};
use crate::fmt::{self, Formatter};
use crate::ops::{Deref, DerefMut};
use crate::panicking::panic_str;

pub struct OnceCell<T> { value: UnsafeCell<Option<T>> }

impl<T> OnceCell<T> {
    #[inline] pub const fn new() -> Self { OnceCell { value: UnsafeCell::new(None) } }
    #[inline] pub fn get(&self) -> Option<&T> { unsafe { &*self.value.get() }.as_ref() }
    #[inline] pub fn get_mut(&mut self) -> Option<&mut T> { self.value.get_mut().as_mut() }
    pub fn set(&self, value: T) -> Result<(), T> {
        if self.get().is_some() { return Err(value); }
        unsafe { *self.value.get() = Some(value) };
        Ok(())
    }
    pub fn get_or_init<F: FnOnce() -> T>(&self, f: F) -> &T {
        if self.get().is_none() && self.set(f()).is_err() { panic_str("reentrant init") }
        unsafe { self.get().unwrap_unchecked() }
    }
    pub const fn into_inner(self) -> Option<T> { self.value.into_inner() }
    pub fn take(&mut self) -> Option<T> { self.value.get_mut().take() }
    fn debug(&self, name: &str, f: &mut Formatter<'_>) -> fmt::Result where T: fmt::Debug {
        match self.get() {
            Some(value) => f.__debug_tuple(name, &[value]),
            None => f.__debug_tuple(name, &[&format_args!("<uninit>")]),
        }
    }
}

impl<T> Default for OnceCell<T> { fn default() -> Self { Self::new() } }
impl<T: Clone> Clone for OnceCell<T> {
    fn clone(&self) -> Self { OnceCell { value: UnsafeCell::new(self.get().cloned()) } }
}
impl<T: PartialEq> PartialEq for OnceCell<T> { fn eq(&self, other: &Self) -> bool { self.get() == other.get() } }
impl<T: Eq> Eq for OnceCell<T> {}
impl<T> From<T> for OnceCell<T> { fn from(value: T) -> Self { OnceCell { value: UnsafeCell::new(Some(value)) } } }
impl<T: fmt::Debug> fmt::Debug for OnceCell<T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result { self.debug("OnceCell", f) }
}

pub struct LazyCell<T, F = fn() -> T> { cell: OnceCell<T>, make: Cell<Option<F>> }

impl<T, F: FnOnce() -> T> LazyCell<T, F> {
    pub const fn new(f: F) -> Self { LazyCell { cell: OnceCell::new(), make: Cell::new(Some(f)) } }
    pub fn force(this: &Self) -> &T {
        this.cell.get_or_init(|| this.make.replace(None).expect("LazyCell instance has previously been poisoned")())
    }
    pub fn force_mut(this: &mut Self) -> &mut T {
        Self::force(this);
        unsafe { this.cell.get_mut().unwrap_unchecked() }
    }
}

impl<T, F> LazyCell<T, F> {
    pub fn get(this: &Self) -> Option<&T> { this.cell.get() }
    pub fn get_mut(this: &mut Self) -> Option<&mut T> { this.cell.get_mut() }
}

impl<T, F: FnOnce() -> T> Deref for LazyCell<T, F> {
    type Target = T;
    #[inline] fn deref(&self) -> &T { LazyCell::force(self) }
}
impl<T, F: FnOnce() -> T> DerefMut for LazyCell<T, F> {
    #[inline] fn deref_mut(&mut self) -> &mut T { LazyCell::force_mut(self) }
}
impl<T: Default> Default for LazyCell<T> { fn default() -> Self { LazyCell::new(T::default) } }
impl<T: fmt::Debug, F> fmt::Debug for LazyCell<T, F> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result { self.cell.debug("LazyCell", f) }
}
