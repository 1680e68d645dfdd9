//! Thread-local values: initialized on first use, and dropped when their thread exits.
use crate::common::*;
use crate::sys::c;
use core::cell::{Cell, RefCell};
use core::intrinsics::{drop_in_place, needs_drop, read, uninit, write};
use core::mem::MaybeUninit;

const VACANT: u8 = 0;
const LIVE: u8 = 1;
const DESTROYED: u8 = 2;

#[repr(C)]
pub struct Slot<T> { value: MaybeUninit<T>, state: u8 }

impl<T> Slot<T> {
    pub const VACANT: Slot<T> = Slot { value: unsafe { uninit() }, state: VACANT };
}

unsafe extern "C" fn destroy<T>(slot: *mut u8) {
    unsafe {
        (*(slot as *mut Slot<T>)).state = DESTROYED;
        drop_in_place(slot as *mut T);
    }
}

unsafe fn initialize_slot<T>(slot: *mut Slot<T>, value: T) {
    unsafe {
        // The initializer may have accessed this key recursively.
        let _displaced = if (*slot).state == LIVE { Some(read(slot as *const T)) } else { None };
        write(slot as *mut T, value);
        if needs_drop::<T>() && (*slot).state == VACANT {
            c::__cxa_thread_atexit_impl(destroy::<T>, slot as *mut u8, &raw const crate::rt::ARGUMENTS as *const u8);
        }
        (*slot).state = LIVE;
    }
}

pub struct LocalKey<T: 'static> {
    #[doc(hidden)]
    pub __slot: fn() -> *mut Slot<T>,
    #[doc(hidden)]
    pub __initial_value: fn() -> T,
}

#[cold]
#[track_caller]
fn panic_destroyed() -> ! {
    panic!("cannot access a Thread Local Storage value during or after destruction: AccessError")
}

impl<T: 'static> LocalKey<T> {
    /// Null once the value has been destroyed.
    fn value(&self) -> *const T {
        let slot = (self.__slot)();
        unsafe {
            if (*slot).state == DESTROYED { return 0 as *const T; }
            if (*slot).state == VACANT {
                let _scope = crate::rt::InitializationScope::enter(slot as *const u8, 0);
                initialize_slot(slot, (self.__initial_value)());
            }
        }
        slot as *const T
    }
    #[track_caller]
    pub fn with<F: FnOnce(&T) -> R, R>(&'static self, f: F) -> R {
        let value = self.value();
        if value as usize == 0 { panic_destroyed() }
        f(unsafe { &*value })
    }
    pub fn try_with<F: FnOnce(&T) -> R, R>(&'static self, f: F) -> Result<R, AccessError> {
        let value = self.value();
        if value as usize == 0 { Err(AccessError) } else { Ok(f(unsafe { &*value })) }
    }
    /// Stores `value` without running the initializer, or returns it if the slot is not vacant.
    fn try_initialize(&self, value: T) -> Option<T> {
        let slot = (self.__slot)();
        if unsafe { (*slot).state } != VACANT { return Some(value); }
        unsafe { initialize_slot(slot, value) };
        None
    }
}

impl<T: 'static> LocalKey<Cell<T>> {
    pub fn set(&'static self, value: T) {
        if let Some(cell) = self.try_initialize(Cell::new(value)) { self.replace(cell.into_inner()); }
    }
    pub fn get(&'static self) -> T where T: Copy { self.with(Cell::get) }
    pub fn take(&'static self) -> T where T: Default { self.with(Cell::take) }
    pub fn replace(&'static self, value: T) -> T { self.with(|cell| cell.replace(value)) }
}

impl<T: 'static> LocalKey<RefCell<T>> {
    pub fn with_borrow<F: FnOnce(&T) -> R, R>(&'static self, f: F) -> R { self.with(|cell| f(&RefCell::borrow(cell))) }
    pub fn with_borrow_mut<F: FnOnce(&mut T) -> R, R>(&'static self, f: F) -> R {
        self.with(|cell| f(&mut cell.borrow_mut()))
    }
    pub fn set(&'static self, value: T) {
        if let Some(cell) = self.try_initialize(RefCell::new(value)) { self.replace(cell.into_inner()); }
    }
    pub fn take(&'static self) -> T where T: Default { self.with(RefCell::take) }
    pub fn replace(&'static self, value: T) -> T { self.with(|cell| cell.replace(value)) }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AccessError;

impl core::error::Error for AccessError {}
__impl_fmt! {
    [] Display for AccessError, |_, f| f.pad("already destroyed");
    [T: 'static] Debug for LocalKey<T>, |_, f| f.debug_struct("LocalKey").finish_non_exhaustive();
}
