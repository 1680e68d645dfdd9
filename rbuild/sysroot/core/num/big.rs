//! Unsigned integers wide enough for exact conversion between floats and decimal text.

/// The largest operand is in parsing: a divisor of up to 10^1124, shifted by a mantissa's width.
const LIMBS: usize = 124;

/// The first `len` limbs are in use, least significant first, and the last of them is not zero.
pub(super) struct Big { limbs: [u32; LIMBS], len: usize }

impl Big {
    pub(super) fn new(value: u64) -> Big {
        let mut big = Big { limbs: [0; LIMBS], len: if value == 0 { 0 } else if value >> 32 == 0 { 1 } else { 2 } };
        big.limbs[0] = value as u32;
        big.limbs[1] = (value >> 32) as u32;
        big
    }

    #[inline] pub(super) fn is_zero(&self) -> bool { self.len == 0 }
    pub(super) fn bit_len(&self) -> i32 {
        if self.len == 0 { 0 } else { 32 * self.len as i32 - self.limbs[self.len - 1].leading_zeros() as i32 }
    }

    pub(super) fn mul_add(&mut self, factor: u32, addend: u32) {
        let (mut carry, mut i) = (addend as u64, 0);
        while i < self.len {
            carry += self.limbs[i] as u64 * factor as u64;
            self.limbs[i] = carry as u32;
            carry >>= 32;
            i += 1;
        }
        if carry != 0 {
            self.limbs[i] = carry as u32;
            self.len += 1;
        }
    }

    pub(super) fn mul_pow10(&mut self, mut exponent: i32) {
        while exponent > 0 {
            self.mul_add(if exponent >= 9 { 1_000_000_000 } else { 10 }, 0);
            exponent -= if exponent >= 9 { 9 } else { 1 };
        }
    }

    /// Multiplies by `2^bits`; a negative `bits` has no effect.
    pub(super) fn shift_left(&mut self, bits: i32) {
        if bits <= 0 || self.len == 0 { return; }
        self.mul_add(1 << (bits & 31), 0);
        let whole = bits as usize >> 5;
        let first = self.limbs.as_mut_ptr();
        self.len += whole;
        assert!(self.len <= LIMBS);
        unsafe {
            first.copy_to(first.add(whole), self.len - whole);
            first.write_bytes(0, whole);
        }
    }

    /// The sign of `self - other`.
    pub(super) fn compare(&self, other: &Big) -> i32 {
        if self.len != other.len { return if self.len < other.len { -1 } else { 1 }; }
        let mut i = self.len;
        while i != 0 {
            i -= 1;
            if self.limbs[i] != other.limbs[i] { return if self.limbs[i] < other.limbs[i] { -1 } else { 1 }; }
        }
        0
    }

    /// The sign of `self + addend - other`.
    pub(super) fn compare_sum(&self, addend: &Big, other: &Big) -> i32 {
        let (mut carry, mut remains, mut i) = (0i64, 0, 0);
        while i < self.len || i < addend.len || i < other.len {
            carry += self.limbs[i] as i64 + addend.limbs[i] as i64 - other.limbs[i] as i64;
            remains |= carry as u32;
            carry >>= 32;
            i += 1;
        }
        if carry != 0 { carry as i32 } else { (remains != 0) as i32 }
    }

    /// Replaces `self` with the remainder and returns the quotient, which must be small.
    pub(super) fn divide(&mut self, divisor: &Big) -> u8 {
        let mut quotient = 0;
        while self.compare(divisor) >= 0 {
            let (mut carry, mut i) = (0i64, 0);
            while i < self.len {
                carry += self.limbs[i] as i64 - divisor.limbs[i] as i64;
                self.limbs[i] = carry as u32;
                carry >>= 32;
                i += 1;
            }
            while self.len != 0 && self.limbs[self.len - 1] == 0 { self.len -= 1; }
            quotient += 1;
        }
        quotient
    }
}
