//! `TcpStream`, `TcpListener` and `UdpSocket`.
use super::address::{decode, encode, try_each};
use super::{Ipv4Addr, Ipv6Addr, Shutdown, SocketAddr, ToSocketAddrs};
use crate::common::*;
use crate::io::{Error, ErrorKind, Result};
use crate::os::fd::OwnedFd;
use crate::sys::fd::{owns_descriptor, reads_descriptor, writes_descriptor};
use crate::sys::socket::{self, DATAGRAM, PEEK, REUSE_ADDRESS, RawAddress, STREAM, accepts, socket_methods};
use crate::sys::{c, retry};
use crate::time::Instant;

pub struct TcpStream(pub(crate) OwnedFd);
pub struct TcpListener(OwnedFd);
pub struct UdpSocket(OwnedFd);

// Socket options that hold an `int`: `getter setter: type = (level, name)`.
macro_rules! options {
    ($($get:ident $set:ident: $type:ident = $setting:expr;)*) => {$(
        pub fn $set(&self, value: $type) -> Result<()> { self.0.set($setting, value as i32) }
        pub fn $get(&self) -> Result<$type> { Ok(options!(@$type self.0.get::<i32>($setting)?)) }
    )*};
    (@bool $value:expr) => { $value != 0 };
    (@u32 $value:expr) => { $value as u32 };
}

impl TcpStream {
    pub fn connect<A: ToSocketAddrs>(addresses: A) -> Result<TcpStream> { try_each(addresses, &TcpStream::connect_to) }
    fn connect_to(address: &RawAddress) -> Result<TcpStream> {
        let fd = OwnedFd::socket(address.family(), STREAM)?;
        fd.connect(address)?;
        Ok(TcpStream(fd))
    }
    pub fn connect_timeout(address: &SocketAddr, timeout: Duration) -> Result<TcpStream> {
        let (address, timeout, start) = (encode(address), socket::nonzero(timeout)?, Instant::now());
        let fd = OwnedFd::socket(address.family(), STREAM)?;
        fd.set_nonblocking(true)?;
        if let Err(error) = fd.connect(&address) {
            if error.raw_os_error() != Some(c::EINPROGRESS) { return Err(error); }
            let mut watched = c::PollFd { fd: fd.fd, events: c::POLLOUT, returned_events: 0 };
            let left_ms = || timeout.saturating_sub(start.elapsed()).as_millis().clamp(1, i32::MAX as u128) as i32;
            if retry(&mut || unsafe { c::poll(&mut watched, 1, left_ms()) })? == 0 {
                return Err(Error::message(ErrorKind::TimedOut, &"connection timed out"));
            }
            if let Some(error) = fd.take_error()? { return Err(error); }
        }
        fd.set_nonblocking(false)?;
        Ok(TcpStream(fd))
    }
    pub fn shutdown(&self, how: Shutdown) -> Result<()> { self.0.shutdown(how) }
    pub fn peek(&self, buf: &mut [u8]) -> Result<usize> { Ok(self.0.receive_from(buf, PEEK)?.0) }
    socket_methods!(connected);
    options! { nodelay set_nodelay: bool = (6, 1); ttl set_ttl: u32 = (0, 2); }
}

impl TcpListener {
    pub fn bind<A: ToSocketAddrs>(addresses: A) -> Result<TcpListener> { try_each(addresses, &TcpListener::bind_to) }
    fn bind_to(address: &RawAddress) -> Result<TcpListener> {
        let fd = OwnedFd::socket(address.family(), STREAM)?;
        fd.set(REUSE_ADDRESS, 1i32)?;
        fd.bind(address)?;
        fd.listen()?;
        Ok(TcpListener(fd))
    }
    socket_methods!();
    options! { ttl set_ttl: u32 = (0, 2); only_v6 set_only_v6: bool = (41, 26); }
}
accepts!(TcpListener, TcpStream);

/// Laid out like `struct ipv6_mreq`.
#[repr(C)]
struct Ipv6Membership([u8; 16], u32);

