//! Socket addresses.

use self::SocketAddr::{V4, V6};
use super::{IpAddr, Ipv4Addr, Ipv6Addr};

#[derive(Copy, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)] pub enum SocketAddr { V4(SocketAddrV4), V6(SocketAddrV6) }
#[derive(Copy, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)] pub struct SocketAddrV4 { ip: Ipv4Addr, port: u16 }
#[derive(Copy, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SocketAddrV6 { ip: Ipv6Addr, port: u16, flowinfo: u32, scope_id: u32 }

impl SocketAddr {
    #[must_use] pub const fn new(ip: IpAddr, port: u16) -> Self {
        match ip {
            IpAddr::V4(ip) => V4(SocketAddrV4 { ip, port }),
            IpAddr::V6(ip) => V6(SocketAddrV6::new(ip, port, 0, 0)),
        }
    }
    #[must_use] pub const fn ip(&self) -> IpAddr {
        match self { V4(address) => IpAddr::V4(address.ip), V6(address) => IpAddr::V6(address.ip) }
    }
    pub const fn set_ip(&mut self, ip: IpAddr) {
        if let (V6(address), IpAddr::V6(ip)) = (&mut *self, ip) {
            address.ip = ip
        } else {
            *self = SocketAddr::new(ip, self.port())
        }
    }
    #[must_use]
    pub const fn port(&self) -> u16 { match self { V4(address) => address.port, V6(address) => address.port } }
    pub const fn set_port(&mut self, port: u16) {
        match self { V4(address) => address.port = port, V6(address) => address.port = port }
    }
    #[must_use] pub const fn is_ipv4(&self) -> bool { matches!(self, V4(_)) }
    #[must_use] pub const fn is_ipv6(&self) -> bool { matches!(self, V6(_)) }
}

impl SocketAddrV4 {
    #[must_use] pub const fn new(ip: Ipv4Addr, port: u16) -> Self { SocketAddrV4 { ip, port } }
    #[must_use] pub const fn ip(&self) -> &Ipv4Addr { &self.ip }
    pub const fn set_ip(&mut self, ip: Ipv4Addr) { self.ip = ip }
    #[must_use] pub const fn port(&self) -> u16 { self.port }
    pub const fn set_port(&mut self, port: u16) { self.port = port }
}

impl SocketAddrV6 {
    #[must_use] pub const fn new(ip: Ipv6Addr, port: u16, flowinfo: u32, scope_id: u32) -> Self {
        SocketAddrV6 { ip, port, flowinfo, scope_id }
    }
    #[must_use] pub const fn ip(&self) -> &Ipv6Addr { &self.ip }
    pub const fn set_ip(&mut self, ip: Ipv6Addr) { self.ip = ip }
    #[must_use] pub const fn port(&self) -> u16 { self.port }
    pub const fn set_port(&mut self, port: u16) { self.port = port }
    #[must_use] pub const fn flowinfo(&self) -> u32 { self.flowinfo }
    pub const fn set_flowinfo(&mut self, flowinfo: u32) { self.flowinfo = flowinfo }
    #[must_use] pub const fn scope_id(&self) -> u32 { self.scope_id }
    pub const fn set_scope_id(&mut self, scope_id: u32) { self.scope_id = scope_id }
}

impl From<SocketAddrV4> for SocketAddr { fn from(address: SocketAddrV4) -> Self { V4(address) } }
impl From<SocketAddrV6> for SocketAddr { fn from(address: SocketAddrV6) -> Self { V6(address) } }
impl<I: Into<IpAddr>> From<(I, u16)> for SocketAddr {
    fn from((ip, port): (I, u16)) -> Self { SocketAddr::new(ip.into(), port) }
}
