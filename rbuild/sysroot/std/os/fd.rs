//! Owned and borrowed file descriptors.
use crate::common::*;
use crate::io::Result;
use crate::rc::Rc;
use crate::sys::{c, check};

pub type RawFd = i32;

#[repr(transparent)]
#[valid_range(0, 0xffff_fffe)]
#[derive(Debug)]
pub struct OwnedFd { pub(crate) fd: RawFd }

#[repr(transparent)]
#[valid_range(0, 0xffff_fffe)]
#[derive(Clone, Copy)]
struct NotMinusOne(RawFd);

#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct BorrowedFd<'fd> { fd: NotMinusOne, marker: PhantomData<&'fd OwnedFd> }

impl BorrowedFd<'_> {
    #[track_caller]
    pub const unsafe fn borrow_raw(fd: RawFd) -> Self {
        assert!(fd != -1, "fd != -1");
        BorrowedFd { fd: NotMinusOne(fd), marker: PhantomData }
    }
    /// The duplicate is at least 3, so it is never a standard descriptor.
    pub fn try_clone_to_owned(&self) -> Result<OwnedFd> {
        Ok(OwnedFd { fd: check(unsafe { c::fcntl(self.fd.0, c::F_DUPFD_CLOEXEC, 3) })? })
    }
}
__impl_fmt! { [] Debug for BorrowedFd<'_>, |this, f| f.debug_struct("BorrowedFd").field("fd", &this.fd.0).finish(); }

impl OwnedFd {
    pub fn try_clone(&self) -> Result<OwnedFd> { self.as_fd().try_clone_to_owned() }
}
impl Drop for OwnedFd {
    fn drop(&mut self) { unsafe { c::close(self.fd) }; }
}

pub trait AsRawFd { fn as_raw_fd(&self) -> RawFd; }
pub trait IntoRawFd { #[must_use] fn into_raw_fd(self) -> RawFd; }
pub trait FromRawFd { unsafe fn from_raw_fd(fd: RawFd) -> Self; }
pub trait AsFd { fn as_fd(&self) -> BorrowedFd<'_>; }

impl AsRawFd for RawFd { fn as_raw_fd(&self) -> RawFd { *self } }
impl IntoRawFd for RawFd { fn into_raw_fd(self) -> RawFd { self } }
impl FromRawFd for RawFd { unsafe fn from_raw_fd(fd: RawFd) -> RawFd { fd } }

impl AsRawFd for BorrowedFd<'_> { fn as_raw_fd(&self) -> RawFd { self.fd.0 } }
impl AsFd for BorrowedFd<'_> { fn as_fd(&self) -> BorrowedFd<'_> { *self } }

impl AsRawFd for OwnedFd { fn as_raw_fd(&self) -> RawFd { self.fd } }
impl IntoRawFd for OwnedFd { fn into_raw_fd(self) -> RawFd { core::mem::ManuallyDrop::new(self).fd } }
impl FromRawFd for OwnedFd {
    #[track_caller]
    unsafe fn from_raw_fd(fd: RawFd) -> OwnedFd { OwnedFd { fd: unsafe { BorrowedFd::borrow_raw(fd) }.fd.0 } }
}
impl AsFd for OwnedFd {
    fn as_fd(&self) -> BorrowedFd<'_> { BorrowedFd { fd: NotMinusOne(self.fd), marker: PhantomData } }
}

impl<T: AsRawFd> AsRawFd for Box<T> { fn as_raw_fd(&self) -> RawFd { T::as_raw_fd(self) } }
impl<T: AsRawFd> AsRawFd for Rc<T> { fn as_raw_fd(&self) -> RawFd { T::as_raw_fd(self) } }
impl<T: AsRawFd> AsRawFd for Arc<T> { fn as_raw_fd(&self) -> RawFd { T::as_raw_fd(self) } }

macro_rules! forward_through {
    ($($pointer:ty),*) => {
        $(impl<T: AsFd + ?Sized> AsFd for $pointer { fn as_fd(&self) -> BorrowedFd<'_> { T::as_fd(&**self) } })*
    };
}
forward_through!(&T, &mut T, Box<T>, Rc<T>, Arc<T>);
