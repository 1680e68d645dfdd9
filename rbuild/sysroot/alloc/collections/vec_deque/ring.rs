//! The ring buffer under `VecDeque`, with the element type erased.
use crate::collections::TryReserveError;
use crate::raw::{Block, RawVec, allocate};
use core::intrinsics::{copy, copy_nonoverlapping, offset};

#[repr(C)]
pub struct Ring { pub buffer: RawVec, pub head: usize }

/// The physical index of logical `index`, computed without overflow.
#[inline]
pub fn wrap(head: usize, index: usize, cap: usize) -> usize {
    if index >= cap - head { index - (cap - head) } else { head + index }
}

impl Ring {
    #[inline]
    fn slot(&self, position: usize, size: usize) -> *mut u8 {
        unsafe { offset(self.buffer.ptr, (position * size) as isize) }
    }

    pub unsafe fn try_reserve(
        &mut self, additional: usize, size: usize, align: usize, exact: bool,
    ) -> Result<(), TryReserveError> {
        let before_wrap = self.buffer.cap - self.head;
        if let Err(error) = unsafe { self.buffer.try_reserve(additional, size, align, exact) } { return Err(error); }
        if self.buffer.len > before_wrap {
            let head = self.buffer.cap - before_wrap;
            unsafe { copy(self.slot(self.head, size) as *const u8, self.slot(head, size), before_wrap * size) };
            self.head = head;
        }
        Ok(())
    }
    pub unsafe fn reserve(&mut self, additional: usize, size: usize, align: usize, exact: bool) {
        if let Err(error) = unsafe { self.try_reserve(additional, size, align, exact) } { error.raise() }
    }

    /// Moves the first element to the start of the buffer.
    pub unsafe fn move_head_to_start(&mut self, size: usize) {
        let len_before_wrap = self.buffer.cap - self.head;
        let front = if self.buffer.len < len_before_wrap { self.buffer.len } else { len_before_wrap };
        let wrapped = (self.buffer.len - front) * size;
        let saved = Block { start: allocate(wrapped, 1), size: wrapped, align: 1 };
        unsafe {
            copy_nonoverlapping(self.buffer.ptr as *const u8, saved.start, wrapped);
            copy(self.slot(self.head, size) as *const u8, self.buffer.ptr, front * size);
            copy_nonoverlapping(saved.start as *const u8, self.slot(front, size), wrapped);
        }
        self.head = 0;
    }

    /// Moves `count` elements from index `from` to index `to`, in the longest runs that do not wrap.
    pub unsafe fn shift(&mut self, from: usize, to: usize, count: usize, size: usize) {
        let (head, cap, mut left) = (self.head, self.buffer.cap, count);
        while left > 0 {
            let (source, target, run);
            if to < from {
                (source, target) = (wrap(head, from + count - left, cap), wrap(head, to + count - left, cap));
                run = left.min(cap - source.max(target));
            } else {
                let ends = (wrap(head, from + left - 1, cap) + 1, wrap(head, to + left - 1, cap) + 1);
                run = left.min(ends.0).min(ends.1);
                (source, target) = (ends.0 - run, ends.1 - run);
            }
            unsafe { copy(self.slot(source, size) as *const u8, self.slot(target, size), run * size) };
            left -= run;
        }
    }

    /// Opens a slot at `index` by moving the shorter side. There must be spare capacity.
    pub unsafe fn open(&mut self, index: usize, size: usize) {
        let after = self.buffer.len - index;
        if index < after {
            self.head = wrap(self.head, self.buffer.cap - 1, self.buffer.cap);
            unsafe { self.shift(1, 0, index, size) };
        } else {
            unsafe { self.shift(index, index + 1, after, size) };
        }
        self.buffer.len += 1;
    }

    /// Removes the gap `start..end` from `len` elements by moving the shorter side.
    pub unsafe fn close(&mut self, start: usize, end: usize, len: usize, size: usize) {
        if start == end {
        } else if start < len - end {
            unsafe { self.shift(0, end - start, start, size) };
            self.head = wrap(self.head, end - start, self.buffer.cap);
        } else {
            unsafe { self.shift(end, start, len - end, size) };
        }
        self.buffer.len = len - (end - start);
    }
}
