//! Indexing string slices by ranges.

use super::{part, utf8};
use crate::intrinsics::{in_const_eval, ptr_metadata};
use crate::ops::{Bound, Index, IndexMut, Range, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};
use crate::slice::{SliceIndex, Span};

impl<I: SliceIndex<str>> Index<I> for str {
    type Output = I::Output;
    #[inline] #[track_caller] fn index(&self, index: I) -> &I::Output { I::index(index, self) }
}
impl<I: SliceIndex<str>> IndexMut<I> for str {
    #[inline] #[track_caller] fn index_mut(&mut self, index: I) -> &mut I::Output { I::index_mut(index, self) }
}

#[track_caller]
pub(super) const fn panic_invalid_slice(text: &str, start: usize, end: usize) -> ! {
    if in_const_eval() { crate::panicking::panic_str("failed to slice string") }
    let excerpt = text.split_at(text.floor_char_boundary(256)).0;
    let ellipsis = if excerpt.len() < text.len() { "[...]" } else { "" };
    if start > text.len() { panic!("start byte index {start} is out of bounds of `{excerpt}`{ellipsis}") }
    if end > text.len() { panic!("end byte index {end} is out of bounds of `{excerpt}`{ellipsis}") }
    if start > end { panic!("begin > end ({start} > {end}) when slicing `{excerpt}`{ellipsis}") }
    let (bound, at) = if text.is_char_boundary(start) { ("end", end) } else { ("start", start) };
    let first = text.floor_char_boundary(at);
    let (c, next) = unsafe { utf8::decode(text, first) };
    panic!(
        "{bound} byte index {at} is not a char boundary; it is inside {c:?} \
         (bytes {first}..{next}) of `{excerpt}`{ellipsis}"
    )
}

fn checked(text: &str, (start, end): (usize, usize)) -> Option<*mut str> {
    if start <= end && text.is_char_boundary(start) && text.is_char_boundary(end) {
        Some(unsafe { part(text, start, end) })
    } else {
        None
    }
}

#[track_caller]
fn slice_or_panic(text: &str, (start, end): (usize, usize), includes_end: bool) -> *mut str {
    if start > end || !text.is_char_boundary(start) || !text.is_char_boundary(end) {
        panic_invalid_slice(
            text, start, if includes_end && end > text.len() + 1 && end != usize::MAX { end - 1 } else { end },
        )
    }
    unsafe { part(text, start, end) }
}

macro_rules! ranges {
    ($($Range:ty),*) => {$(
        unsafe impl SliceIndex<str> for $Range {
            type Output = str;
            #[inline]
            fn get(self, text: &str) -> Option<&str> {
                Some(unsafe { &*some!(checked(text, self.span(text.len()))) })
            }
            #[inline]
            fn get_mut(self, text: &mut str) -> Option<&mut str> {
                Some(unsafe { &mut *some!(checked(text, self.span(text.len()))) })
            }
            #[inline]
            unsafe fn get_unchecked(self, text: *const str) -> *mut str {
                let (start, end) = self.span(ptr_metadata(text));
                unsafe { part(text, start, end) }
            }
            #[inline]
            #[track_caller]
            fn index(self, text: &str) -> &str {
                unsafe { &*slice_or_panic(text, self.span(text.len()), Self::INCLUDES_END) }
            }
            #[inline]
            #[track_caller]
            fn index_mut(self, text: &mut str) -> &mut str {
                unsafe { &mut *slice_or_panic(text, self.span(text.len()), Self::INCLUDES_END) }
            }
        }
    )*};
}
ranges! {
    Range<usize>, RangeFrom<usize>, RangeTo<usize>, RangeFull, RangeInclusive<usize>, RangeToInclusive<usize>,
    crate::range::RangeInclusive<usize>, (Bound<usize>, Bound<usize>)
}
