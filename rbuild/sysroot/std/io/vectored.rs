//! Buffers for vectored I/O, laid out like `struct iovec`.
use super::Result;
use crate::common::*;
use core::ops::{Deref, DerefMut};

macro_rules! io_slice {
    ($name:ident, $($mutable:tt)?) => {
        #[repr(C)]
        pub struct $name<'a> { start: *mut u8, len: usize, marker: PhantomData<&'a $($mutable)? [u8]> }

        unsafe impl Send for $name<'_> {}
        unsafe impl Sync for $name<'_> {}

        impl<'a> $name<'a> {
            pub fn new(buf: &'a $($mutable)? [u8]) -> $name<'a> {
                $name { len: buf.len(), start: buf.as_ptr() as *mut u8, marker: PhantomData }
            }
            pub fn advance(&mut self, count: usize) {
                assert!(count <= self.len, concat!("advancing ", stringify!($name), " beyond its length"));
                (self.start, self.len) = (self.start.wrapping_add(count), self.len - count);
            }
            pub fn advance_slices(bufs: &mut &mut [$name<'a>], mut count: usize) {
                while !bufs.is_empty() && bufs[0].len <= count {
                    count -= bufs[0].len;
                    *bufs = &mut core::mem::take(bufs)[1..];
                }
                match bufs.first_mut() {
                    Some(first) => first.advance(count),
                    None => assert!(count == 0, "advancing io slices beyond their length"),
                }
            }
        }
        impl Deref for $name<'_> {
            type Target = [u8];
            fn deref(&self) -> &[u8] { unsafe { core::slice::from_raw_parts(self.start, self.len) } }
        }
        __impl_fmt! { [] Debug for $name<'_>, |this, f| Debug::fmt(&**this, f); }
    };
}
io_slice!(IoSlice,);
io_slice!(IoSliceMut, mut);

impl Copy for IoSlice<'_> {}
__impl_clone! { [] IoSlice<'_>, |this| *this; }
impl DerefMut for IoSliceMut<'_> {
    fn deref_mut(&mut self) -> &mut [u8] { unsafe { core::slice::from_raw_parts_mut(self.start, self.len) } }
}

// For in-memory readers and writers, which never block: process buffers until a transfer is short.
pub fn read_each(bufs: &mut [IoSliceMut<'_>], read: &mut dyn FnMut(&mut [u8]) -> Result<usize>) -> Result<usize> {
    let mut total = 0;
    for buf in bufs {
        let count = read(buf)?;
        total += count;
        if count < buf.len { break; }
    }
    Ok(total)
}

pub fn write_each(bufs: &[IoSlice<'_>], write: &mut dyn FnMut(&[u8]) -> Result<usize>) -> Result<usize> {
    let mut total = 0;
    for buf in bufs {
        let count = write(buf)?;
        total += count;
        if count < buf.len { break; }
    }
    Ok(total)
}

// `Read` or `Write` for a type that never blocks, from the body of `read` or `write`.
macro_rules! in_memory {
    ($([$($generics:tt)*] $trait:ident for $type:ty, |$this:pat_param, $buf:ident| $body:expr;)*) => {$(
        impl<$($generics)*> $trait for $type { in_memory!(@$trait $this, $buf, $body); }
    )*};
    (@Read $this:pat_param, $buf:ident, $body:expr) => {
        fn read(&mut self, $buf: &mut [u8]) -> Result<usize> { let $this = self; $body }
        fn read_vectored(&mut self, bufs: &mut [super::IoSliceMut<'_>]) -> Result<usize> {
            super::vectored::read_each(bufs, &mut |buf| self.read(buf))
        }
    };
    (@Write $this:pat_param, $buf:ident, $body:expr) => {
        fn write(&mut self, $buf: &[u8]) -> Result<usize> { let $this = self; $body }
        fn write_vectored(&mut self, bufs: &[super::IoSlice<'_>]) -> Result<usize> {
            super::vectored::write_each(bufs, &mut |buf| self.write(buf))
        }
        fn flush(&mut self) -> Result<()> { Ok(()) }
    };
}
pub(super) use in_memory;
