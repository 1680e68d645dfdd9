//! The system allocator, which is also the default global one.
pub use alloc_crate::alloc::*;

use crate::sys::c;
use core::intrinsics::{copy_nonoverlapping, write_bytes};

const MALLOC_ALIGN: usize = 16;

#[derive(Debug, Default, Clone, Copy)]
pub struct System;

unsafe impl GlobalAlloc for System {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 { unsafe { allocate(layout.size(), layout.align()) } }
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        unsafe { allocate_zeroed(layout.size(), layout.align()) }
    }
    unsafe fn dealloc(&self, block: *mut u8, _: Layout) { unsafe { c::free(block) } }
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        unsafe { reallocate(block, layout.size(), layout.align(), new_size) }
    }
}

#[inline]
unsafe fn allocate(size: usize, align: usize) -> *mut u8 {
    unsafe { if align <= MALLOC_ALIGN { c::malloc(size) } else { c::memalign(align, size) } }
}

#[inline]
unsafe fn allocate_zeroed(size: usize, align: usize) -> *mut u8 {
    unsafe {
        if align <= MALLOC_ALIGN { return c::calloc(size, 1); }
        let block = c::memalign(align, size);
        if block as usize != 0 { write_bytes(block, 0, size); }
        block
    }
}

#[inline]
unsafe fn reallocate(block: *mut u8, size: usize, align: usize, new_size: usize) -> *mut u8 {
    unsafe {
        if align <= MALLOC_ALIGN { return c::realloc(block, new_size); }
        let moved = c::memalign(align, new_size);
        if moved as usize != 0 {
            copy_nonoverlapping(block as *const u8, moved, if size < new_size { size } else { new_size });
            c::free(block);
        }
        moved
    }
}

#[unsafe(no_mangle)]
unsafe fn __rbuild_alloc(size: usize, align: usize) -> *mut u8 { unsafe { allocate(size, align) } }
#[unsafe(no_mangle)]
unsafe fn __rbuild_alloc_zeroed(size: usize, align: usize) -> *mut u8 { unsafe { allocate_zeroed(size, align) } }
#[unsafe(no_mangle)]
unsafe fn __rbuild_dealloc(block: *mut u8, _size: usize, _align: usize) { unsafe { c::free(block) } }
#[unsafe(no_mangle)]
unsafe fn __rbuild_realloc(block: *mut u8, size: usize, align: usize, new_size: usize) -> *mut u8 {
    unsafe { reallocate(block, size, align, new_size) }
}
