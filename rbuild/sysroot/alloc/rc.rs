//! `Rc`: reference counting within one thread.
counted_pointer!(Rc, dyn Any, [Any]);

impl<T: ?Sized> !Send for Rc<T> {}
impl<T: ?Sized> !Sync for Rc<T> {}
impl<T: ?Sized> !Send for Weak<T> {}
impl<T: ?Sized> !Sync for Weak<T> {}

#[inline]
unsafe fn load(count: *mut usize) -> usize { unsafe { *count } }
#[inline]
unsafe fn increment(count: *mut usize) { unsafe { *count += 1 } }
#[inline]
unsafe fn decrement(count: *mut usize) -> bool {
    unsafe {
        *count -= 1;
        *count == 0
    }
}
#[inline]
unsafe fn compare_exchange(count: *mut usize, old: usize, new: usize) -> bool {
    unsafe {
        if *count != old { return false; }
        *count = new;
        true
    }
}
