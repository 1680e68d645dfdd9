//! Hashing values.

mod sip;

pub use crate::derives::Hash;
use crate::marker::PhantomData;
use crate::{fmt, slice};
pub use sip::{SipHasher, SipHasher13};

pub trait Hash {
    fn hash<H: Hasher>(&self, state: &mut H);
    fn hash_slice<H: Hasher>(data: &[Self], state: &mut H) where Self: Sized {
        for item in data { Self::hash(item, state) }
    }
}

pub trait Hasher {
    fn finish(&self) -> u64;
    fn write(&mut self, bytes: &[u8]);
    #[inline] fn write_u8(&mut self, i: u8) { self.write(&[i]) }
    #[inline] fn write_u16(&mut self, i: u16) { self.write(&i.to_ne_bytes()) }
    #[inline] fn write_u32(&mut self, i: u32) { self.write(&i.to_ne_bytes()) }
    #[inline] fn write_u64(&mut self, i: u64) { self.write(&i.to_ne_bytes()) }
    #[inline] fn write_u128(&mut self, i: u128) { self.write(&i.to_ne_bytes()) }
    #[inline] fn write_usize(&mut self, i: usize) { self.write(&i.to_ne_bytes()) }
    #[inline] fn write_i8(&mut self, i: i8) { self.write_u8(i as u8) }
    #[inline] fn write_i16(&mut self, i: i16) { self.write_u16(i as u16) }
    #[inline] fn write_i32(&mut self, i: i32) { self.write_u32(i as u32) }
    #[inline] fn write_i64(&mut self, i: i64) { self.write_u64(i as u64) }
    #[inline] fn write_i128(&mut self, i: i128) { self.write_u128(i as u128) }
    #[inline] fn write_isize(&mut self, i: isize) { self.write_usize(i as usize) }
}

macro_rules! integers {
    ($($T:ident $write:ident)*) => {
        impl<H: Hasher + ?Sized> Hasher for &mut H {
            fn finish(&self) -> u64 { H::finish(self) }
            fn write(&mut self, bytes: &[u8]) { H::write(self, bytes) }
            $(fn $write(&mut self, i: $T) { H::$write(self, i) })*
        }
        $(impl Hash for $T {
            #[inline] fn hash<H: Hasher>(&self, state: &mut H) { state.$write(*self) }
            #[inline] fn hash_slice<H: Hasher>(data: &[$T], state: &mut H) { state.write(unsafe { bytes_of(data) }) }
        })*
    };
}
integers! {
    u8 write_u8 u16 write_u16 u32 write_u32 u64 write_u64 u128 write_u128 usize write_usize
    i8 write_i8 i16 write_i16 i32 write_i32 i64 write_i64 i128 write_i128 isize write_isize
}

#[inline]
unsafe fn bytes_of<T>(data: &[T]) -> &[u8] {
    unsafe { slice::from_raw_parts(data.as_ptr() as *const u8, size_of_val(data)) }
}

impl Hash for bool { #[inline] fn hash<H: Hasher>(&self, state: &mut H) { state.write_u8(*self as u8) } }
impl Hash for char { #[inline] fn hash<H: Hasher>(&self, state: &mut H) { state.write_u32(*self as u32) } }
impl Hash for () { #[inline] fn hash<H: Hasher>(&self, _: &mut H) {} }
impl Hash for ! { fn hash<H: Hasher>(&self, _: &mut H) {} }
impl Hash for str {
    #[inline] fn hash<H: Hasher>(&self, state: &mut H) { state.write(self.as_bytes()); state.write_u8(0xff) }
}
impl<T: Hash> Hash for [T] {
    #[inline] fn hash<H: Hasher>(&self, state: &mut H) { state.write_usize(self.len()); T::hash_slice(self, state) }
}
impl<T: ?Sized + Hash> Hash for &T { #[inline] fn hash<H: Hasher>(&self, state: &mut H) { T::hash(*self, state) } }
impl<T: ?Sized + Hash> Hash for &mut T {
    #[inline] fn hash<H: Hasher>(&self, state: &mut H) { T::hash(&**self, state) }
}

pub trait BuildHasher {
    type Hasher: Hasher;
    fn build_hasher(&self) -> Self::Hasher;
    fn hash_one<T: Hash>(&self, value: T) -> u64 where Self: Sized {
        let mut hasher = self.build_hasher();
        T::hash(&value, &mut hasher);
        hasher.finish()
    }
}

pub struct BuildHasherDefault<H>(PhantomData<fn() -> H>);

impl<H> BuildHasherDefault<H> { pub const fn new() -> Self { BuildHasherDefault(PhantomData) } }

impl<H: Default + Hasher> BuildHasher for BuildHasherDefault<H> {
    type Hasher = H;
    #[inline] fn build_hasher(&self) -> H { H::default() }
}

impl<H> Clone for BuildHasherDefault<H> { fn clone(&self) -> Self { Self::new() } }
impl<H> Default for BuildHasherDefault<H> { fn default() -> Self { Self::new() } }
impl<H> PartialEq for BuildHasherDefault<H> { fn eq(&self, _: &Self) -> bool { true } }
impl<H> Eq for BuildHasherDefault<H> {}
impl<H> fmt::Debug for BuildHasherDefault<H> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result { f.write_str("BuildHasherDefault") }
}
