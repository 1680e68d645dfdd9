//! Reading and writing file descriptors, and the impls shared by the types that wrap one.
use super::{c, check_status, check_size};
use crate::io::{IoSlice, IoSliceMut, Result};
use crate::os::fd::OwnedFd;

const MAX_BUFFERS: usize = 1024;
pub const MSG_NOSIGNAL: i32 = 0x4000;

impl OwnedFd {
    pub(crate) fn read(&self, buf: &mut [u8]) -> Result<usize> {
        check_size(unsafe { c::read(self.fd, buf.as_mut_ptr(), buf.len()) })
    }
    pub(crate) fn write(&self, buf: &[u8]) -> Result<usize> {
        check_size(unsafe { c::write(self.fd, buf.as_ptr(), buf.len()) })
    }
    pub(crate) fn send(&self, buf: &[u8]) -> Result<usize> {
        check_size(unsafe { c::sendto(self.fd, buf.as_ptr(), buf.len(), MSG_NOSIGNAL, 0 as *const u8, 0) })
    }
    pub(crate) fn read_vectored(&self, bufs: &mut [IoSliceMut<'_>]) -> Result<usize> {
        check_size(unsafe { c::readv(self.fd, bufs.as_ptr() as *const u8, bufs.len().min(MAX_BUFFERS) as i32) })
    }
    pub(crate) fn write_vectored(&self, bufs: &[IoSlice<'_>]) -> Result<usize> {
        check_size(unsafe { c::writev(self.fd, bufs.as_ptr() as *const u8, bufs.len().min(MAX_BUFFERS) as i32) })
    }
    pub(crate) fn set_nonblocking(&self, nonblocking: bool) -> Result<()> {
        let flag = nonblocking as i32;
        check_status(unsafe { c::ioctl(self.fd, c::FIONBIO, &raw const flag) })
    }
}

// Each of these macros is for tuple structs around an `OwnedFd`.
macro_rules! owns_descriptor {
    ($($name:ident),*) => {$(
        impl crate::os::fd::AsRawFd for $name { fn as_raw_fd(&self) -> i32 { self.0.fd } }
        impl crate::os::fd::IntoRawFd for $name {
            fn into_raw_fd(self) -> i32 { core::mem::ManuallyDrop::new(self).0.fd }
        }
        impl crate::os::fd::FromRawFd for $name {
            unsafe fn from_raw_fd(fd: i32) -> $name { $name(unsafe { crate::os::fd::FromRawFd::from_raw_fd(fd) }) }
        }
        impl crate::os::fd::AsFd for $name {
            fn as_fd(&self) -> crate::os::fd::BorrowedFd<'_> { crate::os::fd::AsFd::as_fd(&self.0) }
        }
        alloc_crate::__impl_from! { [] OwnedFd => $name, |fd| $name(fd); [] $name => OwnedFd, |owner| owner.0; }
    )*};
}

macro_rules! reads_descriptor {
    ($($type:ty),*) => {$(
        impl crate::io::Read for $type {
            fn read(&mut self, buf: &mut [u8]) -> crate::io::Result<usize> { self.0.read(buf) }
            fn read_vectored(&mut self, bufs: &mut [crate::io::IoSliceMut<'_>]) -> crate::io::Result<usize> {
                self.0.read_vectored(bufs)
            }
        }
    )*};
}

macro_rules! writes_descriptor {
    ($write:ident: $($type:ty),*) => {$(
        impl crate::io::Write for $type {
            fn write(&mut self, buf: &[u8]) -> crate::io::Result<usize> { self.0.$write(buf) }
            fn write_vectored(&mut self, bufs: &[crate::io::IoSlice<'_>]) -> crate::io::Result<usize> {
                self.0.write_vectored(bufs)
            }
            fn flush(&mut self) -> crate::io::Result<()> { Ok(()) }
        }
    )*};
}
pub(crate) use {owns_descriptor, reads_descriptor, writes_descriptor};
