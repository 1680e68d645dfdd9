//! The stable sort of optimized code: a merge sort that is instantiated for each comparison, so that it is inlined.
use crate::raw::{Block, allocate};
use core::intrinsics::{align_of, byte_distance, copy_nonoverlapping, offset, size_of};

const INSERTION_LIMIT: usize = 8;

pub fn sort_by_less<T, F: FnMut(&T, &T) -> bool>(elements: &mut [T], less: &mut F) {
    let len = elements.len();
    if len < 2 || size_of::<T>() == 0 { return; }
    let size = if len <= INSERTION_LIMIT { 0 } else { len / 2 * size_of::<T>() };
    let scratch = Block { start: allocate(size, align_of::<T>()), size, align: align_of::<T>() };
    unsafe { merge_sort(elements.as_mut_ptr(), len, scratch.start as *mut T, less) }
}

/// The elements from `next` to `end` are missing from the slice at `gap`. Dropping this, in a panic too, moves them back.
struct Unmerged<T> { next: *mut T, end: *mut T, gap: *mut T }

impl<T> Drop for Unmerged<T> {
    #[inline]
    fn drop(&mut self) {
        unsafe {
            let size = byte_distance(self.end as *const u8, self.next as *const u8) as usize;
            copy_nonoverlapping(self.next as *const u8, self.gap as *mut u8, size);
        }
    }
}

unsafe fn merge_sort<T, F: FnMut(&T, &T) -> bool>(first: *mut T, len: usize, scratch: *mut T, less: &mut F) {
    unsafe {
        let end = offset(first, len as isize);
        if len <= INSERTION_LIMIT {
            let mut next = offset(first, 1);
            while next != end {
                let mut current = next;
                while current != first && less(&*current, &*offset(current, -1)) {
                    core::mem::swap(&mut *current, &mut *offset(current, -1));
                    current = offset(current, -1);
                }
                next = offset(next, 1);
            }
            return;
        }
        let half = len / 2;
        let mut right = offset(first, half as isize);
        merge_sort(first, half, scratch, less);
        merge_sort(right, len - half, scratch, less);
        if !less(&*right, &*offset(right, -1)) { return; }
        copy_nonoverlapping(first as *const T, scratch, half);
        let mut left = Unmerged { next: scratch, end: offset(scratch, half as isize), gap: first };
        while left.next != left.end && right != end {
            // The outcome is unpredictable, so it selects addresses instead of branching.
            let takes_right = less(&*right, &*left.next);
            copy_nonoverlapping(if takes_right { right } else { left.next } as *const T, left.gap, 1);
            right = offset(right, takes_right as isize);
            left.next = offset(left.next, !takes_right as isize);
            left.gap = offset(left.gap, 1);
        }
    }
}
