//! ASCII operations, with the deprecated trait that predates the inherent methods.
pub use core::ascii::*;

use crate::common::{String, Vec};

pub trait AsciiExt {
    type Owned;
    fn is_ascii(&self) -> bool;
    fn to_ascii_uppercase(&self) -> Self::Owned;
    fn to_ascii_lowercase(&self) -> Self::Owned;
    fn eq_ignore_ascii_case(&self, other: &Self) -> bool;
    fn make_ascii_uppercase(&mut self);
    fn make_ascii_lowercase(&mut self);
}

macro_rules! use_inherent_methods {
    ($($type:ty => $owned:ty),*) => {$(
        impl AsciiExt for $type {
            type Owned = $owned;
            fn is_ascii(&self) -> bool { self.is_ascii() }
            fn to_ascii_uppercase(&self) -> $owned { self.to_ascii_uppercase() }
            fn to_ascii_lowercase(&self) -> $owned { self.to_ascii_lowercase() }
            fn eq_ignore_ascii_case(&self, other: &Self) -> bool { self.eq_ignore_ascii_case(other) }
            fn make_ascii_uppercase(&mut self) { self.make_ascii_uppercase() }
            fn make_ascii_lowercase(&mut self) { self.make_ascii_lowercase() }
        }
    )*};
}
use_inherent_methods!(u8 => u8, char => char, [u8] => Vec<u8>, str => String);
