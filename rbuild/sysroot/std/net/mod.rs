//! TCP and UDP.
mod address;
mod sockets;

pub use address::ToSocketAddrs;
pub use core::net::*;
pub use sockets::{Incoming, TcpListener, TcpStream, UdpSocket};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shutdown { Read, Write, Both }
