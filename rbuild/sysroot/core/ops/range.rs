//! The types of range expressions, and their bounds.

use self::Bound::{Excluded, Included, Unbounded};
use crate::fmt::{self, Debug, Formatter};

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct RangeFull;

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Range<Idx> { pub start: Idx, pub end: Idx }

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct RangeFrom<Idx> { pub start: Idx }

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct RangeTo<Idx> { pub end: Idx }

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct RangeInclusive<Idx> { pub(crate) start: Idx, pub(crate) end: Idx, pub(crate) exhausted: bool }

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct RangeToInclusive<Idx> { pub end: Idx }

impl<Idx: PartialOrd> Range<Idx> {
    #[inline]
    pub fn contains<U: ?Sized + PartialOrd<Idx>>(&self, item: &U) -> bool where Idx: PartialOrd<U> {
        self.start <= *item && *item < self.end
    }
    #[inline] pub fn is_empty(&self) -> bool { !(self.start < self.end) }
}

impl<Idx: PartialOrd> RangeFrom<Idx> {
    #[inline]
    pub fn contains<U: ?Sized + PartialOrd<Idx>>(&self, item: &U) -> bool where Idx: PartialOrd<U> {
        self.start <= *item
    }
}

impl<Idx: PartialOrd> RangeTo<Idx> {
    #[inline]
    pub fn contains<U: ?Sized + PartialOrd<Idx>>(&self, item: &U) -> bool where Idx: PartialOrd<U> {
        *item < self.end
    }
}

impl<Idx: PartialOrd> RangeToInclusive<Idx> {
    #[inline]
    pub fn contains<U: ?Sized + PartialOrd<Idx>>(&self, item: &U) -> bool where Idx: PartialOrd<U> {
        *item <= self.end
    }
}

impl<Idx> RangeInclusive<Idx> {
    #[inline] pub const fn new(start: Idx, end: Idx) -> Self { RangeInclusive { start, end, exhausted: false } }
    #[inline] pub const fn start(&self) -> &Idx { &self.start }
    #[inline] pub const fn end(&self) -> &Idx { &self.end }
    #[inline] pub fn into_inner(self) -> (Idx, Idx) { (self.start, self.end) }
}

impl<Idx: PartialOrd> RangeInclusive<Idx> {
    #[inline]
    pub fn contains<U: ?Sized + PartialOrd<Idx>>(&self, item: &U) -> bool where Idx: PartialOrd<U> {
        self.start <= *item && if self.exhausted { *item < self.end } else { *item <= self.end }
    }
    #[inline] pub fn is_empty(&self) -> bool { self.exhausted || !(self.start <= self.end) }
}

pub(crate) fn debug_range(
    f: &mut Formatter<'_>, start: Option<&dyn Debug>, dots: &str, end: Option<&dyn Debug>,
) -> fmt::Result {
    if let Some(start) = start { ok!(start.fmt(f)); }
    ok!(f.write_str(dots));
    match end { Some(end) => end.fmt(f), None => Ok(()) }
}

impl Debug for RangeFull { fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result { f.write_str("..") } }
impl<Idx: Debug> Debug for Range<Idx> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result { debug_range(f, Some(&self.start), "..", Some(&self.end)) }
}
impl<Idx: Debug> Debug for RangeFrom<Idx> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result { debug_range(f, Some(&self.start), "..", None) }
}
impl<Idx: Debug> Debug for RangeTo<Idx> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result { debug_range(f, None, "..", Some(&self.end)) }
}
impl<Idx: Debug> Debug for RangeToInclusive<Idx> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result { debug_range(f, None, "..=", Some(&self.end)) }
}
impl<Idx: Debug> Debug for RangeInclusive<Idx> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        ok!(debug_range(f, Some(&self.start), "..=", Some(&self.end)));
        if self.exhausted { f.write_str(" (exhausted)") } else { Ok(()) }
    }
}

#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq)]
pub enum Bound<T> { Included(T), Excluded(T), Unbounded }

impl<T> Bound<T> {
    #[inline]
    pub fn as_ref(&self) -> Bound<&T> {
        match self { Included(x) => Included(x), Excluded(x) => Excluded(x), Unbounded => Unbounded }
    }
    #[inline]
    pub fn map<U, F: FnOnce(T) -> U>(self, f: F) -> Bound<U> {
        match self { Included(x) => Included(f(x)), Excluded(x) => Excluded(f(x)), Unbounded => Unbounded }
    }
}

impl<T: Clone> Bound<&T> {
    #[must_use] pub fn cloned(self) -> Bound<T> {
        match self { Included(x) => Included(x.clone()), Excluded(x) => Excluded(x.clone()), Unbounded => Unbounded }
    }
}

pub trait RangeBounds<T: ?Sized> {
    fn start_bound(&self) -> Bound<&T>;
    fn end_bound(&self) -> Bound<&T>;
    fn contains<U: ?Sized + PartialOrd<T>>(&self, item: &U) -> bool where T: PartialOrd<U> {
        (
            match self.start_bound() {
                Included(start) => *start <= *item,
                Excluded(start) => *start < *item,
                Unbounded => true,
            }
        )
            && match self.end_bound() {
                Included(end) => *item <= *end,
                Excluded(end) => *item < *end,
                Unbounded => true,
            }
    }
}

macro_rules! bounds {
    ($([$($generics:tt)*] $type:ty, $range:ident => $start:expr, $end:expr;)*) => {$(
        impl<$($generics)*> RangeBounds<T> for $type {
            #[inline] fn start_bound(&self) -> Bound<&T> { let $range = self; $start }
            #[inline] fn end_bound(&self) -> Bound<&T> { let $range = self; $end }
        }
    )*};
}
bounds! {
    [T: ?Sized] RangeFull, _range => Unbounded, Unbounded;
    [T] Range<T>, range => Included(&range.start), Excluded(&range.end);
    [T] RangeFrom<T>, range => Included(&range.start), Unbounded;
    [T] RangeTo<T>, range => Unbounded, Excluded(&range.end);
    [T] RangeToInclusive<T>, range => Unbounded, Included(&range.end);
    [T] RangeInclusive<T>, range =>
        Included(&range.start), if range.exhausted { Excluded(&range.end) } else { Included(&range.end) };
    [T] crate::range::RangeInclusive<T>, range => Included(&range.start), Included(&range.last);
    [T] (Bound<T>, Bound<T>), range => range.0.as_ref(), range.1.as_ref();
    [T] Range<&T>, range => Included(range.start), Excluded(range.end);
    [T] RangeFrom<&T>, range => Included(range.start), Unbounded;
    [T] RangeTo<&T>, range => Unbounded, Excluded(range.end);
    [T] RangeToInclusive<&T>, range => Unbounded, Included(range.end);
    [T] RangeInclusive<&T>, range => Included(range.start), Included(range.end);
    [T] crate::range::RangeInclusive<&T>, range => Included(range.start), Included(range.last);
    ['a, T: ?Sized + 'a] (Bound<&'a T>, Bound<&'a T>), range => range.0, range.1;
}

#[unstable] pub trait OneSidedRange<T>: RangeBounds<T> {}
impl<T> OneSidedRange<T> for RangeFrom<T> {}
impl<T> OneSidedRange<T> for RangeTo<T> {}
impl<T> OneSidedRange<T> for RangeToInclusive<T> {}
