//! The default hasher. With random keys it is one keyed, folded multiplication for each word of input. Without, its
//! results can be printed and stored, so it is SipHash-1-3, which matches rustc's builds.
pub use core::hash::*;

use crate::common::*;
use core::intrinsics::{offset, ptr_from_parts, read};
use core::mem::MaybeUninit;

// Arbitrary constants: digits of pi.
const KEY: u64 = 0x1319_8a2e_0370_7345;
const FINISH: u64 = 0xa409_3822_299f_31d1;

#[inline]
fn fold(a: u64, b: u64) -> u64 {
    let product = a as u128 * b as u128;
    product as u64 ^ (product >> 64) as u64
}

#[derive(Clone)]
pub struct RandomState { seed: u64, key: u64 }

impl RandomState {
    #[must_use] pub fn new() -> RandomState {
        #[thread_local]
        static mut SECRET: [u64; 2] = [0, 0];
        crate::rt::report_event(crate::rt::Event::HashSeedUsed);
        unsafe {
            if SECRET[1] == 0 {
                if crate::sys::c::getentropy(&raw mut SECRET as *mut u8, 16) != 0 {
                    panic!("failed to generate random data")
                }
                SECRET[1] |= 1;
            }
            SECRET[0] += 1;
            RandomState { seed: fold(SECRET[0], KEY), key: SECRET[1] }
        }
    }
}

impl BuildHasher for RandomState {
    type Hasher = DefaultHasher;
    #[inline]
    fn build_hasher(&self) -> DefaultHasher {
        DefaultHasher { state: self.seed, key: self.key, write_sip: None, sip: MaybeUninit::uninit() }
    }
}

/// `sip` is in use if `write_sip` is set. That is a pointer so that a program with only maps links none of it.
pub struct DefaultHasher { state: u64, key: u64, write_sip: Option<WriteSip>, sip: MaybeUninit<SipHasher13> }

/// Hashes `bytes`, or returns the final hash if it is `None`.
type WriteSip = fn(*mut SipHasher13, Option<&[u8]>) -> u64;

fn write_sip(sip: *mut SipHasher13, bytes: Option<&[u8]>) -> u64 {
    match bytes { Some(bytes) => unsafe { (*sip).write(bytes); 0 }, None => unsafe { (*sip).finish() } }
}

impl DefaultHasher {
    #[must_use] pub fn new() -> DefaultHasher {
        DefaultHasher { state: 0, key: 0, write_sip: Some(write_sip), sip: MaybeUninit::new(SipHasher13::new()) }
    }
    /// The low `size` bytes of `word`.
    fn write_word(&mut self, word: u64, size: usize) {
        if let None = self.write_sip { self.mix(word) } else { self.write_low_bytes(word, size) }
    }
    fn write_low_bytes(&mut self, word: u64, size: usize) {
        self.write(unsafe { &*ptr_from_parts::<[u8]>(&raw const word as *const (), size) })
    }
    #[inline]
    fn mix(&mut self, word: u64) { self.state = fold(self.state ^ word, self.key) }
}

impl Clone for DefaultHasher { fn clone(&self) -> DefaultHasher { unsafe { read(self) } } }

macro_rules! write_words {
    ($($method:ident $type:ty),*) => {$(
        #[inline]
        fn $method(&mut self, value: $type) { self.write_word(value as u64, size_of::<$type>()) }
    )*};
}

impl Hasher for DefaultHasher {
    write_words!(write_u8 u8, write_u16 u16, write_u32 u32, write_u64 u64, write_usize usize);
    write_words!(write_i8 i8, write_i16 i16, write_i32 i32, write_i64 i64, write_isize isize);
    fn write(&mut self, bytes: &[u8]) {
        if let Some(write_sip) = self.write_sip {
            write_sip(&raw mut self.sip as _, Some(bytes));
            return;
        }
        let (mut next, mut left) = (bytes as *const [u8] as *const u8, bytes.len());
        unsafe {
            while left >= 8 {
                self.mix(read(next as *const u64));
                next = offset(next, 8);
                left -= 8;
            }
            let mut tail = left as u64;
            while left > 0 {
                left -= 1;
                tail = tail << 8 | *offset(next, left as isize) as u64;
            }
            self.mix(tail | (bytes.len() as u64) << 59);
        }
    }
    fn finish(&self) -> u64 {
        match self.write_sip {
            Some(write_sip) => write_sip(&raw const self.sip as _, None),
            None => fold(self.state, FINISH),
        }
    }
}

__impl_default! { [] RandomState = RandomState::new(); [] DefaultHasher = DefaultHasher::new(); }
__impl_fmt! {
    [] Debug for RandomState, |_, f| f.debug_struct("RandomState").finish_non_exhaustive();
    [] Debug for DefaultHasher, |_, f| f.debug_tuple("DefaultHasher").finish_non_exhaustive();
}
