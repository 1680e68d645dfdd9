//! A cell whose borrows are checked at run time.

use super::{Cell, UnsafeCell};
use crate::cmp::Ordering;
use crate::fmt::{self, Formatter};
use crate::marker::PhantomData;
use crate::mem;
use crate::ops::{Deref, DerefMut};
use crate::panicking::panic_str;
use crate::ptr::NonNull;

/// `borrows` is positive for shared borrows and negative for mutable ones.
pub struct RefCell<T: ?Sized> { borrows: Cell<isize>, value: UnsafeCell<T> }

#[derive(Debug)] #[non_exhaustive] pub struct BorrowError;
#[derive(Debug)] #[non_exhaustive] pub struct BorrowMutError;
error_message!(BorrowError, "RefCell already mutably borrowed");
error_message!(BorrowMutError, "RefCell already borrowed");

/// One borrow, which added `STEP` to the count.
struct BorrowGuard<'b, const STEP: isize>(&'b Cell<isize>);

impl<'b, const STEP: isize> BorrowGuard<'b, STEP> {
    #[inline]
    fn new(borrows: &'b Cell<isize>) -> Self {
        unsafe { *borrows.as_ptr() += STEP };
        BorrowGuard(borrows)
    }
}

impl<const STEP: isize> Drop for BorrowGuard<'_, STEP> {
    #[inline] fn drop(&mut self) { unsafe { *self.0.as_ptr() -= STEP } }
}

impl<T> RefCell<T> {
    #[inline] pub const fn new(value: T) -> Self { RefCell { borrows: Cell::new(0), value: UnsafeCell { value } } }
    #[inline] pub const fn into_inner(self) -> T { self.value.value }
    #[track_caller] pub fn replace(&self, value: T) -> T { mem::replace(&mut *self.borrow_mut(), value) }
    #[track_caller]
    pub fn replace_with<F: FnOnce(&mut T) -> T>(&self, f: F) -> T {
        let destination = &mut *self.borrow_mut();
        let value = f(destination);
        mem::replace(destination, value)
    }
    pub fn swap(&self, other: &Self) { mem::swap(&mut *self.borrow_mut(), &mut *other.borrow_mut()) }
}

impl<T: ?Sized> RefCell<T> {
    #[inline]
    #[track_caller]
    pub fn borrow(&self) -> Ref<'_, T> {
        if self.borrows.get() < 0 { crate::panicking::panic_display(&"RefCell already mutably borrowed") }
        Ref { value: unsafe { NonNull::new_unchecked(self.value.get()) }, guard: BorrowGuard::new(&self.borrows) }
    }
    #[inline]
    #[track_caller]
    pub fn borrow_mut(&self) -> RefMut<'_, T> {
        if self.borrows.get() != 0 { crate::panicking::panic_display(&"RefCell already borrowed") }
        RefMut {
            value: unsafe { NonNull::new_unchecked(self.value.get()) },
            guard: BorrowGuard::new(&self.borrows),
            marker: PhantomData,
        }
    }
    pub fn try_borrow(&self) -> Result<Ref<'_, T>, BorrowError> {
        if self.borrows.get() < 0 { Err(BorrowError) } else { Ok(self.borrow()) }
    }
    pub fn try_borrow_mut(&self) -> Result<RefMut<'_, T>, BorrowMutError> {
        if self.borrows.get() != 0 { Err(BorrowMutError) } else { Ok(self.borrow_mut()) }
    }
    #[inline] pub fn as_ptr(&self) -> *mut T { self.value.get() }
    #[inline] pub fn get_mut(&mut self) -> &mut T { &mut self.value.value }
    pub unsafe fn try_borrow_unguarded(&self) -> Result<&T, BorrowError> {
        if self.borrows.get() < 0 { Err(BorrowError) } else { Ok(unsafe { &*self.value.get() }) }
    }
}

