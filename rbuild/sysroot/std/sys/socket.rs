//! Sockets of any family, as operations on a descriptor.
use super::fd::MSG_NOSIGNAL;
use super::{c, check, check_status, check_size, retry};
use crate::io::{Error, Result};
use crate::os::fd::OwnedFd;
use core::time::Duration;

pub const STREAM: i32 = 1;
pub const DATAGRAM: i32 = 2;
pub const PEEK: i32 = 2;

/// A socket option: its level and its name.
pub type SocketOption = (i32, i32);

pub const REUSE_ADDRESS: SocketOption = (1, 2);
pub const PENDING_ERROR: SocketOption = (1, 4);
pub const READ_TIMEOUT: SocketOption = (1, 20);
pub const WRITE_TIMEOUT: SocketOption = (1, 21);

/// A `struct sockaddr_storage` with the length in use.
#[repr(C, align(8))]
#[derive(Clone)]
pub struct RawAddress { pub bytes: [u8; 128], pub len: u32 }

impl RawAddress {
    pub fn new(family: u8, len: usize) -> RawAddress {
        let mut address = RawAddress { bytes: [0; 128], len: len as u32 };
        address.bytes[0] = family;
        address
    }
    pub fn family(&self) -> u8 { self.bytes[0] }
    pub fn write_field(&mut self, at: usize, field: &[u8]) { self.bytes[at..at + field.len()].copy_from_slice(field) }
    fn receive(fill: &mut dyn FnMut(*mut u8, *mut u32) -> isize) -> Result<(usize, RawAddress)> {
        let mut address = RawAddress::new(0, 128);
        Ok((check_size(fill(address.bytes.as_mut_ptr(), &raw mut address.len))?, address))
    }
}

impl OwnedFd {
    pub(crate) fn socket(family: u8, kind: i32) -> Result<OwnedFd> {
        Ok(OwnedFd { fd: check(unsafe { c::socket(family as i32, kind | c::O_CLOEXEC, 0) })? })
    }
    pub(crate) fn bind(&self, address: &RawAddress) -> Result<()> {
        check_status(unsafe { c::bind(self.fd, address.bytes.as_ptr(), address.len) })
    }
    pub(crate) fn connect(&self, address: &RawAddress) -> Result<()> {
        retry(&mut || unsafe { c::connect(self.fd, address.bytes.as_ptr(), address.len) }).map(drop)
    }
    pub(crate) fn listen(&self) -> Result<()> { check_status(unsafe { c::listen(self.fd, -1) }) }
    pub(crate) fn accept(&self) -> Result<(OwnedFd, RawAddress)> {
        let mut peer = RawAddress::new(0, 128);
        let fd = retry(
            &mut || unsafe { c::accept4(self.fd, peer.bytes.as_mut_ptr(), &raw mut peer.len, c::O_CLOEXEC) }
        )?;
        Ok((OwnedFd { fd }, peer))
    }
    pub(crate) fn local_address(&self) -> Result<RawAddress> {
        Ok(RawAddress::receive(&mut |bytes, len| unsafe { c::getsockname(self.fd, bytes, len) as isize })?.1)
    }
    pub(crate) fn peer_address(&self) -> Result<RawAddress> {
        Ok(RawAddress::receive(&mut |bytes, len| unsafe { c::getpeername(self.fd, bytes, len) as isize })?.1)
    }
    pub(crate) fn receive_from(&self, buf: &mut [u8], flags: i32) -> Result<(usize, RawAddress)> {
        RawAddress::receive(
            &mut |bytes, len| unsafe { c::recvfrom(self.fd, buf.as_mut_ptr(), buf.len(), flags, bytes, len) }
        )
    }
    pub(crate) fn send_to(&self, buf: &[u8], address: &RawAddress) -> Result<usize> {
        check_size(
            unsafe { c::sendto(self.fd, buf.as_ptr(), buf.len(), MSG_NOSIGNAL, address.bytes.as_ptr(), address.len) }
        )
    }
    pub(crate) fn shutdown(&self, how: crate::net::Shutdown) -> Result<()> {
        check_status(unsafe { c::shutdown(self.fd, how as i32) })
    }

