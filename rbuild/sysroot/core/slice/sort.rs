//! Unstable sorting and selection: quicksort that falls back on heapsort.
//!
//! Elements are only swapped, so a comparison that panics or is inconsistent loses none of them.

use crate::cmp::Ordering;
use crate::intrinsics::{is_optimized, offset};
use crate::ptr::swap_values as swap;

const INSERTION_LIMIT: isize = 12;

impl<T> [T] {
    pub fn sort_unstable(&mut self) where T: Ord { sort_or_select(self, None, &mut |a: &T, b: &T| *a < *b) }
    pub fn sort_unstable_by<F: FnMut(&T, &T) -> Ordering>(&mut self, mut order: F) {
        sort_or_select(self, None, &mut |a: &T, b: &T| order(a, b).is_lt())
    }
    pub fn sort_unstable_by_key<K: Ord, F: FnMut(&T) -> K>(&mut self, mut key: F) {
        sort_or_select(self, None, &mut |a: &T, b: &T| key(a) < key(b))
    }

    #[track_caller]
    pub fn select_nth_unstable(&mut self, index: usize) -> (&mut [T], &mut T, &mut [T]) where T: Ord {
        self.select_nth_unstable_by(index, T::cmp)
    }
    #[track_caller]
    pub fn select_nth_unstable_by<F: FnMut(&T, &T) -> Ordering>(
        &mut self, index: usize, mut order: F,
    ) -> (&mut [T], &mut T, &mut [T]) {
        if index >= self.len() {
            panic!("partition_at_index index {} greater than length of slice {}", index, self.len())
        }
        sort_or_select(self, Some(index as isize), &mut |a: &T, b: &T| order(a, b).is_lt());
        let (before, rest) = self.split_at_mut(index);
        let (nth, after) = rest.split_at_mut(1);
        (before, &mut nth[0], after)
    }
    #[track_caller]
    pub fn select_nth_unstable_by_key<K: Ord, F: FnMut(&T) -> K>(
        &mut self, index: usize, mut key: F,
    ) -> (&mut [T], &mut T, &mut [T]) {
        self.select_nth_unstable_by(index, |a, b| K::cmp(&key(a), &key(b)))
    }
}

#[inline]
fn sort_or_select<T, F: FnMut(&T, &T) -> bool>(elements: &mut [T], selected_index: Option<isize>, less: &mut F) {
    if size_of::<T>() == 0 { return; }
    if is_optimized() && elements.is_sorted_by(|a, b| !less(b, a)) { return; }
    let depth = 2 * (usize::BITS - elements.len().leading_zeros());
    unsafe { quicksort(elements.as_mut_ptr(), 0, elements.len() as isize, selected_index, depth, less) }
}

/// Sorts `low..high`, or only enough of it to finalize the element at `selected_index`.
unsafe fn quicksort<T, F: FnMut(&T, &T) -> bool>(
    v: *mut T, mut low: isize, mut high: isize, selected_index: Option<isize>, mut depth: u32, less: &mut F,
) {
    unsafe {
        while high - low > INSERTION_LIMIT {
            if depth == 0 { return heapsort(offset(v, low), high - low, less); }
            depth -= 1;
            select_pivot(offset(v, low), high - low, less);
            let pivot = low + if !is_optimized() {
                partition(offset(v, low), high - low, less)
            } else if low == 0 || less(&*offset(v, low - 1), &*offset(v, low)) {
                partition_without_branches(offset(v, low), high - low, false, less)
            } else {
                // The pivot equals the lower bound of the range, so the elements that equal it need no more work.
                low += 1 + partition_without_branches(offset(v, low), high - low, true, less);
                if matches!(selected_index, Some(target_index) if target_index < low) { return; }
                continue;
            };
            match selected_index {
                Some(target_index) => if target_index <= pivot { high = pivot } else { low = pivot + 1 },
                None => {
                    quicksort(v, low, pivot, None, depth, less);
                    low = pivot + 1;
                }
            }
        }
        let mut next = low + 1;
        let first = offset(v, low);
        while next < high {
            let mut at = offset(v, next);
            while at != first && less(&*at, &*offset(at, -1)) {
                swap(at, offset(at, -1));
                at = offset(at, -1);
            }
            next += 1;
        }
    }
}

/// Moves a median of three to the front.
#[inline]
unsafe fn select_pivot<T, F: FnMut(&T, &T) -> bool>(v: *mut T, len: isize, less: &mut F) {
    unsafe {
        let (a, b, c) = (offset(v, len >> 2), offset(v, len >> 1), offset(v, len - 1 - (len >> 2)));
        let a_before_b = less(&*a, &*b);
        swap(v, if a_before_b != less(&*a, &*c) { a } else if a_before_b == less(&*b, &*c) { b } else { c });
    }
}

/// Lomuto's partition around the first element. It swaps every element, which is faster than mispredicted branches.
#[inline]
unsafe fn partition_without_branches<T, F: FnMut(&T, &T) -> bool>(
    v: *mut T, len: isize, moves_equal_left: bool, less: &mut F,
) -> isize {
    unsafe {
        let (mut boundary, mut index) = (1, 1);
        while index < len {
            let element = offset(v, index);
            let is_left = if moves_equal_left { !less(&*v, &*element) } else { less(&*element, &*v) };
            swap(element, offset(v, boundary));
            boundary += is_left as isize;
            index += 1;
        }
        swap(v, offset(v, boundary - 1));
        boundary - 1
    }
}

/// Hoare's partition around the first element. Both scans stop at equal elements, which keeps runs of them balanced.
unsafe fn partition<T, F: FnMut(&T, &T) -> bool>(v: *mut T, len: isize, less: &mut F) -> isize {
    unsafe {
        let (mut left, mut right) = (1, len - 1);
        loop {
            while left <= right && less(&*offset(v, left), &*v) { left += 1; }
            while left <= right && less(&*v, &*offset(v, right)) { right -= 1; }
            if left >= right { break; }
            swap(offset(v, left), offset(v, right));
            left += 1;
            right -= 1;
        }
        swap(v, offset(v, right));
        right
    }
}

unsafe fn heapsort<T, F: FnMut(&T, &T) -> bool>(v: *mut T, mut len: isize, less: &mut F) {
    let mut heapify_index = len >> 1;
    while len > 1 {
        unsafe {
            if heapify_index > 0 {
                heapify_index -= 1;
            } else {
                len -= 1;
                swap(v, offset(v, len));
            }
            let mut parent = heapify_index;
            while 2 * parent + 1 < len {
                let mut child = 2 * parent + 1;
                if child + 1 < len && less(&*offset(v, child), &*offset(v, child + 1)) { child += 1; }
                if !less(&*offset(v, parent), &*offset(v, child)) { break; }
                swap(offset(v, parent), offset(v, child));
                parent = child;
            }
        }
    }
}
