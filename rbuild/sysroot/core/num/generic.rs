//! What all integer types share, so that longer algorithms and the wrapper types are declared once.

use super::{IntErrorKind, ParseIntError};
use crate::intrinsics::{add_with_overflow, ctlz, mul_with_overflow, sub_with_overflow, unchecked_div};
use crate::intrinsics::{wrapping_add, wrapping_mul, wrapping_shl, wrapping_shr};
use crate::ops::{BitAnd, BitOr, BitXor, Not};

/// The integer types that `NonZero` accepts.
pub trait Zeroable: Copy {}
impl Zeroable for char {}

pub trait Integer:
    Zeroable + Ord + BitAnd<Output = Self> + BitOr<Output = Self> + BitXor<Output = Self> + Not<Output = Self>
{
    const ZERO: Self;
    const ONE: Self;
    const MIN_VALUE: Self;
    const MAX_VALUE: Self;
    fn from_u8_value(value: u32) -> Self;
}

pub trait Signed: Integer { type Unsigned: Integer; }
pub trait Unsigned: Integer { type Signed: Integer; }

#[inline]
pub(super) const fn checked<T: Copy>((value, overflowed): (T, bool)) -> Option<T> {
    if overflowed { None } else { Some(value) }
}
#[inline] pub(super) const fn limit<T: Integer>(negative: bool) -> T {
    if negative { T::MIN_VALUE } else { T::MAX_VALUE }
}
#[inline] pub(super) const fn bits<T>() -> u32 { 8 * size_of::<T>() as u32 }

#[inline]
pub(super) const fn saturating_add<T: Integer>(a: T, b: T) -> T {
    match add_with_overflow(a, b) { (sum, false) => sum, _ => limit(b < T::ZERO) }
}

#[inline]
pub(super) const fn saturating_sub<T: Integer>(a: T, b: T) -> T {
    match sub_with_overflow(a, b) { (difference, false) => difference, _ => limit(b > T::ZERO) }
}

#[inline]
pub(super) const fn saturating_mul<T: Integer>(a: T, b: T) -> T {
    match mul_with_overflow(a, b) { (product, false) => product, _ => limit((a < T::ZERO) != (b < T::ZERO)) }
}

#[inline]
#[track_caller]
pub(super) const fn overflowing_div<T: Integer>(a: T, b: T) -> (T, bool) {
    if b == T::ZERO { crate::panicking::panic_str("attempt to divide by zero") }
    if b < T::ZERO && a == T::MIN_VALUE && b == !T::ZERO { (a, true) } else { (unsafe { unchecked_div(a, b) }, false) }
}

#[inline]
#[track_caller]
pub(super) const fn overflowing_rem<T: Integer>(a: T, b: T) -> (T, bool) {
    if b == T::ZERO { crate::panicking::panic_str("attempt to calculate the remainder with a divisor of zero") }
    if b < T::ZERO && a == T::MIN_VALUE && b == !T::ZERO {
        (T::ZERO, true)
    } else {
        (unsafe { crate::intrinsics::unchecked_rem(a, b) }, false)
    }
}

#[inline]
#[track_caller]
pub(super) const fn saturating_div<T: Integer>(a: T, b: T) -> T {
    match overflowing_div(a, b) { (quotient, false) => quotient, _ => T::MAX_VALUE }
}

pub(super) const fn overflowing_pow<T: Integer>(mut base: T, mut exponent: u32) -> (T, bool) {
    let (mut power, mut overflowed) = (T::ONE, false);
    loop {
        if exponent & 1 == 1 {
            let step = mul_with_overflow(power, base);
            power = step.0;
            overflowed |= step.1;
        }
        exponent >>= 1;
        if exponent == 0 { return (power, overflowed); }
        let square = mul_with_overflow(base, base);
        base = square.0;
        overflowed |= square.1;
    }
}

pub(super) const fn saturating_pow<T: Integer>(base: T, exponent: u32) -> T {
    match overflowing_pow(base, exponent) { (power, false) => power, _ => limit(base < T::ZERO && exponent & 1 == 1) }
}

