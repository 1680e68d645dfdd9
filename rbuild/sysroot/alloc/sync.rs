//! `Arc`: reference counting across threads.
use core::error::Error;
use core::intrinsics::{atomic_add, atomic_compare_exchange, atomic_load};

counted_pointer!(Arc, dyn Any + Send + Sync, [Any + Send + Sync]);

unsafe impl<T: ?Sized + Send + Sync> Send for Arc<T> {}
unsafe impl<T: ?Sized + Send + Sync> Sync for Arc<T> {}
unsafe impl<T: ?Sized + Send + Sync> Send for Weak<T> {}
unsafe impl<T: ?Sized + Send + Sync> Sync for Weak<T> {}

impl<T: Error + ?Sized> Error for Arc<T> {
    fn cause(&self) -> Option<&dyn Error> { T::cause(&**self) }
    fn source(&self) -> Option<&(dyn Error + 'static)> { T::source(&**self) }
}

#[inline]
unsafe fn load(count: *mut usize) -> usize { unsafe { atomic_load(count as *const usize) } }
#[inline]
unsafe fn increment(count: *mut usize) { unsafe { atomic_add(count, 1usize) }; }
#[inline]
unsafe fn decrement(count: *mut usize) -> bool { unsafe { atomic_add(count, !0usize) == 1 } }
#[inline]
unsafe fn compare_exchange(count: *mut usize, old: usize, new: usize) -> bool {
    unsafe { atomic_compare_exchange(count, old, new) == old }
}
