//! Lays out the digits of a float.

use super::formatter::NumberPart::{Ascii, Zeros};
use super::integer::{str_between, write_decimal_backward};
use super::{Debug, Display, Formatter, LowerExp, Result, UpperExp};
use crate::num::decimal::{BINARY32, BINARY64, DigitLimit, Digits, Format};

#[derive(Clone, Copy)]
enum Style { Plain, WithFraction, Scientific(&'static [u8]) }

fn write(f: &mut Formatter<'_>, bits: u64, format: &Format, style: Style) -> Result {
    let magnitude = bits & (format.sign_bit() - 1);
    if magnitude > format.infinity() { return f.pad_number("", "", &[Ascii(b"NaN")]); }
    let sign = f.sign(magnitude != bits);
    if magnitude == format.infinity() { return f.pad_number(sign, "", &[Ascii(b"inf")]); }
    let mut digits = Digits::new();
    match (style, f.precision()) {
        (Style::Scientific(mark), precision) => {
            digits.generate(
                magnitude, format, match precision {
                    Some(n) => DigitLimit::Significant(n + 1), None => DigitLimit::Shortest
                },
            );
            let count = match precision { Some(n) => n + 1, None => digits.len };
            if magnitude == 0 { return write_scientific(f, sign, b"0", count, 0, mark); }
            write_scientific(f, sign, digits.text(), count, digits.point - 1, mark)
        }
        (_, Some(precision)) => {
            digits.generate(magnitude, format, DigitLimit::Decimals(precision));
            write_positional(f, sign, &digits, precision)
        }
        (_, None) => {
            digits.generate(magnitude, format, DigitLimit::Shortest);
            write_positional(f, sign, &digits, matches!(style, Style::WithFraction) as usize)
        }
    }
}

fn write_positional(f: &mut Formatter<'_>, sign: &str, digits: &Digits, min_decimals: usize) -> Result {
    let point = if digits.len == 0 { 0 } else { digits.point };
    let whole_len = if point > 0 { point as usize } else { 0 };
    let (whole, fraction) = digits.text().split_at(if whole_len < digits.len { whole_len } else { digits.len });
    let leading = if point < 0 { -point as usize } else { 0 };
    let decimals = leading + fraction.len();
    let trailing = if min_decimals > decimals { min_decimals - decimals } else { 0 };
    let whole_zeros = if whole_len == 0 { 1 } else { whole_len - whole.len() };
    let dot: &[u8] = if decimals + trailing == 0 { b"" } else { b"." };
    f.pad_number(
        sign, "", &[Ascii(whole), Zeros(whole_zeros), Ascii(dot), Zeros(leading), Ascii(fraction), Zeros(trailing)],
    )
}

/// Writes `d.ddd`, filled with zeros to `count` digits, and the exponent.
pub(super) fn write_scientific(
    f: &mut Formatter<'_>, sign: &str, digits: &[u8], count: usize, exponent: i32, mark: &[u8],
) -> Result {
    let mut buffer = [0u8; 4];
    let power = unsafe {
        let end = (&raw mut buffer as *mut u8).add(4);
        str_between(write_decimal_backward(end, exponent.unsigned_abs() as u64), end).as_bytes()
    };
    let (first, rest) = digits.split_at(1);
    let dot: &[u8] = if count > 1 { b"." } else { b"" };
    let minus: &[u8] = if exponent < 0 { b"-" } else { b"" };
    let zeros = count.saturating_sub(digits.len());
    f.pad_number(
        sign, "", &[Ascii(first), Ascii(dot), Ascii(rest), Zeros(zeros), Ascii(mark), Ascii(minus), Ascii(power)],
    )
}

macro_rules! float {
    ($T:ident $FORMAT:ident) => {
        impl Display for $T {
            fn fmt(&self, f: &mut Formatter<'_>) -> Result { write(f, self.to_bits() as u64, &$FORMAT, Style::Plain) }
        }
        impl Debug for $T {
            fn fmt(&self, f: &mut Formatter<'_>) -> Result {
                let size = self.abs();
                let extreme = (size != 0.0 && size < 1e-4) || size >= 1e16;
                let style = if extreme && f.precision().is_none() {
                    Style::Scientific(b"e")
                } else {
                    Style::WithFraction
                };
                write(f, self.to_bits() as u64, &$FORMAT, style)
            }
        }
        impl LowerExp for $T {
            fn fmt(&self, f: &mut Formatter<'_>) -> Result {
                write(f, self.to_bits() as u64, &$FORMAT, Style::Scientific(b"e"))
            }
        }
        impl UpperExp for $T {
            fn fmt(&self, f: &mut Formatter<'_>) -> Result {
                write(f, self.to_bits() as u64, &$FORMAT, Style::Scientific(b"E"))
            }
        }
    };
}
float!(f32 BINARY32);
float!(f64 BINARY64);
