//! Correctly rounded parsing of floats.

use super::big::Big;
use super::decimal::{BINARY32, BINARY64, Format};
use crate::fmt;
use crate::str::FromStr;

/// No halfway point between two floats has more digits; later digits matter only as zero or nonzero.
const MAX_SIGNIFICANT_DIGITS: i64 = 770;

#[derive(Debug, Clone, PartialEq, Eq)] pub struct ParseFloatError { kind: FloatErrorKind }
#[derive(Debug, Clone, PartialEq, Eq)] enum FloatErrorKind { Empty, Invalid }

impl fmt::Display for ParseFloatError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(
            match self.kind {
                FloatErrorKind::Empty => "cannot parse float from empty string",
                FloatErrorKind::Invalid => "invalid float literal",
            }
        )
    }
}
impl crate::error::Error for ParseFloatError {}

impl FromStr for f32 {
    type Err = ParseFloatError;
    fn from_str(text: &str) -> Result<f32, ParseFloatError> {
        Ok(f32::from_bits(ok!(parse(text.as_bytes(), &BINARY32)) as u32))
    }
}

impl FromStr for f64 {
    type Err = ParseFloatError;
    fn from_str(text: &str) -> Result<f64, ParseFloatError> {
        Ok(f64::from_bits(ok!(parse(text.as_bytes(), &BINARY64))))
    }
}

fn parse(text: &[u8], format: &Format) -> Result<u64, ParseFloatError> {
    if text.is_empty() { return Err(ParseFloatError { kind: FloatErrorKind::Empty }); }
    let (negative, text) = split_sign(text);
    let magnitude = match parse_number(text, format) {
        Some(bits) => bits,
        None if text.eq_ignore_ascii_case(b"inf") || text.eq_ignore_ascii_case(b"infinity") => format.infinity(),
        None if text.eq_ignore_ascii_case(b"nan") => format.infinity() | 1 << (format.fraction_bits - 1),
        None => return Err(ParseFloatError { kind: FloatErrorKind::Invalid }),
    };
    Ok(if negative { magnitude | format.sign_bit() } else { magnitude })
}

fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    match text { [sign @ (b'+' | b'-'), rest @ ..] => (*sign == b'-', rest), _ => (false, text) }
}

fn split_digits(text: &[u8]) -> (&[u8], &[u8]) {
    let mut len = 0;
    while len < text.len() && text[len].is_ascii_digit() { len += 1; }
    text.split_at(len)
}

fn parse_exponent(text: &[u8]) -> Option<i64> {
    let (negative, text) = match text {
        [] => return Some(0),
        [b'e' | b'E', rest @ ..] => split_sign(rest),
        _ => return None,
    };
    if text.is_empty() || !split_digits(text).1.is_empty() { return None; }
    let mut exponent = 0;
    for digit in text { if exponent < 1 << 50 { exponent = exponent * 10 + (*digit - b'0') as i64; } }
    Some(if negative { -exponent } else { exponent })
}

fn parse_number(text: &[u8], format: &Format) -> Option<u64> {
    let (whole, rest) = split_digits(text);
    let (fraction, rest) = match rest { [b'.', rest @ ..] => split_digits(rest), _ => rest.split_at(0) };
    if whole.is_empty() && fraction.is_empty() { return None; }
    let mut exponent = some!(parse_exponent(rest)) - fraction.len() as i64;
    let (mut digits, mut small, mut count, mut inexact, mut i) = (Big::new(0), 0u64, 0, false, 0);
    while i < whole.len() + fraction.len() {
        let digit = if i < whole.len() { whole[i] } else { fraction[i - whole.len()] } - b'0';
        if count == MAX_SIGNIFICANT_DIGITS {
            inexact |= digit != 0;
            exponent += 1;
        } else if count != 0 || digit != 0 {
            digits.mul_add(10, digit as u32);
            small = small * 10 + digit as u64;
            count += 1;
        }
        i += 1;
    }
    if count == 0 || count + exponent < -330 { return Some(0); }
    if count + exponent > 310 { return Some(format.infinity()); }
    if count < 17 && let Some(bits) = try_fast_path(small, exponent, format) { return Some(bits); }
    if count < 20 && exponent < 0 && exponent > -20 { return Some(divide_words(small, -exponent as u32, format)); }
    Some(divide_exactly(&mut digits, exponent as i32, inexact, format))
}

/// If the digits and the power of ten are both exact floats, one hardware operation rounds correctly.
fn try_fast_path(digits: u64, exponent: i64, format: &Format) -> Option<u64> {
    let is_double = format.fraction_bits == BINARY64.fraction_bits;
    let mut left = exponent.unsigned_abs();
    if digits >> format.fraction_bits > 1 || left > if is_double { 22 } else { 10 } { return None; }
    let mut power = 1.0;
    while left != 0 {
        power *= 10.0;
        left -= 1;
    }
    // An `f64` has more than twice the mantissa bits of an `f32`, so double rounding is exact.
    let value = if exponent < 0 { digits as f64 / power } else { digits as f64 * power };
    Some(if is_double { value.to_bits() } else { (value as f32).to_bits() as u64 })
}

/// `digits / 10^decimals`, where both fit a `u64`. The quotient has over 60 bits, and its lowest is a sticky bit.
fn divide_words(digits: u64, decimals: u32, format: &Format) -> u64 {
    let (unit, shift) = (10u64.pow(decimals) as u128, 64 + digits.leading_zeros());
    let scaled = (digits as u128) << shift;
    let quotient = scaled / unit;
    let sticky = quotient | (quotient * unit != scaled) as u128;
    let dropped = 127 - sticky.leading_zeros() - format.fraction_bits;
    let mantissa = (sticky + (1 << (dropped - 1)) - 1 + (sticky >> dropped & 1)) >> dropped;
    (((dropped as i32 - shift as i32 - format.min_exponent()) as u64) << format.fraction_bits) + mantissa as u64
}

fn divide_exactly(rest: &mut Big, decimal_exponent: i32, inexact: bool, format: &Format) -> u64 {
    let mut unit = Big::new(1);
    rest.mul_pow10(decimal_exponent);
    unit.mul_pow10(-decimal_exponent);
    // Scale the quotient into [1, 2); `bit` is then the power of two of its next bit.
    let mut bit = rest.bit_len() - unit.bit_len();
    rest.shift_left(-bit);
    unit.shift_left(bit);
    if rest.compare(&unit) < 0 {
        rest.mul_add(2, 0);
        bit -= 1;
    }
    let last = (bit - format.fraction_bits as i32).max(format.min_exponent());
    if bit < last - 1 { return 0; }
    let mut mantissa = 0;
    while bit >= last {
        mantissa = mantissa << 1 | rest.divide(&unit) as u64;
        rest.mul_add(2, 0);
        bit -= 1;
    }
    let round_up = rest.divide(&unit) == 1 && (inexact || !rest.is_zero() || mantissa & 1 == 1);
    let bits = (((last - format.min_exponent()) as u64) << format.fraction_bits) + mantissa + round_up as u64;
    bits.min(format.infinity())
}
