//! IP addresses.

use self::IpAddr::{V4, V6};
use crate::cmp::Ordering;
use crate::ops::{BitAnd, BitAndAssign, BitOr, BitOrAssign, Not};

#[derive(Copy, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)] pub enum IpAddr { V4(Ipv4Addr), V6(Ipv6Addr) }
#[derive(Copy, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)] pub struct Ipv4Addr { octets: [u8; 4] }
#[derive(Copy, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)] pub struct Ipv6Addr { octets: [u8; 16] }

impl IpAddr {
    #[must_use] pub const fn is_unspecified(&self) -> bool {
        match self { V4(ip) => ip.is_unspecified(), V6(ip) => ip.is_unspecified() }
    }
    #[must_use]
    pub const fn is_loopback(&self) -> bool { match self { V4(ip) => ip.is_loopback(), V6(ip) => ip.is_loopback() } }
    #[must_use]
    pub const fn is_multicast(&self) -> bool { match self { V4(ip) => ip.is_multicast(), V6(ip) => ip.is_multicast() } }
    #[must_use] pub const fn is_ipv4(&self) -> bool { matches!(self, V4(_)) }
    #[must_use] pub const fn is_ipv6(&self) -> bool { matches!(self, V6(_)) }
    #[must_use]
    pub const fn to_canonical(&self) -> IpAddr { match self { V4(_) => *self, V6(ip) => ip.to_canonical() } }
}

impl Ipv4Addr {
    pub const LOCALHOST: Self = Ipv4Addr::new(127, 0, 0, 1);
    pub const BROADCAST: Self = Ipv4Addr::from_bits(!0);
    #[must_use] pub const fn new(a: u8, b: u8, c: u8, d: u8) -> Self { Ipv4Addr { octets: [a, b, c, d] } }
    #[must_use] pub const fn is_loopback(&self) -> bool { self.octets[0] == 127 }
    #[must_use]
    pub const fn is_private(&self) -> bool { matches!(self.octets, [10, ..] | [172, 16..=31, ..] | [192, 168, ..]) }
    #[must_use] pub const fn is_link_local(&self) -> bool { matches!(self.octets, [169, 254, ..]) }
    #[must_use] pub const fn is_multicast(&self) -> bool { self.octets[0] >> 4 == 14 }
    #[must_use] pub const fn is_broadcast(&self) -> bool { self.to_bits() == !0 }
    #[must_use] pub const fn is_documentation(&self) -> bool {
        matches!(self.octets, [192, 0, 2, _] | [198, 51, 100, _] | [203, 0, 113, _])
    }
    #[must_use] pub const fn to_ipv6_compatible(&self) -> Ipv6Addr { Ipv6Addr::from_bits(self.to_bits() as u128) }
    #[must_use]
    pub const fn to_ipv6_mapped(&self) -> Ipv6Addr { Ipv6Addr::from_bits(0xffff << 32 | self.to_bits() as u128) }
}

impl Ipv6Addr {
    pub const LOCALHOST: Self = Ipv6Addr::from_bits(1);
    #[must_use] pub const fn new(a: u16, b: u16, c: u16, d: u16, e: u16, f: u16, g: u16, h: u16) -> Self {
        Self::from_segments([a, b, c, d, e, f, g, h])
    }
    #[must_use] pub const fn from_segments(segments: [u16; 8]) -> Self {
        Ipv6Addr { octets: unsafe { crate::mem::transmute(swap_segment_bytes(segments)) } }
    }
    #[must_use]
    pub const fn segments(&self) -> [u16; 8] { swap_segment_bytes(unsafe { crate::mem::transmute(self.octets) }) }
    #[must_use] pub const fn is_loopback(&self) -> bool { self.to_bits() == 1 }
    #[must_use] pub const fn is_unique_local(&self) -> bool { self.octets[0] & 0xfe == 0xfc }
    #[must_use] pub const fn is_unicast_link_local(&self) -> bool { self.segments()[0] & 0xffc0 == 0xfe80 }
    #[must_use] pub const fn is_multicast(&self) -> bool { self.octets[0] == 0xff }
    #[must_use] pub const fn to_ipv4_mapped(&self) -> Option<Ipv4Addr> {
        if self.to_bits() >> 32 == 0xffff { self.to_ipv4() } else { None }
    }
    #[must_use] pub const fn to_ipv4(&self) -> Option<Ipv4Addr> {
        if let 0 | 0xffff = self.to_bits() >> 32 { Some(Ipv4Addr::from_bits(self.to_bits() as u32)) } else { None }
    }
    #[must_use]
    pub const fn to_canonical(&self) -> IpAddr { match self.to_ipv4_mapped() { Some(ip) => V4(ip), None => V6(*self) } }
}

