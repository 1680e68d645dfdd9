//! Ranges as iterators.

use super::{FusedIterator, SizeHint};
use crate::net::{Ipv4Addr, Ipv6Addr};
use crate::ops::{Range, RangeFrom, RangeInclusive};

/// A type with successors and predecessors. Values are passed by value, so that a loop's counter stays in a register.
#[unstable]
pub trait Step: Copy + PartialOrd {
    fn precedes(a: Self, b: Self) -> bool;
    fn successor(value: Self) -> Self;
    fn predecessor(value: Self) -> Self;
    /// The number of steps from `start` to `end`, where `start <= end`, if it fits a `usize`.
    fn distance(start: Self, end: Self) -> Option<usize>;
    fn forward_checked(start: Self, count: usize) -> Option<Self>;
    fn backward_checked(start: Self, count: usize) -> Option<Self>;
    /// Overflows as `+` does.
    fn forward_one(value: Self) -> Self { Self::forward_checked(value, 1).expect("overflow in `Step::forward`") }
}

macro_rules! integers {
    ($($T:ident $Unsigned:ident)*) => {$(
        impl Step for $T {
            #[inline] fn precedes(a: $T, b: $T) -> bool { a < b }
            #[inline] fn successor(value: $T) -> $T { value + 1 }
            #[inline] fn predecessor(value: $T) -> $T { value - 1 }
            #[inline]
            fn distance(start: $T, end: $T) -> Option<usize> {
                let steps = (end - start) as $Unsigned;
                if steps as usize as $Unsigned == steps { Some(steps as usize) } else { None }
            }
            #[inline]
            fn forward_checked(start: $T, count: usize) -> Option<$T> {
                let end = start + count as $T;
                if count as $Unsigned as usize == count && end >= start { Some(end) } else { None }
            }
            #[inline]
            fn backward_checked(start: $T, count: usize) -> Option<$T> {
                let end = start - count as $T;
                if count as $Unsigned as usize == count && end <= start { Some(end) } else { None }
            }
            #[inline] #[inherit_overflow_checks] fn forward_one(value: $T) -> $T { value + 1 }
        }
    )*};
}
integers!(u8 u8 u16 u16 u32 u32 u64 u64 u128 u128 usize usize i8 u8 i16 u16 i32 u32 i64 u64 i128 u128 isize usize);

/// Implements `Step` through a bijection with integers.
macro_rules! numbered {
    ($T:ty, $number:expr, $value:expr) => {
        impl Step for $T {
            #[inline] fn precedes(a: $T, b: $T) -> bool { a < b }
            fn successor(value: $T) -> $T { Self::forward_one(value) }
            fn predecessor(value: $T) -> $T { Self::backward_checked(value, 1).unwrap() }
            fn distance(start: $T, end: $T) -> Option<usize> { Step::distance($number(start), $number(end)) }
            fn forward_checked(start: $T, count: usize) -> Option<$T> {
                $value(some!(Step::forward_checked($number(start), count)))
            }
            fn backward_checked(start: $T, count: usize) -> Option<$T> {
                $value(some!(Step::backward_checked($number(start), count)))
            }
        }
    };
}

const SURROGATES: u32 = 0x800;
fn char_to_index(c: char) -> u32 { if c as u32 >= 0xd800 { c as u32 - SURROGATES } else { c as u32 } }
fn index_to_char(index: u32) -> Option<char> {
    char::from_u32(if index >= 0xd800 { index.saturating_add(SURROGATES) } else { index })
}

numbered!(char, char_to_index, index_to_char);
numbered!(Ipv4Addr, Ipv4Addr::to_bits, |bits| Some(Ipv4Addr::from_bits(bits)));
numbered!(Ipv6Addr, Ipv6Addr::to_bits, |bits| Some(Ipv6Addr::from_bits(bits)));

#[inline]
fn size_hint_from_count(count: Option<usize>) -> SizeHint {
    match count { Some(n) => (n, Some(n)), None => (usize::MAX, None) }
}

