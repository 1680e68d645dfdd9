//! The implementation shared by `Rc` and `Arc`, which differ only in how counts are updated.
use crate::raw::{MAX_BYTES, allocate, capacity_overflow};
use core::intrinsics::offset;

/// The strong pointers together hold one weak count.
#[repr(C)]
pub struct Counts { pub strong: usize, pub weak: usize }

#[repr(C)]
pub struct Counted<T: ?Sized> { pub counts: Counts, pub value: T }

/// The address of a `Weak` that never had a value.
pub const DANGLING: usize = !0;

#[inline]
pub fn value_offset(align: usize) -> usize { if align > 16 { align } else { 16 } }

/// Allocates a block for a value of `size` and `align`, with both counts at 1. Returns the value's address.
pub fn allocate_counted(size: usize, align: usize) -> *mut u8 {
    if size > MAX_BYTES - 2 * value_offset(align) { capacity_overflow() }
    let block_align = if align > 8 { align } else { 8 };
    let block = allocate((value_offset(align) + size + block_align - 1) & !(block_align - 1), block_align);
    unsafe {
        *(block as *mut Counts) = Counts { strong: 1, weak: 1 };
        offset(block, value_offset(align) as isize)
    }
}

// Expects `load`, `increment`, `decrement` (true on reaching zero) and `compare_exchange` on `*mut usize` in scope.
macro_rules! counted_pointer {
    ($name:ident, $any:ty, [$($any_bounds:tt)*]) => {
        use crate::borrow::{Cow, ToOwned};
        use crate::boxed::Box;
        use crate::counted::{CloneInto, Counted, Counts, DANGLING, allocate_counted, value_offset};
        use crate::raw::{Unique, allocate, array_bytes, free};
        use crate::string::String;
        use crate::vec::Vec;
        use core::any::Any;
        use core::intrinsics::{
            align_of, align_of_val, copy_nonoverlapping, drop_in_place, forget, offset, ptr_from_parts, ptr_metadata,
            read, size_of, size_of_val, transmute_unchecked, write, write_bytes,
        };
        use core::marker::{PhantomData, Unsize};
        use core::mem::MaybeUninit;
        use core::ops::{CoerceUnsized, Deref};
        use core::panic::{RefUnwindSafe, UnwindSafe};
        use core::pin::Pin;

        pub struct $name<T: ?Sized> { ptr: Unique<Counted<T>>, marker: PhantomData<T> }
        pub struct Weak<T: ?Sized> { ptr: Unique<Counted<T>> }

        impl<T: ?Sized + Unsize<U>, U: ?Sized> CoerceUnsized<$name<U>> for $name<T> {}
        impl<T: ?Sized + Unsize<U>, U: ?Sized> CoerceUnsized<Weak<U>> for Weak<T> {}
        impl<T: ?Sized + RefUnwindSafe> UnwindSafe for $name<T> {}
        impl<T: ?Sized + RefUnwindSafe> UnwindSafe for Weak<T> {}

        /// One weak reference, released on drop.
        struct WeakCount { counts: *mut Counts, size: usize, align: usize }

        impl Drop for WeakCount {
            fn drop(&mut self) {
                unsafe {
                    if decrement(&raw mut (*self.counts).weak) { free(self.counts as *mut u8, self.size, self.align) }
                }
            }
        }

        unsafe fn try_upgrade(counts: *mut Counts) -> bool {
            if counts as usize == DANGLING { return false; }
            loop {
                let strong = unsafe { load(&raw mut (*counts).strong) };
                if strong == 0 { return false; }
                if unsafe { compare_exchange(&raw mut (*counts).strong, strong, strong + 1) } { return true; }
            }
        }

        /// Locks the weak count at zero during the check, so that no concurrent upgrade or downgrade is missed.
        unsafe fn is_unique(counts: *mut Counts) -> bool {
            unsafe {
                if !compare_exchange(&raw mut (*counts).weak, 1, 0) { return false; }
                let unique = load(&raw mut (*counts).strong) == 1;
                increment(&raw mut (*counts).weak);
                unique
            }
        }

        unsafe fn add_weak(counts: *mut Counts) {
            loop {
                let weak = unsafe { load(&raw mut (*counts).weak) };
                if weak != 0 && unsafe { compare_exchange(&raw mut (*counts).weak, weak, weak + 1) } { return; }
            }
        }

        impl<T> $name<T> {
            pub fn new(value: T) -> $name<T> {
                let block = allocate(size_of::<Counted<T>>(), align_of::<Counted<T>>()) as *mut Counted<T>;
                unsafe {
                    (*block).counts = Counts { strong: 1, weak: 1 };
                    write(&raw mut (*block).value, value);
                    transmute_unchecked(block)
                }
            }
            pub fn new_cyclic<F: FnOnce(&Weak<T>) -> T>(make: F) -> $name<T> {
                unsafe {
                    let block: *mut Counted<T> = transmute_unchecked($name::<T>::new_uninit());
                    (*block).counts.strong = 0;
                    let weak: Weak<T> = transmute_unchecked(block);
                    write(&raw mut (*block).value, make(&weak));
                    increment(&raw mut (*block).counts.strong);
                    transmute_unchecked(weak)
                }
            }
            #[must_use] pub fn new_uninit() -> $name<MaybeUninit<T>> {
                unsafe { $name::from_raw(allocate_counted(size_of::<T>(), align_of::<T>()) as *const MaybeUninit<T>) }
            }
            #[must_use] pub fn new_zeroed() -> $name<MaybeUninit<T>> {
                let this = $name::<T>::new_uninit();
                unsafe { write_bytes($name::as_ptr(&this) as *mut T, 0, 1) };
                this
            }
            #[must_use] pub fn pin(value: T) -> Pin<$name<T>> { unsafe { Pin::new_unchecked($name::new(value)) } }
            pub fn try_unwrap(this: Self) -> Result<T, Self> {
                unsafe {
                    if compare_exchange(this.ptr.0 as *mut usize, 1, 0) {
                        Ok($name::take_value(this))
                    } else {
                        Err(this)
                    }
                }
            }
            pub fn into_inner(this: Self) -> Option<T> {
                if unsafe { decrement(this.ptr.0 as *mut usize) } { return Some(unsafe { $name::take_value(this) }); }
                forget(this);
                None
            }
            /// Requires a strong count of zero.
            unsafe fn take_value(this: Self) -> T {
                unsafe {
                    let weak: Weak<T> = transmute_unchecked(this);
                    read(&raw const (*weak.ptr.0).value)
                }
            }
        }

        impl<T: Clone> $name<T> {
            pub fn unwrap_or_clone(this: Self) -> T {
                match $name::try_unwrap(this) { Ok(value) => value, Err(shared) => T::clone(&shared) }
            }
        }

        impl<T: ?Sized + CloneInto<$name<T>>> $name<T> {
            pub fn make_mut(this: &mut Self) -> &mut T {
                let counts = this.ptr.0 as *mut Counts;
                unsafe {
                    if !compare_exchange(&raw mut (*counts).strong, 1, 0) {
                        *this = T::clone_into_pointer(&**this);
                    } else if load(&raw mut (*counts).weak) == 1 {
                        increment(&raw mut (*counts).strong);
                    } else {
                        // Only weak pointers remain: they keep the old block, without the value.
                        let weak: Weak<T> = read(this as *const Self as *const Weak<T>);
                        write(this as *mut Self, $name::from_moved_value(&raw const (*weak.ptr.0).value));
                    }
                    &mut (*(this.ptr.0 as *mut Counted<T>)).value
                }
            }
        }
        impl<T: Clone> CloneInto<$name<T>> for T {
            fn clone_into_pointer(&self) -> $name<T> { $name::new(self.clone()) }
        }
        impl<T: Clone> CloneInto<$name<[T]>> for [T] {
            fn clone_into_pointer(&self) -> $name<[T]> { $name::from(self) }
        }
        impl CloneInto<$name<str>> for str {
            fn clone_into_pointer(&self) -> $name<str> { $name::from(self) }
        }

        impl<T> $name<[T]> {
            #[must_use] pub fn new_uninit_slice(len: usize) -> $name<[MaybeUninit<T>]> {
                let items = allocate_counted(array_bytes(len, size_of::<T>()), align_of::<T>());
                unsafe { $name::from_raw(raw_slice!(MaybeUninit<T>, items, len)) }
            }
            #[must_use] pub fn new_zeroed_slice(len: usize) -> $name<[MaybeUninit<T>]> {
                let this = $name::<[T]>::new_uninit_slice(len);
                unsafe { write_bytes($name::as_ptr(&this) as *mut T, 0, len) };
                this
            }
        }
        impl<T> $name<MaybeUninit<T>> {
            pub unsafe fn assume_init(self) -> $name<T> { unsafe { transmute_unchecked(self) } }
        }
        impl<T> $name<[MaybeUninit<T>]> {
            pub unsafe fn assume_init(self) -> $name<[T]> { unsafe { transmute_unchecked(self) } }
        }

        unsafe fn block_from_value<T: ?Sized>(value: *const T) -> Unique<Counted<T>> {
            unsafe {
                let mut block = value as *const u8;
                if block as usize != DANGLING { block = offset(block, -(value_offset(align_of_val(value)) as isize)); }
                Unique(ptr_from_parts::<Counted<T>>(block as *const (), ptr_metadata(value)))
            }
        }

        impl<T: ?Sized> $name<T> {
            /// Copies the bytes of `value` into a new block; the caller must not drop the original.
            #[doc(hidden)]
            pub unsafe fn from_moved_value(value: *const T) -> $name<T> {
                unsafe {
                    let destination = allocate_counted(size_of_val(value), align_of_val(value));
                    copy_nonoverlapping(value as *const u8, destination, size_of_val(value));
                    $name::from_raw(ptr_from_parts::<T>(destination as *const (), ptr_metadata(value)))
                }
            }
            pub unsafe fn from_raw(ptr: *const T) -> $name<T> {
                $name { ptr: unsafe { block_from_value(ptr) }, marker: PhantomData }
            }
            pub fn into_raw(this: Self) -> *const T {
                let ptr = $name::as_ptr(&this);
                forget(this);
                ptr
            }
            #[inline]
            pub fn as_ptr(this: &Self) -> *const T { unsafe { &raw const (*this.ptr.0).value } }
            pub unsafe fn increment_strong_count(ptr: *const T) {
                unsafe { increment(block_from_value(ptr).0 as *mut usize) }
            }
            pub unsafe fn decrement_strong_count(ptr: *const T) { let _this = unsafe { $name::from_raw(ptr) }; }
            #[must_use] pub fn downgrade(this: &Self) -> Weak<T> {
                unsafe { add_weak(this.ptr.0 as *mut Counts) };
                Weak { ptr: Unique(this.ptr.0) }
            }
            pub fn strong_count(this: &Self) -> usize { unsafe { load(this.ptr.0 as *mut usize) } }
            pub fn weak_count(this: &Self) -> usize {
                unsafe { load(&raw mut (*(this.ptr.0 as *mut Counts)).weak) }.saturating_sub(1)
            }
            pub fn get_mut(this: &mut Self) -> Option<&mut T> {
                let block = this.ptr.0 as *mut Counted<T>;
                unsafe { if is_unique(block as *mut Counts) { Some(&mut (*block).value) } else { None } }
            }
            #[inline]
            pub fn ptr_eq(this: &Self, other: &Self) -> bool { this.ptr.0 as *const u8 == other.ptr.0 as *const u8 }
        }

        impl $name<$any> {
            pub fn downcast<T: $($any_bounds)*>(self) -> Result<$name<T>, Self> {
                if (*self).is::<T>() {
                    Ok(unsafe { $name::from_raw($name::into_raw(self) as *const T) })
                } else {
                    Err(self)
                }
            }
        }

        impl<T: ?Sized> Deref for $name<T> {
            type Target = T;
            #[inline]
            fn deref(&self) -> &T { unsafe { &(*self.ptr.0).value } }
        }
        impl<T: ?Sized> Clone for $name<T> {
            #[inline]
            fn clone(&self) -> $name<T> {
                unsafe { increment(self.ptr.0 as *mut usize) };
                $name { ptr: Unique(self.ptr.0), marker: PhantomData }
            }
        }
        unsafe impl<#[may_dangle] T: ?Sized> Drop for $name<T> {
            fn drop(&mut self) {
                let block = self.ptr.0;
                unsafe {
                    if !decrement(block as *mut usize) { return; }
                    let _weak = WeakCount {
                        counts: block as *mut Counts,
                        size: size_of_val(block),
                        align: align_of_val(block),
                    };
                    drop_in_place(&raw const (*block).value as *mut T);
                }
            }
        }
        delegate_to_target!($name);

        __impl_default! {
            [T: Default] $name<T> = $name::new(T::default());
            [T] $name<[T]> = $name::from(Vec::new());
            [] $name<str> = $name::from("");
            [T] Weak<T> = Weak::new();
        }
        impl<T: ?Sized> Default for Pin<$name<T>> where $name<T>: Default {
            fn default() -> Self { unsafe { Pin::new_unchecked($name::default()) } }
        }
        __impl_from! {
            [T] T => $name<T>, |value| $name::new(value);
            [T, const N: usize] [T; N] => $name<[T]>, |items| $name::<[T; N]>::new(items);
            [T: Clone] &[T] => $name<[T]>, |items| $name::from(items.to_vec());
            [T: Clone] &mut [T] => $name<[T]>, |items| $name::from(items.to_vec());
            [] &str => $name<str>, |text| unsafe { $name::from_moved_value(text) };
            [] &mut str => $name<str>, |text| unsafe { $name::from_moved_value(text) };
            [] String => $name<str>, |text| unsafe { $name::from_moved_value(text.as_str()) };
            [] $name<str> => $name<[u8]>, |text| unsafe { transmute_unchecked(text) };
            [T] Vec<T> => $name<[T]>, |mut items| unsafe {
                let this = $name::from_moved_value(items.as_slice());
                items.len = 0;
                this
            };
            [T: ?Sized] Box<T> => $name<T>, |boxed| unsafe {
                let value = Box::into_raw(boxed) as *const T;
                let this = $name::from_moved_value(value);
                free(value as *mut u8, size_of_val(value), align_of_val(value));
                this
            };
        }
        impl<'a, B: ?Sized + ToOwned> From<Cow<'a, B>> for $name<B> where $name<B>: From<&'a B> + From<B::Owned> {
            fn from(cow: Cow<'a, B>) -> $name<B> {
                match cow {
                    Cow::Borrowed(borrowed) => <Self as From<&'a B>>::from(borrowed),
                    Cow::Owned(owned) => <Self as From<B::Owned>>::from(owned),
                }
            }
        }
        impl<T, const N: usize> TryFrom<$name<[T]>> for $name<[T; N]> {
            type Error = $name<[T]>;
            fn try_from(items: $name<[T]>) -> Result<Self, $name<[T]>> {
                if items.len() != N { return Err(items); }
                Ok(unsafe { $name::from_raw($name::into_raw(items) as *const [T; N]) })
            }
        }
        impl<T> FromIterator<T> for $name<[T]> {
            fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self { $name::from(Vec::from_iter(items)) }
        }

        impl<T> Weak<T> {
            pub const fn new() -> Weak<T> { Weak { ptr: Unique(DANGLING as *const Counted<T>) } }
        }
        impl<T: ?Sized> Weak<T> {
            #[inline]
            fn is_dangling(&self) -> bool { self.ptr.0 as *const u8 as usize == DANGLING }
            pub fn as_ptr(&self) -> *const T {
                if self.is_dangling() { self.ptr.0 as *const T } else { unsafe { &raw const (*self.ptr.0).value } }
            }
            pub fn into_raw(self) -> *const T {
                let ptr = self.as_ptr();
                forget(self);
                ptr
            }
            pub unsafe fn from_raw(ptr: *const T) -> Weak<T> { Weak { ptr: unsafe { block_from_value(ptr) } } }
            #[must_use] pub fn upgrade(&self) -> Option<$name<T>> {
                if !unsafe { try_upgrade(self.ptr.0 as *mut Counts) } { return None; }
                Some($name { ptr: Unique(self.ptr.0), marker: PhantomData })
            }
            pub fn strong_count(&self) -> usize {
                if self.is_dangling() { 0 } else { unsafe { load(self.ptr.0 as *mut usize) } }
            }
            pub fn weak_count(&self) -> usize {
                if self.strong_count() == 0 {
                    0
                } else {
                    unsafe { load(&raw mut (*(self.ptr.0 as *mut Counts)).weak) - 1 }
                }
            }
            pub fn ptr_eq(&self, other: &Self) -> bool { self.ptr.0 as *const u8 == other.ptr.0 as *const u8 }
        }
        impl<T: ?Sized> Clone for Weak<T> {
            fn clone(&self) -> Weak<T> {
                if !self.is_dangling() { unsafe { increment(&raw mut (*(self.ptr.0 as *mut Counts)).weak) } }
                Weak { ptr: Unique(self.ptr.0) }
            }
        }
        unsafe impl<#[may_dangle] T: ?Sized> Drop for Weak<T> {
            fn drop(&mut self) {
                let block = self.ptr.0;
                if block as *const u8 as usize == DANGLING { return; }
                let _weak = unsafe {
                    WeakCount { counts: block as *mut Counts, size: size_of_val(block), align: align_of_val(block) }
                };
            }
        }
        __impl_fmt! { [T: ?Sized] Debug for Weak<T>, |_, f| f.write_str("(Weak)"); }
    };
}

/// What `make_mut` can clone: sized values, slices and string types.
pub trait CloneInto<Pointer> {
    fn clone_into_pointer(&self) -> Pointer;
}