pub(super) const fn checked_ilog<T: Integer>(mut value: T, base: T) -> Option<u32> {
    if value <= T::ZERO || base <= T::ONE { return None; }
    let mut log = 0;
    while value >= base {
        value = unsafe { unchecked_div(value, base) };
        log += 1;
    }
    Some(log)
}

/// Newton's iteration, downwards from a power of two above the root.
pub(super) const fn isqrt<T: Integer>(value: T) -> T {
    if value <= T::ONE { return value; }
    let mut root = wrapping_shl(T::ONE, (bits::<T>() - ctlz(value) + 1) >> 1);
    loop {
        let next = wrapping_shr(wrapping_add(root, unsafe { unchecked_div(value, root) }), 1);
        if next >= root { return root; }
        root = next;
    }
}

pub(super) const fn reverse_bits<T: Integer>(value: T) -> T {
    let mut value = crate::intrinsics::bswap(value);
    // The masks are 0x0f0f.., 0x3333.. and 0x5555.., in turn.
    let (mut shift, mut mask, mut byte) = (4, T::from_u8_value(0x0f), 1);
    while byte < size_of::<T>() {
        mask = wrapping_shl(mask, 8) | T::from_u8_value(0x0f);
        byte += 1;
    }
    while shift != 0 {
        value = wrapping_shl(value & mask, shift) | (wrapping_shr(value, shift) & mask);
        shift >>= 1;
        mask = mask ^ wrapping_shl(mask, shift);
    }
    value
}

#[inline]
pub(super) const fn unsigned_midpoint<T: Integer>(a: T, b: T) -> T { wrapping_add(a & b, wrapping_shr(a ^ b, 1)) }

/// `a * b + c + d` as its low and high halves, from products of half words.
pub(super) const fn wide_mul_add<T: Unsigned>(a: T, b: T, c: T, d: T) -> (T, T) {
    let half = bits::<T>() >> 1;
    let mask = wrapping_shr(T::MAX_VALUE, half);
    let step = |x: T, y: T, p: T, q: T| wrapping_add(wrapping_add(wrapping_mul(x, y), p), q);
    let high = |word: T| wrapping_shr(word, half);
    let first = step(a & mask, b & mask, c & mask, d & mask);
    let second = step(high(a), b & mask, high(first), high(c));
    let third = step(a & mask, high(b), second & mask, high(d));
    (wrapping_shl(third, half) | (first & mask), step(high(a), high(b), high(second), high(third)))
}

#[track_caller]
pub(super) const fn parse<T: Integer>(text: &str, radix: u32) -> Result<T, ParseIntError> {
    if radix < 2 || radix > 36 { panic_invalid_radix(radix) }
    let bytes = text.as_bytes();
    let (negative, mut at) = match bytes {
        [] => return Err(ParseIntError { kind: IntErrorKind::Empty }),
        [b'+', _, ..] => (false, 1),
        [b'-', _, ..] if T::MIN_VALUE < T::ZERO => (true, 1),
        _ => (false, 0),
    };
    let mut value = T::ZERO;
    while at < bytes.len() {
        let digit = crate::char::digit_value(bytes[at] as u32);
        if digit >= radix { return Err(ParseIntError { kind: IntErrorKind::InvalidDigit }); }
        let (shifted, overflowed) = mul_with_overflow(value, T::from_u8_value(radix));
        let next = if negative {
            sub_with_overflow(shifted, T::from_u8_value(digit))
        } else {
            add_with_overflow(shifted, T::from_u8_value(digit))
        };
        if overflowed || next.1 {
            return Err(
                ParseIntError { kind: if negative { IntErrorKind::NegOverflow } else { IntErrorKind::PosOverflow } }
            );
        }
        value = next.0;
        at += 1;
    }
    Ok(value)
}

#[track_caller]
const fn panic_invalid_radix(radix: u32) -> ! {
    panic!("from_ascii_radix: radix must lie in the range `[2, 36]` - found {radix}")
}
