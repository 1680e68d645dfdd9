//! The types of C on 64-bit Linux.

pub mod c_str;

pub use c_str::{CStr, FromBytesUntilNulError, FromBytesWithNulError};

pub type c_char = cfg_select! { target_arch = "aarch64" => { u8 } _ => { i8 } };
pub type c_schar = i8;
pub type c_uchar = u8;
pub type c_short = i16;
pub type c_ushort = u16;
pub type c_int = i32;
pub type c_uint = u32;
pub type c_long = i64;
pub type c_ulong = u64;
pub type c_longlong = i64;
pub type c_ulonglong = u64;
pub type c_float = f32;
pub type c_double = f64;

#[repr(u8)]
pub enum c_void { #[doc(hidden)] #[unstable] __First, #[doc(hidden)] #[unstable] __Second }
debug_fields!([] c_void {});
