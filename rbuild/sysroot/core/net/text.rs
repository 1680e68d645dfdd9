//! Parsing and formatting of addresses.

use super::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, SocketAddrV4, SocketAddrV6};
use crate::fmt::{self, Arguments, Display, Formatter, ShortText};
use crate::str::FromStr;

fn write_padded(f: &mut Formatter<'_>, text: Arguments<'_>) -> fmt::Result {
    f.pad(ok!(ShortText::<64>::of(text)).as_str())
}

struct Groups<'a>(&'a [u16]);

impl Display for Groups<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for i in 0..self.0.len() { ok!(write!(f, "{}{:x}", if i == 0 { "" } else { ":" }, self.0[i])); }
        Ok(())
    }
}

impl Display for Ipv4Addr {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let [a, b, c, d] = self.octets();
        write_padded(f, format_args!("{a}.{b}.{c}.{d}"))
    }
}

impl Display for Ipv6Addr {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if let Some(ip) = self.to_ipv4_mapped() { return write_padded(f, format_args!("::ffff:{ip}")); }
        let groups = self.segments();
        let (mut run, mut longest, mut end) = (0, 0, 0);
        for i in 0..8 {
            run = if groups[i] == 0 { run + 1 } else { 0 };
            if run > longest { (longest, end) = (run, i + 1); }
        }
        if longest < 2 { return write_padded(f, format_args!("{}", Groups(&groups))); }
        write_padded(f, format_args!("{}::{}", Groups(&groups[..end - longest]), Groups(&groups[end..])))
    }
}

impl Display for IpAddr {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self { Self::V4(ip) => ip.fmt(f), Self::V6(ip) => ip.fmt(f) }
    }
}
impl Display for SocketAddr {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self { Self::V4(a) => a.fmt(f), Self::V6(a) => a.fmt(f) }
    }
}
impl Display for SocketAddrV4 {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write_padded(f, format_args!("{}:{}", self.ip(), self.port()))
    }
}
impl Display for SocketAddrV6 {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.scope_id() {
            0 => write_padded(f, format_args!("[{}]:{}", self.ip(), self.port())),
            scope => write_padded(f, format_args!("[{}%{scope}]:{}", self.ip(), self.port())),
        }
    }
}

fn parse_number(text: &str, radix: u32, limit: u32) -> Option<u32> {
    match u32::from_str_radix(text, radix) {
        Ok(value) if value <= limit && !text.starts_with('+') => Some(value),
        _ => None,
    }
}

fn parse_ipv4(text: &str) -> Option<Ipv4Addr> {
    let (mut bits, mut count) = (0, 0);
    for octet in text.split('.') {
        if octet.len() > 1 && octet.starts_with('0') { return None; }
        bits = bits << 8 | some!(parse_number(octet, 10, 255));
        count += 1;
    }
    if count == 4 { Some(Ipv4Addr::from_bits(bits)) } else { None }
}

/// Formats 16-bit groups separated by colons.
fn groups(text: &str, may_end_in_ipv4: bool) -> Option<(u128, u32)> {
    if text.is_empty() { return Some((0, 0)); }
    let (mut bits, mut width, mut ended) = (0, 0, false);
    for group in text.split(':') {
        if ended { return None; }
        ended = group.len() > 4;
        let (value, size) = if !ended {
            (some!(parse_number(group, 16, 0xffff)), 16)
        } else {
            (some!(parse_ipv4(group)).to_bits(), 32)
        };
        (bits, width) = (bits << size | value as u128, width + size);
    }
    if ended && !may_end_in_ipv4 { None } else { Some((bits, width)) }
}

fn parse_ipv6(text: &str) -> Option<Ipv6Addr> {
    let Some((head, tail)) = text.split_once("::") else {
        return match groups(text, true) { Some((bits, 128)) => Some(Ipv6Addr::from_bits(bits)), _ => None };
    };
    let ((head, head_width), (tail, tail_width)) = (some!(groups(head, false)), some!(groups(tail, true)));
    if head_width + tail_width < 128 {
        Some(Ipv6Addr::from_bits(head.unbounded_shl(128 - head_width) | tail))
    } else {
        None
    }
}

fn parse_socket_v4(text: &str) -> Option<SocketAddrV4> {
    let (ip, port) = some!(text.split_once(':'));
    Some(SocketAddrV4::new(some!(parse_ipv4(ip)), some!(parse_number(port, 10, 0xffff)) as u16))
}

fn parse_socket_v6(text: &str) -> Option<SocketAddrV6> {
    let (host, port) = some!(some!(text.strip_prefix('[')).split_once("]:"));
    let (ip, scope) = host.split_once('%').unwrap_or((host, "0"));
    let (port, scope) = (some!(parse_number(port, 10, 0xffff)) as u16, some!(parse_number(scope, 10, u32::MAX)));
    Some(SocketAddrV6::new(some!(parse_ipv6(ip)), port, 0, scope))
}

fn ip(text: &str) -> Option<IpAddr> {
    Some(match parse_ipv4(text) { Some(ip) => IpAddr::V4(ip), None => IpAddr::V6(some!(parse_ipv6(text))) })
}

fn socket(text: &str) -> Option<SocketAddr> {
    Some(
        match parse_socket_v4(text) {
            Some(address) => SocketAddr::V4(address),
            None => SocketAddr::V6(some!(parse_socket_v6(text))),
        }
    )
}

#[derive(Debug, Clone, PartialEq, Eq)] pub struct AddrParseError(AddrKind);
impl crate::error::Error for AddrParseError {}

macro_rules! addresses {
    ($($Address:ident $parse:ident $Kind:ident $message:literal;)*) => {
        #[derive(Debug, Clone, PartialEq, Eq)] enum AddrKind { $($Kind),* }
        impl Display for AddrParseError {
            fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
                f.write_str(match self.0 { $(AddrKind::$Kind => $message),* })
            }
        }
        $(
            impl FromStr for $Address {
                type Err = AddrParseError;
                fn from_str(text: &str) -> Result<Self, AddrParseError> {
                    $parse(text).ok_or(AddrParseError(AddrKind::$Kind))
                }
            }
            impl fmt::Debug for $Address {
                fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result { Display::fmt(self, f) }
            }
        )*
    };
}
addresses! {
    IpAddr ip Ip "invalid IP address syntax";
    Ipv4Addr parse_ipv4 Ipv4 "invalid IPv4 address syntax";
    Ipv6Addr parse_ipv6 Ipv6 "invalid IPv6 address syntax";
    SocketAddr socket Socket "invalid socket address syntax";
    SocketAddrV4 parse_socket_v4 SocketV4 "invalid IPv4 socket address syntax";
    SocketAddrV6 parse_socket_v6 SocketV6 "invalid IPv6 socket address syntax";
}
