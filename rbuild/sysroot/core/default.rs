//! Default values.

pub use crate::derives::Default;

pub trait Default: Sized { fn default() -> Self; }

macro_rules! defaults {
    ($value:expr => $($type:ty)*) => { $(impl Default for $type { #[inline] fn default() -> Self { $value } })* };
}
defaults!(0 => u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);
defaults!(0.0 => f32 f64);
defaults!(false => bool);
defaults!('\0' => char);
defaults!(() => ());
