//! Memory layouts and the global allocator's interface.

use crate::ptr::NonNull;
use crate::{fmt, intrinsics};

#[derive(Copy, Clone, PartialEq, Eq, Hash)]
#[repr(C)]
#[valid_range(0, 0x7fff_ffff_ffff_ffff)]
pub struct Layout { size: usize, align: usize }

impl fmt::Debug for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Layout { size, align } = *self;
        f.__debug_struct("Layout", "size align", &[&size, &format_args!("{} (1 << {})", align, align.trailing_zeros())])
    }
}

#[derive(Clone, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct LayoutError;
pub type LayoutErr = LayoutError;
error_message!(LayoutError, "invalid parameters to Layout::from_size_align");

impl Layout {
    pub const fn from_size_align(size: usize, align: usize) -> Result<Self, LayoutError> {
        if align.is_power_of_two() && size <= (1 << 63) - align { Ok(Layout { size, align }) } else { Err(LayoutError) }
    }
    #[inline]
    #[must_use] pub const unsafe fn from_size_align_unchecked(size: usize, align: usize) -> Self {
        Layout { size, align }
    }
    #[inline] #[must_use] pub const fn size(&self) -> usize { self.size }
    #[inline] #[must_use] pub const fn align(&self) -> usize { self.align }
    #[inline]
    #[must_use] pub const fn new<T>() -> Self {
        Layout { size: intrinsics::size_of::<T>(), align: intrinsics::align_of::<T>() }
    }
    #[inline]
    #[must_use] pub const fn for_value<T: ?Sized>(value: &T) -> Self {
        unsafe { Layout { size: intrinsics::size_of_val::<T>(value), align: intrinsics::align_of_val::<T>(value) } }
    }
    #[inline]
    #[must_use] pub const fn dangling_ptr(&self) -> NonNull<u8> {
        unsafe { NonNull::new_unchecked(self.align as *mut u8) }
    }
    pub const fn align_to(&self, align: usize) -> Result<Self, LayoutError> {
        if !align.is_power_of_two() { return Err(LayoutError); }
        Layout::from_size_align(self.size, if align > self.align { align } else { self.align })
    }
    #[inline]
    #[must_use] pub const fn pad_to_align(&self) -> Layout {
        Layout { size: (self.size + self.align - 1) & !(self.align - 1), align: self.align }
    }
    pub const fn repeat(&self, count: usize) -> Result<(Self, usize), LayoutError> {
        let padded = self.pad_to_align();
        if count == 0 { return Ok((Layout { size: 0, align: self.align }, padded.size)); }
        Ok((ok!(ok!(padded.repeat_packed(count - 1)).extend_packed(*self)), padded.size))
    }
    pub const fn extend(&self, next: Self) -> Result<(Self, usize), LayoutError> {
        let offset = (self.size + next.align - 1) & !(next.align - 1);
        let align = if next.align > self.align { next.align } else { self.align };
        Ok((ok!(Layout::from_size_align(offset + next.size, align)), offset))
    }
    pub const fn repeat_packed(&self, count: usize) -> Result<Self, LayoutError> {
        match self.size.checked_mul(count) {
            Some(size) => Layout::from_size_align(size, self.align),
            None => Err(LayoutError),
        }
    }
    pub const fn extend_packed(&self, next: Self) -> Result<Self, LayoutError> {
        Layout::from_size_align(self.size + next.size, self.align)
    }
    #[inline]
    pub const fn array<T>(count: usize) -> Result<Self, LayoutError> {
        Layout::new::<T>().repeat_packed(count)
    }
}

pub unsafe trait GlobalAlloc {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8;
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout);
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        let block = unsafe { self.alloc(layout) };
        if !block.is_null() { unsafe { intrinsics::write_bytes(block, 0, layout.size) } }
        block
    }
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        unsafe {
            let moved = self.alloc(Layout { size: new_size, align: layout.align });
            if !moved.is_null() {
                intrinsics::copy_nonoverlapping::<u8>(block, moved, layout.size.min(new_size));
                self.dealloc(block, layout);
            }
            moved
        }
    }
}
