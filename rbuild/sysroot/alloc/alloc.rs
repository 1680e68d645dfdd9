//! The global allocator.
pub use core::alloc::*;

unsafe extern "Rust" {
    pub(crate) fn __rbuild_alloc(size: usize, align: usize) -> *mut u8;
    pub(crate) fn __rbuild_alloc_zeroed(size: usize, align: usize) -> *mut u8;
    pub(crate) fn __rbuild_dealloc(ptr: *mut u8, size: usize, align: usize);
    pub(crate) fn __rbuild_realloc(ptr: *mut u8, size: usize, align: usize, new_size: usize) -> *mut u8;
}

#[inline]
#[must_use] pub unsafe fn alloc(layout: Layout) -> *mut u8 { unsafe { __rbuild_alloc(layout.size(), layout.align()) } }
#[inline]
#[must_use] pub unsafe fn alloc_zeroed(layout: Layout) -> *mut u8 {
    unsafe { __rbuild_alloc_zeroed(layout.size(), layout.align()) }
}
#[inline]
pub unsafe fn dealloc(ptr: *mut u8, layout: Layout) { unsafe { __rbuild_dealloc(ptr, layout.size(), layout.align()) } }
#[inline]
#[must_use] pub unsafe fn realloc(ptr: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
    unsafe { __rbuild_realloc(ptr, layout.size(), layout.align(), new_size) }
}

pub fn handle_alloc_error(layout: Layout) -> ! { crate::raw::out_of_memory(layout.size()) }
