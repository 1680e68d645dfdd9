//! Atomic types. Every operation is sequentially consistent, except the weaker stores.

use self::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
use crate::cell::UnsafeCell;
use crate::fmt::{self, Formatter};
use crate::intrinsics::{atomic_add, atomic_compare_exchange, atomic_fence};
use crate::intrinsics::{atomic_load, atomic_store, atomic_store_release, atomic_swap};
use crate::panic::RefUnwindSafe;
use crate::panicking::panic_str;

#[derive(Copy, Clone, Debug, Eq, PartialEq, Hash)]
#[non_exhaustive]
pub enum Ordering { Relaxed, Release, Acquire, AcqRel, SeqCst }

#[inline]
pub fn fence(order: Ordering) {
    match order { Relaxed => panic_str("there is no such thing as a relaxed fence"), _ => atomic_fence() }
}

#[inline]
pub fn compiler_fence(order: Ordering) {
    match order {
        Relaxed => panic_str("there is no such thing as a relaxed fence"),
        _ => crate::intrinsics::black_box(()),
    }
}

#[inline] #[deprecated] pub fn spin_loop_hint() { crate::hint::spin_loop() }

#[deprecated] pub const ATOMIC_BOOL_INIT: AtomicBool = AtomicBool::new(false);
#[deprecated] pub const ATOMIC_ISIZE_INIT: AtomicIsize = AtomicIsize::new(0);
#[deprecated] pub const ATOMIC_USIZE_INIT: AtomicUsize = AtomicUsize::new(0);

fn panic_invalid_ordering(order: Ordering, operation: &str) -> ! {
    let name = match order { Release => "a release", Acquire => "an acquire", _ => "an acquire-release" };
    panic!("there is no such thing as {name} {operation}")
}

/// Replaces the value by `$new` in a compare-and-swap loop, and returns the previous value.
macro_rules! modify {
    ($atomic:expr, $old:ident => $new:expr) => {{
        let mut $old = $atomic.load(Relaxed);
        loop {
            match $atomic.compare_exchange($old, $new, SeqCst, SeqCst) {
                Ok(_) => break $old,
                Err(actual) => $old = actual,
            }
        }
    }};
}