impl<T: Default> RefCell<T> { #[track_caller] pub fn take(&self) -> T { self.replace(T::default()) } }

impl<T: Clone> Clone for RefCell<T> {
    #[track_caller] fn clone(&self) -> Self { RefCell::new(T::clone(&self.borrow())) }
}
impl<T: Default> Default for RefCell<T> { fn default() -> Self { RefCell::new(T::default()) } }
impl<T> From<T> for RefCell<T> { fn from(value: T) -> Self { RefCell::new(value) } }
impl<T: ?Sized + PartialEq> PartialEq for RefCell<T> {
    fn eq(&self, other: &Self) -> bool { *self.borrow() == *other.borrow() }
}
impl<T: ?Sized + Eq> Eq for RefCell<T> {}
impl<T: ?Sized + PartialOrd> PartialOrd for RefCell<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> { T::partial_cmp(&self.borrow(), &other.borrow()) }
}
impl<T: ?Sized + Ord> Ord for RefCell<T> {
    fn cmp(&self, other: &Self) -> Ordering { T::cmp(&self.borrow(), &other.borrow()) }
}
impl<T: ?Sized + fmt::Debug> fmt::Debug for RefCell<T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.try_borrow() {
            Ok(value) => f.__debug_struct("RefCell", "value", &[&value]),
            Err(_) => f.__debug_struct("RefCell", "value", &[&format_args!("<borrowed>")]),
        }
    }
}

pub struct Ref<'b, T: ?Sized + 'b> { value: NonNull<T>, guard: BorrowGuard<'b, 1> }

impl<'b, T: ?Sized> Ref<'b, T> {
    #[must_use] pub fn clone(this: &Self) -> Self { Ref { value: this.value, guard: BorrowGuard::new(this.guard.0) } }
    pub fn map<U: ?Sized, F: FnOnce(&T) -> &U>(this: Self, f: F) -> Ref<'b, U> {
        Ref { value: NonNull::from_ref(f(&*this)), guard: this.guard }
    }
    pub fn filter_map<U: ?Sized, F: FnOnce(&T) -> Option<&U>>(this: Self, f: F) -> Result<Ref<'b, U>, Self> {
        match f(&*this) {
            Some(part) => Ok(Ref { value: NonNull::from_ref(part), guard: this.guard }), None => Err(this)
        }
    }
    pub fn map_split<U: ?Sized, V: ?Sized, F: FnOnce(&T) -> (&U, &V)>(this: Self, f: F) -> (Ref<'b, U>, Ref<'b, V>) {
        let (a, b) = f(&*this);
        (
            Ref { value: NonNull::from_ref(a), guard: BorrowGuard::new(this.guard.0) },
            Ref { value: NonNull::from_ref(b), guard: this.guard },
        )
    }
}

pub struct RefMut<'b, T: ?Sized + 'b> { value: NonNull<T>, guard: BorrowGuard<'b, -1>, marker: PhantomData<&'b mut T> }

impl<'b, T: ?Sized> RefMut<'b, T> {
    fn of(value: NonNull<T>, guard: BorrowGuard<'b, -1>) -> Self { RefMut { value, guard, marker: PhantomData } }
    pub fn map<U: ?Sized, F: FnOnce(&mut T) -> &mut U>(mut this: Self, f: F) -> RefMut<'b, U> {
        RefMut::of(NonNull::from_mut(f(&mut *this)), this.guard)
    }
    pub fn filter_map<U: ?Sized, F: FnOnce(&mut T) -> Option<&mut U>>(
        mut this: Self, f: F,
    ) -> Result<RefMut<'b, U>, Self> {
        match f(&mut *this) { Some(part) => Ok(RefMut::of(NonNull::from_mut(part), this.guard)), None => Err(this) }
    }
    pub fn map_split<U: ?Sized, V: ?Sized, F>(mut this: Self, f: F) -> (RefMut<'b, U>, RefMut<'b, V>)
    where F: FnOnce(&mut T) -> (&mut U, &mut V) {
        let second = BorrowGuard::new(this.guard.0);
        let (a, b) = f(&mut *this);
        (RefMut::of(NonNull::from_mut(a), second), RefMut::of(NonNull::from_mut(b), this.guard))
    }
}

macro_rules! guard {
    ($($Guard:ident)*) => {$(
        impl<T: ?Sized> Deref for $Guard<'_, T> {
            type Target = T;
            #[inline] fn deref(&self) -> &T { unsafe { &*self.value.as_ptr() } }
        }
        impl<T: ?Sized + fmt::Debug> fmt::Debug for $Guard<'_, T> {
            fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result { T::fmt(self, f) }
        }
        impl<T: ?Sized + fmt::Display> fmt::Display for $Guard<'_, T> {
            fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result { T::fmt(self, f) }
        }
    )*};
}
guard!(Ref RefMut);

impl<T: ?Sized> DerefMut for RefMut<'_, T> {
    #[inline] fn deref_mut(&mut self) -> &mut T { unsafe { &mut *self.value.as_ptr() } }
}
