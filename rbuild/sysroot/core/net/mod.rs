//! IP and socket addresses.

mod ip;
mod socket;
mod text;

pub use ip::{IpAddr, Ipv4Addr, Ipv6Addr};
pub use socket::{SocketAddr, SocketAddrV4, SocketAddrV6};
pub use text::AddrParseError;