const fn swap_segment_bytes(mut segments: [u16; 8]) -> [u16; 8] {
    let mut i = 0;
    while i < 8 {
        segments[i] = segments[i].swap_bytes();
        i += 1;
    }
    segments
}

impl From<[u16; 8]> for Ipv6Addr { fn from(segments: [u16; 8]) -> Self { Self::from_segments(segments) } }
impl From<[u16; 8]> for IpAddr { fn from(segments: [u16; 8]) -> Self { V6(segments.into()) } }

macro_rules! bitwise {
    ($Ip:ident $Op:ident $op:ident $Assign:ident $assign:ident $sign:tt) => {
        impl $Op for $Ip {
            type Output = $Ip;
            fn $op(self, rhs: $Ip) -> $Ip { $Ip::from_bits(self.to_bits() $sign rhs.to_bits()) }
        }
        impl $Op<&$Ip> for $Ip { type Output = $Ip; fn $op(self, rhs: &$Ip) -> $Ip { self $sign *rhs } }
        impl $Op<$Ip> for &$Ip { type Output = $Ip; fn $op(self, rhs: $Ip) -> $Ip { *self $sign rhs } }
        impl $Op<&$Ip> for &$Ip { type Output = $Ip; fn $op(self, rhs: &$Ip) -> $Ip { *self $sign *rhs } }
        impl $Assign for $Ip { fn $assign(&mut self, rhs: $Ip) { *self = *self $sign rhs } }
        impl $Assign<&$Ip> for $Ip { fn $assign(&mut self, rhs: &$Ip) { *self = *self $sign *rhs } }
    };
}

macro_rules! version {
    ($Ip:ident $Variant:ident $Bits:ident $len:literal) => {
        impl $Ip {
            pub const BITS: u32 = 8 * $len;
            pub const UNSPECIFIED: Self = Self::from_bits(0);
            #[inline] #[must_use] pub const fn to_bits(self) -> $Bits { <$Bits>::from_be_bytes(self.octets) }
            #[inline] #[must_use] pub const fn from_bits(bits: $Bits) -> Self { $Ip { octets: bits.to_be_bytes() } }
            #[inline] #[must_use] pub const fn octets(&self) -> [u8; $len] { self.octets }
            #[inline] #[must_use] pub const fn from_octets(octets: [u8; $len]) -> Self { $Ip { octets } }
            pub const fn is_unspecified(&self) -> bool { self.to_bits() == 0 }
        }
        impl From<$Ip> for $Bits { fn from(ip: $Ip) -> Self { ip.to_bits() } }
        impl From<$Bits> for $Ip { fn from(bits: $Bits) -> Self { Self::from_bits(bits) } }
        impl From<[u8; $len]> for $Ip { fn from(octets: [u8; $len]) -> Self { $Ip { octets } } }
        impl From<[u8; $len]> for IpAddr { fn from(octets: [u8; $len]) -> Self { $Variant($Ip { octets }) } }
        impl From<$Ip> for IpAddr { fn from(ip: $Ip) -> Self { $Variant(ip) } }
        impl PartialEq<$Ip> for IpAddr { fn eq(&self, other: &$Ip) -> bool { *self == $Variant(*other) } }
        impl PartialEq<IpAddr> for $Ip { fn eq(&self, other: &IpAddr) -> bool { $Variant(*self) == *other } }
        impl PartialOrd<$Ip> for IpAddr {
            fn partial_cmp(&self, other: &$Ip) -> Option<Ordering> { Some(Ord::cmp(self, &$Variant(*other))) }
        }
        impl PartialOrd<IpAddr> for $Ip {
            fn partial_cmp(&self, other: &IpAddr) -> Option<Ordering> { Some(Ord::cmp(&$Variant(*self), other)) }
        }
        impl Not for $Ip { type Output = $Ip; fn not(self) -> $Ip { $Ip::from_bits(!self.to_bits()) } }
        impl Not for &$Ip { type Output = $Ip; fn not(self) -> $Ip { !*self } }
        bitwise!($Ip BitAnd bitand BitAndAssign bitand_assign &);
        bitwise!($Ip BitOr bitor BitOrAssign bitor_assign |);
    };
}
version!(Ipv4Addr V4 u32 4);
version!(Ipv6Addr V6 u128 16);