/// `$T` is the value's type, and `$Bits` the type that the intrinsics see.
macro_rules! atomic {
    ($Name:ident $(<$P:ident>)?, $T:ty, $Bits:ty, $bits:ident => $value:expr) => {
        #[repr(C)] pub struct $Name $(<$P>)? { value: UnsafeCell<$T> }
        unsafe impl $(<$P>)? Send for $Name $(<$P>)? {}
        unsafe impl $(<$P>)? Sync for $Name $(<$P>)? {}
        impl $(<$P>)? RefUnwindSafe for $Name $(<$P>)? {}
        impl $(<$P>)? Default for $Name $(<$P>)? { #[inline] fn default() -> Self { Self::new(Default::default()) } }
        impl $(<$P>)? From<$T> for $Name $(<$P>)? { #[inline] fn from(value: $T) -> Self { Self::new(value) } }
        impl $(<$P>)? fmt::Debug for $Name $(<$P>)? {
            fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result { fmt::Debug::fmt(&self.load(Relaxed), f) }
        }

        impl $(<$P>)? $Name $(<$P>)? {
            #[inline] pub const fn new(value: $T) -> Self { $Name { value: UnsafeCell::new(value) } }
            #[inline]
            pub const unsafe fn from_ptr<'a>(pointer: *mut $T) -> &'a Self {
                unsafe { &*(pointer as *const Self) }
            }
            #[inline] pub fn get_mut(&mut self) -> &mut $T { self.value.get_mut() }
            #[inline] pub const fn into_inner(self) -> $T { self.value.into_inner() }
            #[inline] pub const fn as_ptr(&self) -> *mut $T { self as *const Self as *mut $T }
            #[inline]
            pub fn load(&self, order: Ordering) -> $T {
                if let Release | AcqRel = order { panic_invalid_ordering(order, "load") }
                let $bits = unsafe { atomic_load(self as *const Self as *const $Bits) };
                $value
            }
            #[inline]
            pub fn store(&self, value: $T, order: Ordering) {
                let pointer = self as *const Self as *mut $Bits;
                match order {
                    Relaxed | Release => unsafe { atomic_store_release(pointer, value as $Bits) },
                    SeqCst => unsafe { atomic_store(pointer, value as $Bits) },
                    _ => panic_invalid_ordering(order, "store"),
                }
            }
            #[inline]
            pub fn swap(&self, value: $T, _order: Ordering) -> $T {
                let $bits = unsafe { atomic_swap(self as *const Self as *mut $Bits, value as $Bits) };
                $value
            }
            #[inline]
            #[deprecated] pub fn compare_and_swap(&self, current: $T, new: $T, _order: Ordering) -> $T {
                let $bits = unsafe {
                    atomic_compare_exchange(self as *const Self as *mut $Bits, current as $Bits, new as $Bits)
                };
                $value
            }
            #[inline]
            pub fn compare_exchange(
                &self, current: $T, new: $T, success: Ordering, failure: Ordering,
            ) -> Result<$T, $T> {
                if let Release | AcqRel = failure { panic_invalid_ordering(failure, "failure ordering") }
                let actual = self.compare_and_swap(current, new, success);
                if actual == current { Ok(actual) } else { Err(actual) }
            }
            #[inline]
            pub fn compare_exchange_weak(
                &self, current: $T, new: $T, success: Ordering, failure: Ordering,
            ) -> Result<$T, $T> {
                self.compare_exchange(current, new, success, failure)
            }
            pub fn fetch_update<F: FnMut($T) -> Option<$T>>(
                &self, _set: Ordering, _fetch: Ordering, mut f: F,
            ) -> Result<$T, $T> {
                Ok(modify!(self, old => match f(old) { Some(new) => new, None => return Err(old) }))
            }
            pub fn try_update(
                &self, set: Ordering, fetch: Ordering, f: impl FnMut($T) -> Option<$T>,
            ) -> Result<$T, $T> {
                self.fetch_update(set, fetch, f)
            }
            pub fn update(&self, _set: Ordering, _fetch: Ordering, mut f: impl FnMut($T) -> $T) -> $T {
                modify!(self, old => f(old))
            }
        }
    };
}

macro_rules! bitwise {
    ($Name:ident $T:ident) => {
        impl $Name {
            pub fn fetch_and(&self, value: $T, _order: Ordering) -> $T { modify!(self, old => old & value) }
            pub fn fetch_nand(&self, value: $T, _order: Ordering) -> $T { modify!(self, old => !(old & value)) }
            pub fn fetch_or(&self, value: $T, _order: Ordering) -> $T { modify!(self, old => old | value) }
            pub fn fetch_xor(&self, value: $T, _order: Ordering) -> $T { modify!(self, old => old ^ value) }
        }
    };
}

macro_rules! integers {
    ($($Name:ident $T:ident)*) => {$(
        atomic!($Name, $T, $T, bits => bits);
        bitwise!($Name $T);
        impl $Name {
            #[inline]
            pub fn fetch_add(&self, value: $T, _order: Ordering) -> $T {
                unsafe { atomic_add(self as *const Self as *mut $T, value) }
            }
            #[inline]
            pub fn fetch_sub(&self, value: $T, _order: Ordering) -> $T {
                unsafe { atomic_add(self as *const Self as *mut $T, 0 - value) }
            }
            pub fn fetch_max(&self, value: $T, _order: Ordering) -> $T { modify!(self, old => old.max(value)) }
            pub fn fetch_min(&self, value: $T, _order: Ordering) -> $T { modify!(self, old => old.min(value)) }
        }
    )*};
}
integers! {
    AtomicU8 u8 AtomicU16 u16 AtomicU32 u32 AtomicU64 u64 AtomicUsize usize
    AtomicI8 i8 AtomicI16 i16 AtomicI32 i32 AtomicI64 i64 AtomicIsize isize
}

atomic!(AtomicBool, bool, u8, bits => bits != 0);
bitwise!(AtomicBool bool);

impl AtomicBool { pub fn fetch_not(&self, order: Ordering) -> bool { self.fetch_xor(true, order) } }

atomic!(AtomicPtr<T>, *mut T, *mut T, bits => bits);

impl<T> AtomicPtr<T> {
    fn address(&self) -> &AtomicUsize { unsafe { AtomicUsize::from_ptr(self.as_ptr() as *mut usize) } }
    pub fn fetch_ptr_add(&self, count: usize, order: Ordering) -> *mut T {
        self.fetch_byte_add(count * size_of::<T>(), order)
    }
    pub fn fetch_ptr_sub(&self, count: usize, order: Ordering) -> *mut T {
        self.fetch_byte_sub(count * size_of::<T>(), order)
    }
    pub fn fetch_byte_add(&self, count: usize, order: Ordering) -> *mut T {
        self.address().fetch_add(count, order) as *mut T
    }
    pub fn fetch_byte_sub(&self, count: usize, order: Ordering) -> *mut T {
        self.address().fetch_sub(count, order) as *mut T
    }
    pub fn fetch_or(&self, mask: usize, order: Ordering) -> *mut T { self.address().fetch_or(mask, order) as *mut T }
    pub fn fetch_and(&self, mask: usize, order: Ordering) -> *mut T { self.address().fetch_and(mask, order) as *mut T }
    pub fn fetch_xor(&self, mask: usize, order: Ordering) -> *mut T { self.address().fetch_xor(mask, order) as *mut T }
}

impl<T> fmt::Pointer for AtomicPtr<T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result { fmt::Debug::fmt(self, f) }
}