impl<A: Step> Iterator for Range<A> {
    type Item = A;
    #[inline]
    fn next(&mut self) -> Option<A> {
        let value = self.start;
        if !A::precedes(value, self.end) { return None; }
        self.start = A::successor(value);
        Some(value)
    }
    #[inline]
    fn size_hint(&self) -> SizeHint {
        size_hint_from_count(
            if A::precedes(self.start, self.end) { A::distance(self.start, self.end) } else { Some(0) }
        )
    }
    #[inline]
    fn nth(&mut self, n: usize) -> Option<A> {
        match A::forward_checked(self.start, n) {
            Some(value) if A::precedes(value, self.end) => {
                self.start = A::successor(value);
                Some(value)
            }
            _ => {
                self.start = self.end;
                None
            }
        }
    }
    fn count(self) -> usize { self.size_hint().1.expect("count overflowed usize") }
    fn last(mut self) -> Option<A> { self.next_back() }
    fn min(mut self) -> Option<A> where A: Ord { self.next() }
    fn max(mut self) -> Option<A> where A: Ord { self.next_back() }
}

impl<A: Step> DoubleEndedIterator for Range<A> {
    #[inline]
    fn next_back(&mut self) -> Option<A> {
        if !A::precedes(self.start, self.end) { return None; }
        self.end = A::predecessor(self.end);
        Some(self.end)
    }
    fn nth_back(&mut self, n: usize) -> Option<A> {
        self.end = match A::backward_checked(self.end, n) {
            Some(end) if A::precedes(self.start, end) => end,
            _ => self.start,
        };
        self.next_back()
    }
}

impl<A: Step> Iterator for RangeFrom<A> {
    type Item = A;
    #[inline]
    fn next(&mut self) -> Option<A> {
        let value = self.start;
        self.start = A::forward_one(value);
        Some(value)
    }
    #[inline] fn size_hint(&self) -> SizeHint { (usize::MAX, None) }
    fn nth(&mut self, n: usize) -> Option<A> {
        self.start = A::forward_checked(self.start, n).expect("overflow in `Step::forward`");
        self.next()
    }
}

impl<A: Step> Iterator for RangeInclusive<A> {
    type Item = A;
    #[inline]
    fn next(&mut self) -> Option<A> {
        let value = self.start;
        if self.exhausted { return None; }
        if A::precedes(value, self.end) {
            self.start = A::successor(value);
        } else if A::precedes(self.end, value) {
            return None;
        } else {
            self.exhausted = true;
        }
        Some(value)
    }
    fn size_hint(&self) -> SizeHint {
        if self.is_empty() { return (0, Some(0)); }
        size_hint_from_count(
            match A::distance(self.start, self.end) { Some(steps) => steps.checked_add(1), None => None }
        )
    }
    fn nth(&mut self, n: usize) -> Option<A> {
        if self.is_empty() { return None; }
        match A::forward_checked(self.start, n) {
            Some(value) if !A::precedes(self.end, value) => self.start = value,
            _ => (self.start, self.exhausted) = (self.end, true),
        }
        self.next()
    }
    fn count(self) -> usize { self.size_hint().1.expect("count overflowed usize") }
    fn last(mut self) -> Option<A> { self.next_back() }
    fn min(mut self) -> Option<A> where A: Ord { self.next() }
    fn max(mut self) -> Option<A> where A: Ord { self.next_back() }
}

impl<A: Step> DoubleEndedIterator for RangeInclusive<A> {
    #[inline]
    fn next_back(&mut self) -> Option<A> {
        let value = self.end;
        if self.exhausted || A::precedes(value, self.start) { return None; }
        if A::precedes(self.start, value) { self.end = A::predecessor(value) } else { self.exhausted = true }
        Some(value)
    }
    fn nth_back(&mut self, n: usize) -> Option<A> {
        if self.is_empty() { return None; }
        match A::backward_checked(self.end, n) {
            Some(value) if !A::precedes(value, self.start) => self.end = value,
            _ => (self.end, self.exhausted) = (self.start, true),
        }
        self.next_back()
    }
}

impl<A: Step> FusedIterator for Range<A> {}
impl<A: Step> FusedIterator for RangeFrom<A> {}
impl<A: Step> FusedIterator for RangeInclusive<A> {}

macro_rules! exact { ($Range:ident: $($T:ty)*) => { $(impl ExactSizeIterator for $Range<$T> {})* }; }
exact!(Range: u8 u16 u32 usize i8 i16 i32 isize);
exact!(RangeInclusive: u8 u16 i8 i16);