impl UdpSocket {
    pub fn bind<A: ToSocketAddrs>(addresses: A) -> Result<UdpSocket> { try_each(addresses, &UdpSocket::bind_to) }
    fn bind_to(address: &RawAddress) -> Result<UdpSocket> {
        let fd = OwnedFd::socket(address.family(), DATAGRAM)?;
        fd.bind(address)?;
        Ok(UdpSocket(fd))
    }
    pub fn connect<A: ToSocketAddrs>(&self, addresses: A) -> Result<()> {
        try_each(addresses, &|address| self.0.connect(address))
    }
    pub fn send(&self, buf: &[u8]) -> Result<usize> { self.0.send(buf) }
    pub fn send_to<A: ToSocketAddrs>(&self, buf: &[u8], addresses: A) -> Result<usize> {
        match addresses.to_socket_addrs()?.next() {
            Some(address) => self.0.send_to(buf, &encode(&address)),
            None => Err(Error::invalid_input(&"no addresses to send data to")),
        }
    }
    fn receive(&self, buf: &mut [u8], flags: i32) -> Result<(usize, SocketAddr)> {
        let (count, sender) = self.0.receive_from(buf, flags)?;
        Ok((count, decode(sender)?))
    }
    pub fn recv(&self, buf: &mut [u8]) -> Result<usize> { Ok(self.receive(buf, 0)?.0) }
    pub fn peek(&self, buf: &mut [u8]) -> Result<usize> { Ok(self.receive(buf, PEEK)?.0) }
    pub fn recv_from(&self, buf: &mut [u8]) -> Result<(usize, SocketAddr)> { self.receive(buf, 0) }
    pub fn peek_from(&self, buf: &mut [u8]) -> Result<(usize, SocketAddr)> { self.receive(buf, PEEK) }
    pub fn join_multicast_v4(&self, group: &Ipv4Addr, interface: &Ipv4Addr) -> Result<()> {
        self.0.set((0, 35), [group.octets(), interface.octets()])
    }
    pub fn leave_multicast_v4(&self, group: &Ipv4Addr, interface: &Ipv4Addr) -> Result<()> {
        self.0.set((0, 36), [group.octets(), interface.octets()])
    }
    pub fn join_multicast_v6(&self, group: &Ipv6Addr, interface: u32) -> Result<()> {
        self.0.set((41, 20), Ipv6Membership(group.octets(), interface))
    }
    pub fn leave_multicast_v6(&self, group: &Ipv6Addr, interface: u32) -> Result<()> {
        self.0.set((41, 21), Ipv6Membership(group.octets(), interface))
    }
    socket_methods!(connected);
    options! {
        ttl set_ttl: u32 = (0, 2);
        broadcast set_broadcast: bool = (1, 6);
        multicast_ttl_v4 set_multicast_ttl_v4: u32 = (0, 33);
        multicast_loop_v4 set_multicast_loop_v4: bool = (0, 34);
        multicast_loop_v6 set_multicast_loop_v6: bool = (41, 19);
    }
}

owns_descriptor!(TcpStream, TcpListener, UdpSocket);
reads_descriptor!(TcpStream, &TcpStream);
writes_descriptor!(send: TcpStream, &TcpStream);

fn format_socket(name: &str, fd: &OwnedFd, f: &mut Formatter<'_>) -> fmt::Result {
    let mut fields = f.debug_struct(name);
    if let Ok(address) = fd.local_address().and_then(decode) { fields.field("addr", &address); }
    if let Ok(address) = fd.peer_address().and_then(decode) { fields.field("peer", &address); }
    fields.field("fd", &fd.fd).finish()
}
__impl_fmt! {
    [] Debug for TcpStream, |this, f| format_socket("TcpStream", &this.0, f);
    [] Debug for TcpListener, |this, f| format_socket("TcpListener", &this.0, f);
    [] Debug for UdpSocket, |this, f| format_socket("UdpSocket", &this.0, f);
}
