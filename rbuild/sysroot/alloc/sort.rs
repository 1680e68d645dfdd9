//! The stable sort of unoptimized code: a merge sort of the elements' addresses, after which each element moves once.
// Nothing moves while comparisons run, so a panic or an inconsistent order leaves every element in the slice.
use crate::raw::{Block, allocate, array_bytes};
use core::intrinsics::{byte_distance, copy_nonoverlapping, offset, read, write};

pub type Less = unsafe fn(*mut u8, *const u8, *const u8) -> bool;

pub unsafe fn stable_sort(items: *mut u8, len: usize, size: usize, context: *mut u8, less: Less) {
    if len < 2 || size == 0 { return; }
    // The scratch area serves the merges first, and then holds the sorted elements.
    let bytes = array_bytes(len, 8 + if size < 4 { 4 } else { size });
    let block = Block { start: allocate(bytes, 8), size: bytes, align: 8 };
    unsafe {
        let order = block.start as *mut *const u8;
        let scratch = offset(order, len as isize);
        let (mut slot, mut item) = (order, items as *const u8);
        while slot != scratch {
            *slot = item;
            slot = offset(slot, 1);
            item = offset(item, size as isize);
        }
        merge_sort(order, len, scratch, context, less);
        let (mut slot, mut to) = (order, scratch as *mut u8);
        while slot != scratch {
            match size {
                4 => write(to as *mut u32, read(*slot as *const u32)),
                8 => write(to as *mut u64, read(*slot as *const u64)),
                _ => copy_nonoverlapping(*slot, to, size),
            }
            slot = offset(slot, 1);
            to = offset(to, size as isize);
        }
        copy_nonoverlapping(scratch as *const u8, items, len * size);
    }
}

unsafe fn merge_sort(order: *mut *const u8, len: usize, scratch: *mut *const u8, context: *mut u8, less: Less) {
    unsafe {
        let end = offset(order, len as isize);
        if len <= 6 {
            let mut next = offset(order, 1);
            while next != end {
                let (item, mut hole) = (*next, next);
                while hole != order && less(context, item, *offset(hole, -1)) {
                    *hole = *offset(hole, -1);
                    hole = offset(hole, -1);
                }
                *hole = item;
                next = offset(next, 1);
            }
            return;
        }
        let half = len >> 1;
        let mut right = offset(order, half as isize);
        merge_sort(order, half, scratch, context, less);
        merge_sort(right, len - half, scratch, context, less);
        if !less(context, *right, *offset(right, -1)) { return; }
        copy_nonoverlapping(order as *const *const u8, scratch, half);
        let (mut left, left_end, mut to) = (scratch, offset(scratch, half as isize), order);
        while left != left_end && right != end {
            if less(context, *right, *left) {
                *to = *right;
                right = offset(right, 1);
            } else {
                *to = *left;
                left = offset(left, 1);
            }
            to = offset(to, 1);
        }
        let rest = byte_distance(left_end as *const u8, left as *const u8) as usize;
        copy_nonoverlapping(left as *const u8, to as *mut u8, rest);
    }
}
