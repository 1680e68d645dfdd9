//! Iteration.

/// Returns the next item of an optional iterator; if it is exhausted, sets the `Option` to `None` and continues.
macro_rules! next_or_clear {
    ($slot:expr, $($call:tt)*) => {
        if let Some(iter) = &mut $slot {
            if let Some(item) = iter.$($call)* { return Some(item); }
            $slot = None;
        }
    };
}

mod combining;
mod iterator;
mod mapping;
mod range;
mod selecting;
mod sources;
mod traits;

pub use combining::{Chain, Cycle, FlatMap, Flatten, Zip, chain, zip};
pub use iterator::Iterator;
#[doc(hidden)]
pub use iterator::OwnedBuffer as __OwnedBuffer;
pub use mapping::{Cloned, Copied, Enumerate, Fuse, Inspect, Map, MapWhile, Rev, Scan};
pub use range::Step;
pub(crate) use selecting::consume_until_residual;
pub use selecting::{Filter, FilterMap, Peekable, Skip, SkipWhile, StepBy, Take, TakeWhile};
pub use sources::{Empty, FromFn, Once, OnceWith, Repeat, RepeatN, RepeatWith, Successors};
pub use sources::{empty, from_fn, once, once_with, repeat, repeat_n, repeat_with, successors};
pub use traits::{DoubleEndedIterator, ExactSizeIterator, Extend, FromIterator};
pub use traits::{FusedIterator, IntoIterator, Product, Sum};

pub(crate) type SizeHint = (usize, Option<usize>);

/// The size hint of two concatenated sequences.
pub(crate) fn add_hints(a: SizeHint, b: SizeHint) -> SizeHint {
    (a.0.saturating_add(b.0), match (a.1, b.1) { (Some(a), Some(b)) => a.checked_add(b), _ => None })
}

/// The size hint of the shorter of two sequences.
pub(crate) fn min_hint(a: SizeHint, b: SizeHint) -> SizeHint {
    let upper = match (a.1, b.1) {
        (Some(a), Some(b)) => Some(if a < b { a } else { b }),
        (None, only) | (only, None) => only,
    };
    (if a.0 < b.0 { a.0 } else { b.0 }, upper)
}

#[inline]
fn optional_size_hint<I: Iterator>(slot: &Option<I>) -> SizeHint {
    match slot { Some(iter) => iter.size_hint(), None => (0, Some(0)) }
}
