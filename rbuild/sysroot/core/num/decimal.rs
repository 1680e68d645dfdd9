//! The decimal digits of a float, by Steele and White's exact method.

use super::big::Big;

/// An IEEE 754 binary format, whose values are handled as bits in a `u64`.
pub(crate) struct Format { pub(super) fraction_bits: u32, exponent_bits: u32 }

pub(crate) const BINARY32: Format = Format { fraction_bits: 23, exponent_bits: 8 };
pub(crate) const BINARY64: Format = Format { fraction_bits: 52, exponent_bits: 11 };

impl Format {
    pub(crate) fn sign_bit(&self) -> u64 { 1 << (self.fraction_bits + self.exponent_bits) }
    pub(crate) fn infinity(&self) -> u64 { self.sign_bit() - (1 << self.fraction_bits) }
    /// The binary exponent of the smallest subnormal.
    pub(super) fn min_exponent(&self) -> i32 { 2 - (1 << (self.exponent_bits - 1)) - self.fraction_bits as i32 }
    /// A finite, positive value as a mantissa and a power of two.
    pub(crate) fn decode(&self, bits: u64) -> (u64, i32) {
        let steps = (bits >> self.fraction_bits).saturating_sub(1);
        (bits - (steps << self.fraction_bits), self.min_exponent() + steps as i32)
    }
}

pub(crate) enum DigitLimit { Shortest, Significant(usize), Decimals(usize) }

/// The value `0.DIGITS * 10^point`; zero has no digits. No float has more than 767.
pub(crate) struct Digits { bytes: [u8; 772], pub(crate) len: usize, pub(crate) point: i32 }

/// Adds one to `digits`. On overflow, stores `100..` and returns true.
pub(crate) fn increment(digits: &mut [u8]) -> bool {
    let mut i = digits.len();
    while i != 0 {
        i -= 1;
        digits[i] += 1;
        if digits[i] <= b'9' { return false; }
        digits[i] = b'0';
    }
    digits[0] = b'1';
    true
}

impl Digits {
    #[inline] pub(crate) fn new() -> Digits { Digits { bytes: [0; 772], len: 0, point: 0 } }
    pub(crate) fn text(&self) -> &[u8] { self.bytes.split_at(self.len).0 }

    pub(crate) fn generate(&mut self, bits: u64, format: &Format, digit_limit: DigitLimit) {
        if bits == 0 { return; }
        let (mantissa, exponent) = format.decode(bits);
        if let DigitLimit::Shortest = digit_limit && self.generate_shortest_u64(mantissa, exponent, format) { return; }
        if let DigitLimit::Decimals(count) = digit_limit && self.generate_fixed_u128(mantissa, exponent, count) {
            return;
        }
        // The value is `rest / unit`. All terms are scaled by four, so that a quarter of the distance to the next
        // float is an integer.
        // 1233 / 4096 is just under log10(2), so `point` starts at or below its final value.
        self.point = ((exponent + 63 - mantissa.leading_zeros() as i32) * 1233) >> 12;
        let (mut rest, mut unit) = (Big::new(mantissa << 2), Big::new(4));
        self.scale(&mut rest, exponent);
        unit.shift_left(-exponent);
        unit.mul_pow10(self.point);
        let count = match digit_limit {
            DigitLimit::Shortest => {
                let gap_halves_below = mantissa == 1 << format.fraction_bits && exponent > format.min_exponent();
                let (mut below, mut above) = (Big::new(if gap_halves_below { 1 } else { 2 }), Big::new(2));
                self.scale(&mut below, exponent);
                self.scale(&mut above, exponent);
                return self.generate_shortest(&mut rest, &mut unit, &mut below, &mut above, (mantissa & 1) as i32);
            }
            DigitLimit::Significant(count) => {
                self.normalize(&rest, &Big::new(0), &mut unit, 0);
                count as i32
            }
            DigitLimit::Decimals(count) => {
                self.normalize(&rest, &Big::new(0), &mut unit, 0);
                self.point + count as i32
            }
        };
        while (self.len as i32) < count && !rest.is_zero() { self.push_digit(&mut rest, &unit); }
        let odd = self.len != 0 && self.bytes[self.len - 1] & 1 == 1;
        if count >= 0 && rest.compare_sum(&rest, &unit) >= !odd as i32 { self.round_up(); }
    }

