//! SipHash, as described by Aumasson and Bernstein.

use super::Hasher;
use crate::intrinsics::{offset, read, rotate_left};

macro_rules! round {
    ($a:ident $b:ident $c:ident $d:ident) => {
        $a += $b; $b = rotate_left($b, 13) ^ $a; $a = rotate_left($a, 32);
        $c += $d; $d = rotate_left($d, 16) ^ $c;
        $a += $d; $d = rotate_left($d, 21) ^ $a;
        $c += $b; $b = rotate_left($b, 17) ^ $c; $c = rotate_left($c, 32);
    };
}

/// SipHash-2-4 if `STRONG`, else SipHash-1-3. `tail` holds the last `length % 8` bytes.
#[derive(Clone, Debug)]
struct State<const STRONG: bool> { a: u64, b: u64, c: u64, d: u64, tail: u64, length: usize }

impl<const STRONG: bool> State<STRONG> {
    #[inline]
    const fn new(key0: u64, key1: u64) -> Self {
        let (a, b) = (key0 ^ 0x736f6d6570736575, key1 ^ 0x646f72616e646f6d);
        State { a, b, c: key0 ^ 0x6c7967656e657261, d: key1 ^ 0x7465646279746573, tail: 0, length: 0 }
    }

    fn compress(&mut self, word: u64) {
        let (mut a, mut b, mut c, mut d) = (self.a, self.b, self.c, self.d ^ word);
        round!(a b c d);
        if STRONG { round!(a b c d); }
        self.a = a ^ word;
        self.b = b;
        self.c = c;
        self.d = d;
    }

    /// Appends the low `size` bytes of `word`, whose other bytes are zero.
    fn push(&mut self, word: u64, size: usize) {
        let tail_len = self.length & 7;
        self.length += size;
        let joined = self.tail | word << (8 * tail_len);
        if tail_len + size < 8 {
            self.tail = joined;
        } else {
            self.tail = if tail_len == 0 { 0 } else { word >> (64 - 8 * tail_len) };
            self.compress(joined);
        }
    }

    fn write(&mut self, bytes: &[u8]) {
        let (mut at, mut left) = (bytes.as_ptr(), bytes.len());
        unsafe {
            while left >= 8 {
                self.push(read(at as *const u64), 8);
                at = offset(at, 8);
                left -= 8;
            }
            if left >= 4 {
                let high = read(offset(at, left as isize - 4) as *const u32) as u64;
                self.push(read(at as *const u32) as u64 | high << (8 * (left - 4)), left);
            } else if left > 0 {
                let (middle, last) = (*offset(at, (left >> 1) as isize) as u64, *offset(at, left as isize - 1) as u64);
                self.push(*at as u64 | middle << (8 * (left >> 1)) | last << (8 * (left - 1)), left);
            }
        }
    }

    fn finish(&self) -> u64 {
        let word = (self.length as u64) << 56 | self.tail;
        let (mut a, mut b, mut c, mut d) = (self.a, self.b, self.c, self.d ^ word);
        round!(a b c d);
        if STRONG { round!(a b c d); }
        a ^= word;
        c ^= 0xff;
        let mut rounds = if STRONG { 4 } else { 3 };
        while rounds != 0 {
            round!(a b c d);
            rounds -= 1;
        }
        a ^ b ^ c ^ d
    }
}

#[derive(Clone, Debug)] #[deprecated] pub struct SipHasher(State<true>);
#[derive(Clone, Debug)] #[doc(hidden)] #[unstable] pub struct SipHasher13(State<false>);

macro_rules! hasher {
    ($($Name:ident)*) => {$(
        impl $Name {
            #[inline] pub const fn new() -> Self { Self::new_with_keys(0, 0) }
            #[inline] pub const fn new_with_keys(key0: u64, key1: u64) -> Self { $Name(State::new(key0, key1)) }
        }
        impl Default for $Name { fn default() -> Self { Self::new() } }
        impl Hasher for $Name {
            #[inline] fn finish(&self) -> u64 { self.0.finish() }
            #[inline] fn write(&mut self, bytes: &[u8]) { self.0.write(bytes) }
            #[inline] fn write_u8(&mut self, i: u8) { self.0.push(i as u64, 1) }
            #[inline] fn write_u16(&mut self, i: u16) { self.0.push(i as u64, 2) }
            #[inline] fn write_u32(&mut self, i: u32) { self.0.push(i as u64, 4) }
            #[inline] fn write_u64(&mut self, i: u64) { self.0.push(i, 8) }
            #[inline] fn write_usize(&mut self, i: usize) { self.0.push(i as u64, 8) }
        }
    )*};
}
hasher!(SipHasher SipHasher13);