    pub(crate) fn set<T>(&self, (level, name): SocketOption, value: T) -> Result<()> {
        check_status(
            unsafe { c::setsockopt(self.fd, level, name, &raw const value as *const u8, size_of::<T>() as u32) }
        )
    }
    pub(crate) fn get<T: Default>(&self, (level, name): SocketOption) -> Result<T> {
        let (mut value, mut len) = (T::default(), size_of::<T>() as u32);
        check(unsafe { c::getsockopt(self.fd, level, name, &raw mut value as *mut u8, &mut len) })?;
        Ok(value)
    }
    pub(crate) fn take_error(&self) -> Result<Option<Error>> {
        Ok(match self.get::<i32>(PENDING_ERROR)? { 0 => None, code => Some(Error::from_raw_os_error(code)) })
    }
    // The kernel takes seconds and microseconds, and zero for no timeout.
    pub(crate) fn set_timeout(&self, option: SocketOption, timeout: Option<Duration>) -> Result<()> {
        let Some(timeout) = timeout else { return self.set(option, [0i64; 2]) };
        let time = super::futex::timespec(nonzero(timeout)?.max(Duration::from_micros(1)));
        self.set(option, [time.seconds, time.nanos / 1000])
    }
    pub(crate) fn timeout(&self, option: SocketOption) -> Result<Option<Duration>> {
        Ok(match self.get::<[i64; 2]>(option)? {
            [0, 0] => None,
            [seconds, micros] => Some(Duration::new(seconds as u64, micros as u32 * 1000)),
        })
    }
}

pub fn nonzero(timeout: Duration) -> Result<Duration> {
    if timeout.is_zero() { Err(Error::invalid_input(&"cannot set a 0 duration timeout")) } else { Ok(timeout) }
}

// The methods that sockets share. Expects a `SocketAddr` that `decode` makes from a `RawAddress`.
macro_rules! socket_methods {
    () => {
        pub fn local_addr(&self) -> Result<SocketAddr> { decode(self.0.local_address()?) }
        pub fn try_clone(&self) -> Result<Self> { self.0.try_clone().map(Self) }
        pub fn take_error(&self) -> Result<Option<crate::io::Error>> { self.0.take_error() }
        pub fn set_nonblocking(&self, nonblocking: bool) -> Result<()> { self.0.set_nonblocking(nonblocking) }
    };
    (connected) => {
        socket_methods!();
        pub fn peer_addr(&self) -> Result<SocketAddr> { decode(self.0.peer_address()?) }
        pub fn set_read_timeout(&self, timeout: Option<Duration>) -> Result<()> {
            self.0.set_timeout(socket::READ_TIMEOUT, timeout)
        }
        pub fn set_write_timeout(&self, timeout: Option<Duration>) -> Result<()> {
            self.0.set_timeout(socket::WRITE_TIMEOUT, timeout)
        }
        pub fn read_timeout(&self) -> Result<Option<Duration>> { self.0.timeout(socket::READ_TIMEOUT) }
        pub fn write_timeout(&self) -> Result<Option<Duration>> { self.0.timeout(socket::WRITE_TIMEOUT) }
    };
}

// `accept`, and the infinite iterator over it.
macro_rules! accepts {
    ($listener:ident, $stream:ident) => {
        impl $listener {
            pub fn accept(&self) -> Result<($stream, SocketAddr)> {
                let (fd, peer) = self.0.accept()?;
                Ok(($stream(fd), decode(peer)?))
            }
            pub fn incoming(&self) -> Incoming<'_> { Incoming { listener: self } }
        }

        #[derive(Debug)]
        pub struct Incoming<'a> { listener: &'a $listener }

        impl Iterator for Incoming<'_> {
            type Item = Result<$stream>;
            fn next(&mut self) -> Option<Result<$stream>> { Some(self.listener.0.accept().map(|(fd, _)| $stream(fd))) }
        }
        impl core::iter::FusedIterator for Incoming<'_> {}
    };
}
pub(crate) use {accepts, socket_methods};
