//! `From` and `TryFrom` between primitive numbers.

use super::TryFromIntError;

/// Marks an integer type all of whose values fit the other, different type `T`.
pub trait Narrower<T> {}

macro_rules! lossless {
    ($($From:ident => $($To:ident)*;)*) => {
        $($(impl From<$From> for $To { #[inline] fn from(value: $From) -> $To { value as $To } })*)*
    };
}

macro_rules! integers {
    ($($From:ident => $($Wider:ident)*, $($Other:ident)*;)*) => {$(
        lossless!($From => $($Wider)*;);
        $(impl Narrower<$Wider> for $From {})*
        $(impl TryFrom<$From> for $Other {
            type Error = TryFromIntError;
            #[inline]
            fn try_from(value: $From) -> Result<$Other, TryFromIntError> {
                let cast = value as $Other;
                if cast as $From == value && (cast < 0) == (value < 0) { Ok(cast) } else { Err(TryFromIntError(())) }
            }
        })*
    )*};
}
integers! {
    u8 => u16 u32 u64 u128 usize i16 i32 i64 i128 isize, i8;
    u16 => u32 u64 u128 usize i32 i64 i128, u8 i8 i16 isize;
    u32 => u64 u128 i64 i128, u8 u16 usize i8 i16 i32 isize;
    u64 => u128 i128, u8 u16 u32 usize i8 i16 i32 i64 isize;
    u128 => , u8 u16 u32 u64 usize i8 i16 i32 i64 i128 isize;
    usize => , u8 u16 u32 u64 u128 i8 i16 i32 i64 i128 isize;
    i8 => i16 i32 i64 i128 isize, u8 u16 u32 u64 u128 usize;
    i16 => i32 i64 i128 isize, u8 u16 u32 u64 u128 usize i8;
    i32 => i64 i128, u8 u16 u32 u64 u128 usize i8 i16 isize;
    i64 => i128, u8 u16 u32 u64 u128 usize i8 i16 i32 isize;
    i128 => , u8 u16 u32 u64 u128 usize i8 i16 i32 i64 isize;
    isize => , u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128;
}
lossless! {
    bool => u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize;
    u8 => f32 f64; u16 => f32 f64; u32 => f64; i8 => f32 f64; i16 => f32 f64; i32 => f64; f32 => f64;
}

impl From<bool> for f32 { #[inline] fn from(value: bool) -> f32 { value as u8 as f32 } }
impl From<bool> for f64 { #[inline] fn from(value: bool) -> f64 { value as u8 as f64 } }

macro_rules! to_bool {
    ($($T:ident)*) => {$(
        impl TryFrom<$T> for bool {
            type Error = TryFromIntError;
            #[inline]
            fn try_from(value: $T) -> Result<bool, TryFromIntError> {
                if value & !1 == 0 { Ok(value == 1) } else { Err(TryFromIntError(())) }
            }
        }
    )*};
}
to_bool!(u8 u16 u32 u64 u128 i8 i16 i32 i64 i128);