    /// `generate_shortest` without bignums, for values from about 1/32 up to where floats have no fraction bits.
    fn generate_shortest_u64(&mut self, mantissa: u64, exponent: i32, format: &Format) -> bool {
        if exponent >= 0 || exponent < -58 { return false; }
        let shift = 2 - exponent;
        let (unit, whole) = (1u64 << shift, mantissa >> -exponent);
        let mut rest = (mantissa << 2) & (unit - 1);
        let (mut below, mut above) = (if mantissa == 1 << format.fraction_bits { 1 } else { 2 }, 2);
        let mut power = 1;
        while power <= whole {
            power *= 10;
            self.len += 1;
        }
        if whole != 0 { unsafe { crate::fmt::write_decimal_backward(self.bytes.as_mut_ptr().add(self.len), whole) }; }
        self.point = self.len as i32;
        // All integers in this range are floats, so only the value itself can lie within its rounding interval.
        if rest == 0 {
            while self.bytes[self.len - 1] == b'0' { self.len -= 1; }
            return true;
        }
        let inclusive = !mantissa & 1;
        loop {
            rest *= 10;
            below *= 10;
            above *= 10;
            let digit = (rest >> shift) as u8;
            rest &= unit - 1;
            let (can_stop, can_round_up) = (below + inclusive > rest, rest + above + inclusive > unit);
            if digit == 0 && self.len == 0 && !can_round_up {
                self.point -= 1;
                continue;
            }
            self.bytes[self.len] = b'0' + digit;
            self.len += 1;
            if can_round_up && (!can_stop || 2 * rest >= unit) { self.round_up(); }
            if can_stop || can_round_up { return true; }
        }
    }

    /// The value times `10^count`, rounded to even, if that is a nonzero `u64`.
    fn generate_fixed_u128(&mut self, mantissa: u64, exponent: i32, count: usize) -> bool {
        if exponent >= 0 || exponent < -120 || count > 19 { return false; }
        let scaled = mantissa as u128 * 10u64.pow(count as u32) as u128;
        let rounded = (scaled + (1 << (-exponent - 1)) - 1 + (scaled >> -exponent & 1)) >> -exponent;
        if rounded == 0 || rounded > u64::MAX as u128 { return false; }
        self.len = (rounded as u64).ilog10() as usize + 1;
        self.point = self.len as i32 - count as i32;
        unsafe { crate::fmt::write_decimal_backward(self.bytes.as_mut_ptr().add(self.len), rounded as u64) };
        true
    }

    fn scale(&self, numerator: &mut Big, exponent: i32) {
        numerator.shift_left(exponent);
        numerator.mul_pow10(-self.point);
    }

    fn normalize(&mut self, rest: &Big, above: &Big, unit: &mut Big, strict: i32) {
        while rest.compare_sum(above, unit) >= strict {
            unit.mul_add(10, 0);
            self.point += 1;
        }
    }

    /// Stops at the first digit within `below` and `above` of the value. The bounds are inclusive unless `strict`
    /// is 1.
    fn generate_shortest(&mut self, rest: &mut Big, unit: &mut Big, below: &mut Big, above: &mut Big, strict: i32) {
        self.normalize(rest, above, unit, strict);
        loop {
            self.push_digit(rest, unit);
            below.mul_add(10, 0);
            above.mul_add(10, 0);
            let (can_stop, can_round_up) = (below.compare(rest) >= strict, rest.compare_sum(above, unit) >= strict);
            if can_round_up && (!can_stop || rest.compare_sum(rest, unit) >= 0) { return self.round_up(); }
            if can_stop { return; }
        }
    }

    fn push_digit(&mut self, rest: &mut Big, unit: &Big) {
        rest.mul_add(10, 0);
        self.bytes[self.len] = b'0' + rest.divide(unit);
        self.len += 1;
    }

    fn round_up(&mut self) {
        if self.len == 0 || increment(self.bytes.split_at_mut(self.len).0) {
            self.bytes[0] = b'1';
            self.len = 1;
            self.point += 1;
        }
    }
}
