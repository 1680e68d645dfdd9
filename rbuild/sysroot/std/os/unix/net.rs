//! Unix domain sockets.
use crate::common::*;
use crate::io::{Error, Result};
use crate::net::Shutdown;
use crate::os::fd::OwnedFd;
use crate::path::Path;
use crate::sys::fd::{owns_descriptor, reads_descriptor, writes_descriptor};
use crate::sys::socket::{self, DATAGRAM, RawAddress, STREAM, accepts, socket_methods};
use crate::sys::{c, check};

const UNIX: u8 = 1;
const NAME_START: usize = 2;
const NAME_CAPACITY: usize = 108;

#[derive(Clone)]
pub struct SocketAddr(RawAddress);

impl SocketAddr {
    pub fn from_pathname<P: AsRef<Path>>(path: P) -> Result<SocketAddr> {
        let path = path.as_ref().bytes();
        if path.contains(&0) { return Err(Error::invalid_input(&"paths must not contain interior null bytes")); }
        if path.is_empty() { return Ok(SocketAddr(RawAddress::new(UNIX, NAME_START))); }
        SocketAddr::with_name(path, 0, &"path must be shorter than SUN_LEN")
    }
    /// A path has a NUL after it; an abstract name has one before it, and so starts at 1.
    pub(crate) fn with_name(name: &[u8], start: usize, too_long: &'static &'static str) -> Result<SocketAddr> {
        if name.len() >= NAME_CAPACITY { return Err(Error::invalid_input(too_long)); }
        let mut raw = RawAddress::new(UNIX, NAME_START + name.len() + 1);
        raw.write_field(NAME_START + start, name);
        Ok(SocketAddr(raw))
    }
    pub(crate) fn name(&self) -> &[u8] { &self.0.bytes[NAME_START..NAME_START.max(self.0.len as usize)] }
    #[must_use] pub fn is_unnamed(&self) -> bool { self.name().is_empty() }
    #[must_use] pub fn as_pathname(&self) -> Option<&Path> {
        match self.name() { [] | [0, ..] => None, [path @ .., 0] | path => Some(Path::of(path)) }
    }
}

fn decode(raw: RawAddress) -> Result<SocketAddr> {
    if raw.len == 0 || raw.family() == UNIX { return Ok(SocketAddr(raw)); }
    Err(Error::invalid_input(&"file descriptor did not correspond to a Unix socket"))
}

fn create_pair(kind: i32) -> Result<(OwnedFd, OwnedFd)> {
    let mut fds = [0; 2];
    check(unsafe { c::socketpair(UNIX as i32, kind | c::O_CLOEXEC, 0, &mut fds) })?;
    Ok((OwnedFd { fd: fds[0] }, OwnedFd { fd: fds[1] }))
}

pub struct UnixStream(OwnedFd);
pub struct UnixListener(OwnedFd);
pub struct UnixDatagram(OwnedFd);

impl UnixStream {
    pub fn connect<P: AsRef<Path>>(path: P) -> Result<UnixStream> {
        UnixStream::connect_addr(&SocketAddr::from_pathname(path)?)
    }
    pub fn connect_addr(address: &SocketAddr) -> Result<UnixStream> {
        let fd = OwnedFd::socket(UNIX, STREAM)?;
        fd.connect(&address.0)?;
        Ok(UnixStream(fd))
    }
    pub fn pair() -> Result<(UnixStream, UnixStream)> {
        create_pair(STREAM).map(|(a, b)| (UnixStream(a), UnixStream(b)))
    }
    pub fn shutdown(&self, how: Shutdown) -> Result<()> { self.0.shutdown(how) }
    socket_methods!(connected);
}

impl UnixListener {
    pub fn bind<P: AsRef<Path>>(path: P) -> Result<UnixListener> {
        UnixListener::bind_addr(&SocketAddr::from_pathname(path)?)
    }
    pub fn bind_addr(address: &SocketAddr) -> Result<UnixListener> {
        let fd = OwnedFd::socket(UNIX, STREAM)?;
        fd.bind(&address.0)?;
        fd.listen()?;
        Ok(UnixListener(fd))
    }
    socket_methods!();
}
accepts!(UnixListener, UnixStream);
__impl_into_iterator! { ['a] &'a UnixListener => Incoming<'a>, Result<UnixStream>, |this| this.incoming(); }

impl UnixDatagram {
    pub fn unbound() -> Result<UnixDatagram> { OwnedFd::socket(UNIX, DATAGRAM).map(UnixDatagram) }
    pub fn bind<P: AsRef<Path>>(path: P) -> Result<UnixDatagram> {
        UnixDatagram::bind_addr(&SocketAddr::from_pathname(path)?)
    }
    pub fn bind_addr(address: &SocketAddr) -> Result<UnixDatagram> {
        let socket = UnixDatagram::unbound()?;
        socket.0.bind(&address.0)?;
        Ok(socket)
    }
    pub fn pair() -> Result<(UnixDatagram, UnixDatagram)> {
        create_pair(DATAGRAM).map(|(a, b)| (UnixDatagram(a), UnixDatagram(b)))
    }
    pub fn connect<P: AsRef<Path>>(&self, path: P) -> Result<()> {
        self.connect_addr(&SocketAddr::from_pathname(path)?)
    }
    pub fn connect_addr(&self, address: &SocketAddr) -> Result<()> { self.0.connect(&address.0) }
    pub fn recv(&self, buf: &mut [u8]) -> Result<usize> { self.0.read(buf) }
    pub fn recv_from(&self, buf: &mut [u8]) -> Result<(usize, SocketAddr)> {
        let (count, sender) = self.0.receive_from(buf, 0)?;
        Ok((count, decode(sender)?))
    }
    pub fn send(&self, buf: &[u8]) -> Result<usize> { self.0.send(buf) }
    pub fn send_to<P: AsRef<Path>>(&self, buf: &[u8], path: P) -> Result<usize> {
        self.send_to_addr(buf, &SocketAddr::from_pathname(path)?)
    }
    pub fn send_to_addr(&self, buf: &[u8], address: &SocketAddr) -> Result<usize> { self.0.send_to(buf, &address.0) }
    pub fn shutdown(&self, how: Shutdown) -> Result<()> { self.0.shutdown(how) }
    socket_methods!(connected);
}

owns_descriptor!(UnixStream, UnixListener, UnixDatagram);
reads_descriptor!(UnixStream, &UnixStream);
writes_descriptor!(send: UnixStream, &UnixStream);

fn format_socket(name: &str, fd: &OwnedFd, f: &mut Formatter<'_>) -> fmt::Result {
    let mut fields = f.debug_struct(name);
    fields.field("fd", fd);
    if let Ok(address) = fd.local_address().and_then(decode) { fields.field("local", &address); }
    if let Ok(address) = fd.peer_address().and_then(decode) { fields.field("peer", &address); }
    fields.finish()
}
__impl_fmt! {
    [] Debug for UnixStream, |this, f| format_socket("UnixStream", &this.0, f);
    [] Debug for UnixListener, |this, f| format_socket("UnixListener", &this.0, f);
    [] Debug for UnixDatagram, |this, f| format_socket("UnixDatagram", &this.0, f);
    [] Debug for SocketAddr, |this, f| match (this.as_pathname(), this.name()) {
        (Some(path), _) => write!(f, "{path:?} (pathname)"),
        (_, [_, name @ ..]) => write!(f, "\"{}\" (abstract)", name.escape_ascii()),
        _ => f.write_str("(unnamed)"),
    };
}
