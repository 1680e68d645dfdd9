//! Conversion of internet addresses to and from `sockaddr`, and host name resolution.
use crate::common::*;
use crate::ffi::CString;
use crate::io::{Error, ErrorKind, Result};
use crate::sys::socket::{RawAddress, STREAM};
use crate::sys::{c, c_bytes};
use alloc_crate::vec;
use core::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, SocketAddrV4, SocketAddrV6};
use core::option;

const IPV4: u8 = 2;
const IPV6: u8 = 10;

pub fn encode(address: &SocketAddr) -> RawAddress {
    let mut raw = if address.is_ipv4() { RawAddress::new(IPV4, 16) } else { RawAddress::new(IPV6, 28) };
    raw.write_field(2, &address.port().to_be_bytes());
    match address {
        SocketAddr::V4(address) => raw.write_field(4, &address.ip().octets()),
        SocketAddr::V6(address) => {
            raw.write_field(4, &address.flowinfo().to_ne_bytes());
            raw.write_field(8, &address.ip().octets());
            raw.write_field(24, &address.scope_id().to_ne_bytes());
        }
    }
    raw
}

pub fn decode(raw: RawAddress) -> Result<SocketAddr> {
    fn field<T>(raw: &RawAddress, at: usize) -> T {
        unsafe { core::intrinsics::read(raw.bytes.as_ptr().add(at) as *const T) }
    }
    let port = u16::from_be(field(&raw, 2));
    match raw.family() {
        IPV4 => Ok(SocketAddr::V4(SocketAddrV4::new(Ipv4Addr::from_octets(field(&raw, 4)), port))),
        IPV6 => Ok(
            SocketAddr::V6(
                SocketAddrV6::new(Ipv6Addr::from_octets(field(&raw, 8)), port, field(&raw, 4), field(&raw, 24))
            )
        ),
        _ => Err(Error::invalid_input(&"invalid argument")),
    }
}

fn resolve_host(host: &str, port: u16) -> Result<vec::IntoIter<SocketAddr>> {
    if let Ok(ip) = host.parse() { return Ok(vec![SocketAddr::new(ip, port)].into_iter()); }
    let (host, mut resolved) = (CString::new(host)?, Vec::new());
    unsafe {
        let (hints, mut list) = (c::AddrInfo { kind: STREAM, ..core::mem::zeroed() }, 0 as *mut c::AddrInfo);
        let code = c::getaddrinfo(host.as_ptr() as *const u8, 0 as *const u8, &hints, &mut list);
        if code != 0 {
            let reason = String::from_utf8_lossy(c_bytes(c::gai_strerror(code)));
            return Err(
                Error::new(
                    ErrorKind::Uncategorized, alloc_crate::format!("failed to lookup address information: {reason}"),
                )
            );
        }
        let mut next = list;
        while let Some(entry) = next.as_ref() {
            let mut raw = RawAddress::new(0, entry.address_len as usize);
            raw.write_field(0, core::slice::from_raw_parts(entry.address, entry.address_len as usize));
            if let Ok(address) = decode(raw) { resolved.push_mut(address).set_port(port); }
            next = entry.next;
        }
        c::freeaddrinfo(list);
    }
    Ok(resolved.into_iter())
}

fn parse_or_resolve(text: &str) -> Result<vec::IntoIter<SocketAddr>> {
    if let Ok(address) = text.parse() { return Ok(vec![address].into_iter()); }
    let Some((host, port)) = text.rsplit_once(':') else { return Err(Error::invalid_input(&"invalid socket address")) };
    let Ok(port) = port.parse() else { return Err(Error::invalid_input(&"invalid port value")) };
    resolve_host(host, port)
}

pub trait ToSocketAddrs {
    type Iter: Iterator<Item = SocketAddr>;
    fn to_socket_addrs(&self) -> Result<Self::Iter>;
}

macro_rules! impl_to_socket_addrs {
    ($($iterator:ty: $($type:ty),* => |$this:ident| $body:expr;)*) => {$($(
        impl ToSocketAddrs for $type {
            type Iter = $iterator;
            fn to_socket_addrs(&self) -> Result<$iterator> { let $this = self; $body }
        }
    )*)*};
}
impl_to_socket_addrs! {
    option::IntoIter<SocketAddr>:
        SocketAddr, SocketAddrV4, SocketAddrV6, (IpAddr, u16), (Ipv4Addr, u16), (Ipv6Addr, u16)
        => |this| Ok(Some(SocketAddr::from(*this)).into_iter());
    vec::IntoIter<SocketAddr>: (&str, u16), (String, u16) => |this| resolve_host(&this.0, this.1);
    vec::IntoIter<SocketAddr>: str, String => |this| parse_or_resolve(this);
}
impl<'a> ToSocketAddrs for &'a [SocketAddr] {
    type Iter = core::iter::Cloned<core::slice::Iter<'a, SocketAddr>>;
    fn to_socket_addrs(&self) -> Result<Self::Iter> { Ok(self.iter().cloned()) }
}
impl<T: ToSocketAddrs + ?Sized> ToSocketAddrs for &T {
    type Iter = T::Iter;
    fn to_socket_addrs(&self) -> Result<T::Iter> { T::to_socket_addrs(*self) }
}

/// The first success among the addresses, or the last failure.
pub fn try_each<A: ToSocketAddrs, T>(addresses: A, attempt: &dyn Fn(&RawAddress) -> Result<T>) -> Result<T> {
    let mut result = Err(Error::invalid_input(&"could not resolve to any addresses"));
    for address in addresses.to_socket_addrs()? {
        result = attempt(&encode(&address));
        if result.is_ok() { break; }
    }
    result
}
