//! The representation of `io::Error`: one nonzero word, so that `io::Result<()>` is returned in a register.
use super::ErrorKind;
use crate::common::*;
use core::intrinsics::{forget, transmute};
use core::marker::PhantomData;

pub type Cause = Box<dyn core::error::Error + Send + Sync>;

pub struct Custom { pub kind: ErrorKind, pub cause: Cause }

pub enum Repr { Os(i32), Kind(ErrorKind), Message(ErrorKind, &'static &'static str), Custom(*mut Custom) }

const CUSTOM: usize = 0;
const OS: usize = 1;
const KIND: usize = 2;
const MESSAGE: usize = 3;

/// The low two bits are the tag. An address is stored unshifted, a kind in the top byte, a code in the upper half.
#[nonzero]
pub struct Packed(usize, PhantomData<Box<Custom>>);

impl Packed {
    /// Takes ownership of the box of a `Custom`.
    pub fn new(repr: Repr) -> Packed {
        let word = match repr {
            Repr::Os(code) => (code as usize) << 32 | OS,
            Repr::Kind(kind) => (kind as usize) << 56 | KIND,
            Repr::Message(kind, text) => (kind as usize) << 56 | text as *const &str as usize | MESSAGE,
            Repr::Custom(custom) => custom as usize,
        };
        Packed(word, PhantomData)
    }
    pub fn get(&self) -> Repr {
        let (word, top) = (self.0, (self.0 >> 56) as u8);
        unsafe {
            match word & 3 {
                OS => Repr::Os((word >> 32) as i32),
                KIND => Repr::Kind(transmute(top)),
                MESSAGE => Repr::Message(transmute(top), transmute((word ^ MESSAGE) << 8 >> 8)),
                _ => Repr::Custom(word as *mut Custom),
            }
        }
    }
    pub fn into_custom(self) -> Result<Custom, Packed> {
        let Repr::Custom(custom) = self.get() else { return Err(self) };
        forget(self);
        Ok(*unsafe { Box::from_raw(custom) })
    }
}

impl Drop for Packed {
    fn drop(&mut self) { if self.0 & 3 == CUSTOM { drop(unsafe { Box::from_raw(self.0 as *mut Custom) }) } }
}
