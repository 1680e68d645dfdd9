//! Allocation with the types erased, so that it is compiled once for all of them.
use crate::alloc::{__rbuild_alloc, __rbuild_alloc_zeroed, __rbuild_dealloc, __rbuild_realloc};
use crate::collections::{TryReserveError, TryReserveErrorKind};
use core::intrinsics::{copy_nonoverlapping, drop_in_place, mul_with_overflow, offset};
use core::marker::Unsize;
use core::ops::CoerceUnsized;
use core::panic::{RefUnwindSafe, UnwindSafe};

pub const MAX_BYTES: usize = 0x7fff_ffff_ffff_ffff;

/// A covariant, non-null pointer that owns its target as far as auto traits are concerned.
#[nonzero]
#[repr(transparent)]
pub struct Unique<T: ?Sized>(pub *const T);

unsafe impl<T: ?Sized + Send> Send for Unique<T> {}
unsafe impl<T: ?Sized + Sync> Sync for Unique<T> {}
impl<T: ?Sized + UnwindSafe> UnwindSafe for Unique<T> {}
impl<T: ?Sized + RefUnwindSafe> RefUnwindSafe for Unique<T> {}
impl<T: ?Sized + Unsize<U>, U: ?Sized> CoerceUnsized<Unique<U>> for Unique<T> {}

/// A key with its value. The key comes first, so that erased code can compare keys without knowing the value's type.
#[repr(C)]
pub struct Pair<K, V> { pub key: K, pub value: V }

pub type Dropper = Option<unsafe fn(*mut u8)>;

pub unsafe fn drop_erased<T>(value: *mut u8) { unsafe { drop_in_place(value as *mut T) } }

/// Set by `std`, which can print and abort. Without it a failed allocation panics.
pub static mut ON_OUT_OF_MEMORY: Option<fn(core::fmt::Arguments<'_>) -> !> = None;

#[cold]
pub fn out_of_memory(size: usize) -> ! {
    let message = format_args!("memory allocation of {size} bytes failed");
    match unsafe { ON_OUT_OF_MEMORY } {
        Some(report) => report(message),
        None => core::panicking::panic_fmt(message),
    }
}

#[cold]
pub fn capacity_overflow() -> ! { panic!("capacity overflow") }

pub fn allocate(size: usize, align: usize) -> *mut u8 {
    if size == 0 { return align as *mut u8; }
    let block = unsafe { __rbuild_alloc(size, align) };
    if block as usize == 0 { out_of_memory(size) }
    block
}

pub fn allocate_zeroed(size: usize, align: usize) -> *mut u8 {
    if size == 0 { return align as *mut u8; }
    let block = unsafe { __rbuild_alloc_zeroed(size, align) };
    if block as usize == 0 { out_of_memory(size) }
    block
}

pub unsafe fn free(block: *mut u8, size: usize, align: usize) {
    if size != 0 { unsafe { __rbuild_dealloc(block, size, align) } }
}

pub fn array_bytes(count: usize, size: usize) -> usize {
    let (bytes, overflowed) = mul_with_overflow(count, size);
    if overflowed || bytes > MAX_BYTES { capacity_overflow() }
    bytes
}

/// A block that is freed when it goes out of scope, unwinding included.
pub struct Block { pub start: *mut u8, pub size: usize, pub align: usize }

impl Drop for Block {
    fn drop(&mut self) { unsafe { free(self.start, self.size, self.align) } }
}

/// The leading fields of `Vec` and `VecDeque`. Zero-sized elements get the largest capacity at their first growth.
/// Any other is at most `MAX_BYTES`, which leaves a niche. It is first so that an enum's other bytes are contiguous.
#[repr(C)]
pub struct RawVec { pub cap: usize, pub ptr: *mut u8, pub len: usize }

impl RawVec {
    pub unsafe fn try_reserve(
        &mut self, additional: usize, size: usize, align: usize, exact: bool,
    ) -> Result<(), TryReserveError> {
        let mut cap = self.len + additional;
        if cap < additional { return Err(TryReserveError { kind: TryReserveErrorKind::CapacityOverflow }); }
        if cap <= self.cap { return Ok(()); }
        if size == 0 {
            self.cap = !0;
            return Ok(());
        }
        if !exact {
            let smallest = if size == 1 { 8 } else if size <= 1024 { 4 } else { 1 };
            if cap < self.cap * 2 { cap = self.cap * 2; }
            if cap < smallest { cap = smallest; }
        }
        let (bytes, overflowed) = mul_with_overflow(cap, size);
        if overflowed || bytes > MAX_BYTES {
            return Err(TryReserveError { kind: TryReserveErrorKind::CapacityOverflow });
        }
        let block = unsafe {
            if self.cap == 0 {
                __rbuild_alloc(bytes, align)
            } else {
                __rbuild_realloc(self.ptr, self.cap * size, align, bytes)
            }
        };
        if block as usize == 0 {
            return Err(TryReserveError { kind: TryReserveErrorKind::AllocError { size: bytes, align } });
        }
        self.ptr = block;
        self.cap = cap;
        Ok(())
    }

    #[cold]
    pub unsafe fn reserve(&mut self, additional: usize, size: usize, align: usize, exact: bool) {
        if let Err(error) = unsafe { self.try_reserve(additional, size, align, exact) } { error.raise() }
    }

    pub unsafe fn shrink(&mut self, min_capacity: usize, size: usize, align: usize) {
        let cap = if min_capacity > self.len { min_capacity } else { self.len };
        if size == 0 || cap >= self.cap { return; }
        if cap == 0 {
            unsafe { free(self.ptr, self.cap * size, align) };
            self.ptr = align as *mut u8;
        } else {
            let block = unsafe { __rbuild_realloc(self.ptr, self.cap * size, align, cap * size) };
            if block as usize == 0 { out_of_memory(cap * size) }
            self.ptr = block;
        }
        self.cap = cap;
    }

    /// Copies `count` elements to the end.
    #[inline]
    pub unsafe fn append(&mut self, from: *const u8, count: usize, size: usize, align: usize) {
        unsafe {
            if count > self.cap - self.len { self.reserve(count, size, align, false); }
            copy_nonoverlapping(from, offset(self.ptr, (self.len * size) as isize), count * size);
        }
        self.len += count;
    }
}
