//! Formatting of integers.

use super::formatter::{ALTERNATE, DEBUG_LOWER_HEX, DEBUG_UPPER_HEX, HAS_WIDTH, ZERO_PAD};
use super::{Binary, Debug, Display, Formatter, LowerExp, LowerHex, Octal, Result, UpperExp, UpperHex, float};
use crate::intrinsics::{offset, ptr_from_parts, uninit};

const LOWER_DIGITS: &[u8; 16] = b"0123456789abcdef";
const UPPER_DIGITS: &[u8; 16] = b"0123456789ABCDEF";

/// Writes `value` in decimal into the bytes before `end`, and returns where it starts.
pub(crate) unsafe fn write_decimal_backward(mut end: *mut u8, mut value: u64) -> *mut u8 {
    loop {
        // Up to 32 bits, a multiplication gives the exact quotient.
        let rest = if value >> 32 == 0 { value * 0xcccc_cccd >> 35 } else { value / 10 };
        unsafe {
            end = offset(end, -1);
            *end = b'0' + (value - rest * 10) as u8;
        }
        if rest == 0 { return end; }
        value = rest;
    }
}

unsafe fn write_u128_backward(mut end: *mut u8, mut value: u128) -> *mut u8 {
    const NINETEEN_DIGITS: u128 = 10_000_000_000_000_000_000;
    while value >> 64 != 0 {
        let rest = value / NINETEEN_DIGITS;
        unsafe {
            end = offset(end, -19);
            end.write_bytes(b'0', 19);
            write_decimal_backward(offset(end, 19), (value - rest * NINETEEN_DIGITS) as u64);
        }
        value = rest;
    }
    unsafe { write_decimal_backward(end, value as u64) }
}

#[inline]
pub(super) unsafe fn str_between<'a>(start: *mut u8, end: *mut u8) -> &'a mut str {
    unsafe { &mut *ptr_from_parts::<str>(start as *const (), end as usize - start as usize) }
}

fn format_decimal(magnitude: u64, is_nonnegative: bool, f: &mut Formatter<'_>) -> Result {
    unsafe {
        let mut buffer: [u8; 24] = uninit();
        let end = offset(&raw mut buffer as *mut u8, 24);
        f.pad_integral(is_nonnegative, "", str_between(write_decimal_backward(end, magnitude), end))
    }
}

fn format_u128(magnitude: u128, is_nonnegative: bool, f: &mut Formatter<'_>) -> Result {
    unsafe {
        let mut buffer: [u8; 40] = uninit();
        let end = offset(&raw mut buffer as *mut u8, 40);
        f.pad_integral(is_nonnegative, "", str_between(write_u128_backward(end, magnitude), end))
    }
}

fn format_power_of_two_radix(
    mut value: u128, bits: u32, prefix: &str, digits: &[u8; 16], f: &mut Formatter<'_>
) -> Result {
    unsafe {
        let mut buffer: [u8; 128] = uninit();
        let end = offset(&raw mut buffer as *mut u8, 128);
        let mut start = end;
        loop {
            start = offset(start, -1);
            *start = digits[value as usize & ((1 << bits) - 1)];
            value >>= bits;
            if value == 0 { return f.pad_integral(true, prefix, str_between(start, end)); }
        }
    }
}

fn format_scientific(magnitude: u128, negative: bool, mark: &[u8], f: &mut Formatter<'_>) -> Result {
    let mut buffer = [0u8; 40];
    let digits = unsafe {
        let end = offset(&raw mut buffer as *mut u8, 40);
        str_between(write_u128_backward(end, magnitude), end).as_bytes_mut()
    };
    let mut exponent = digits.len() as i32 - 1;
    let mut len = digits.len();
    while len > 1 && digits[len - 1] == b'0' { len -= 1; }
    let kept = match f.precision() { Some(precision) => precision + 1, None => len };
    if kept < len {
        let up = digits[kept] > b'5' || (digits[kept] == b'5' && (len > kept + 1 || digits[kept - 1] & 1 == 1));
        if up && crate::num::decimal::increment(&mut digits[..kept]) { exponent += 1; }
        len = kept;
    }
    float::write_scientific(f, f.sign(negative), &digits[..len], kept, exponent, mark)
}

impl Formatter<'_> {
    pub(crate) fn address(&mut self, address: usize) -> Result {
        let saved = self.options;
        if self.has(ALTERNATE) {
            if !self.has(HAS_WIDTH) { self.options.width = 18; }
            self.options.flags |= ZERO_PAD | HAS_WIDTH;
        }
        self.options.flags |= ALTERNATE;
        let result = format_power_of_two_radix(address as u128, 4, "0x", LOWER_DIGITS, self);
        self.options = saved;
        result
    }
}

macro_rules! integer {
    ($T:ident $Unsigned:ident $Wide:ident $format:ident $magnitude:ident) => {
        impl Display for $T {
            fn fmt(&self, f: &mut Formatter<'_>) -> Result { $format($magnitude!(*self) as $Wide, *self >= 0, f) }
        }
        impl Debug for $T {
            fn fmt(&self, f: &mut Formatter<'_>) -> Result {
                if !f.has(DEBUG_LOWER_HEX | DEBUG_UPPER_HEX) { return Display::fmt(self, f); }
                format_power_of_two_radix(
                    *self as $Unsigned as u128, 4, "0x",
                    if f.has(DEBUG_LOWER_HEX) { LOWER_DIGITS } else { UPPER_DIGITS }, f,
                )
            }
        }
        impl Binary for $T {
            fn fmt(&self, f: &mut Formatter<'_>) -> Result {
                format_power_of_two_radix(*self as $Unsigned as u128, 1, "0b", LOWER_DIGITS, f)
            }
        }
        impl Octal for $T {
            fn fmt(&self, f: &mut Formatter<'_>) -> Result {
                format_power_of_two_radix(*self as $Unsigned as u128, 3, "0o", LOWER_DIGITS, f)
            }
        }
        impl LowerHex for $T {
            fn fmt(&self, f: &mut Formatter<'_>) -> Result {
                format_power_of_two_radix(*self as $Unsigned as u128, 4, "0x", LOWER_DIGITS, f)
            }
        }
        impl UpperHex for $T {
            fn fmt(&self, f: &mut Formatter<'_>) -> Result {
                format_power_of_two_radix(*self as $Unsigned as u128, 4, "0x", UPPER_DIGITS, f)
            }
        }
        impl LowerExp for $T {
            fn fmt(&self, f: &mut Formatter<'_>) -> Result {
                format_scientific($magnitude!(*self) as u128, *self < 0, b"e", f)
            }
        }
        impl UpperExp for $T {
            fn fmt(&self, f: &mut Formatter<'_>) -> Result {
                format_scientific($magnitude!(*self) as u128, *self < 0, b"E", f)
            }
        }
    };
}

macro_rules! unsigned { ($value:expr) => { $value }; }
macro_rules! signed { ($value:expr) => { $value.unsigned_abs() }; }

macro_rules! integers {
    ($($Signed:ident $Unsigned:ident $Wide:ident $format_decimal:ident;)*) => {$(
        integer!($Signed $Unsigned $Wide $format_decimal signed);
        integer!($Unsigned $Unsigned $Wide $format_decimal unsigned);
    )*};
}
integers! {
    i8 u8 u64 format_decimal; i16 u16 u64 format_decimal; i32 u32 u64 format_decimal;
    i64 u64 u64 format_decimal; isize usize u64 format_decimal;
    i128 u128 u128 format_u128;
}
