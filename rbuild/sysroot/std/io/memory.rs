//! Reading from and writing to memory: slices, vectors, queues and `Cursor`.
use super::vectored::in_memory;
use super::{BufRead, Error, Read, Result, Seek, SeekFrom, Write};
use crate::collections::VecDeque;
use crate::common::*;

/// Copies `min(from.len(), to.len())` bytes, and returns that count.
pub fn transfer(from: &[u8], to: &mut [u8]) -> usize {
    let count = if from.len() < to.len() { from.len() } else { to.len() };
    unsafe { core::intrinsics::copy_nonoverlapping(from.as_ptr(), to.as_mut_ptr(), count) };
    count
}

pub fn read_buffered<R: BufRead + ?Sized>(reader: &mut R, buf: &mut [u8]) -> Result<usize> {
    let count = transfer(reader.fill_buf()?, buf);
    reader.consume(count);
    Ok(count)
}

impl BufRead for &[u8] {
    fn fill_buf(&mut self) -> Result<&[u8]> { Ok(*self) }
    fn consume(&mut self, amount: usize) { *self = &self[amount..]; }
}
impl BufRead for VecDeque<u8> {
    fn fill_buf(&mut self) -> Result<&[u8]> { Ok(self.as_slices().0) }
    fn consume(&mut self, amount: usize) { self.drain(..amount); }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Cursor<T> { inner: T, pos: u64 }

impl<T> Cursor<T> {
    pub const fn new(inner: T) -> Cursor<T> { Cursor { inner, pos: 0 } }
    pub fn into_inner(self) -> T { self.inner }
    pub const fn get_ref(&self) -> &T { &self.inner }
    pub const fn get_mut(&mut self) -> &mut T { &mut self.inner }
    pub const fn position(&self) -> u64 { self.pos }
    pub const fn set_position(&mut self, pos: u64) { self.pos = pos; }
}

impl<T: AsRef<[u8]>> BufRead for Cursor<T> {
    fn fill_buf(&mut self) -> Result<&[u8]> {
        let bytes = self.inner.as_ref();
        Ok(&bytes[bytes.len().min(self.pos as usize)..])
    }
    fn consume(&mut self, amount: usize) { self.pos += amount as u64; }
}
impl<T: AsRef<[u8]>> Seek for Cursor<T> {
    fn seek(&mut self, pos: SeekFrom) -> Result<u64> {
        self.pos = resolve_seek(pos, self.pos, self.inner.as_ref().len() as u64)?;
        Ok(self.pos)
    }
}

pub fn resolve_seek(pos: SeekFrom, current: u64, len: u64) -> Result<u64> {
    let target = match pos {
        SeekFrom::Start(target) => Some(target),
        SeekFrom::End(offset) => len.checked_add_signed(offset),
        SeekFrom::Current(offset) => current.checked_add_signed(offset),
    };
    target.ok_or(Error::invalid_input(&"invalid seek to a negative or overflowing position"))
}

fn write_within(bytes: &mut [u8], pos: &mut u64, buf: &[u8]) -> Result<usize> {
    let start = bytes.len().min(*pos as usize);
    let count = transfer(buf, &mut bytes[start..]);
    *pos += count as u64;
    Ok(count)
}

fn write_growing(bytes: &mut Vec<u8>, pos: &mut u64, buf: &[u8]) -> Result<usize> {
    if bytes.len() < *pos as usize { bytes.resize(*pos as usize, 0); }
    let overwritten = transfer(buf, &mut bytes[*pos as usize..]);
    bytes.extend_from_slice(&buf[overwritten..]);
    *pos += buf.len() as u64;
    Ok(buf.len())
}

in_memory! {
    [] Read for &[u8], |this, buf| read_buffered(this, buf);
    [] Read for VecDeque<u8>, |this, buf| read_buffered(this, buf);
    [T: AsRef<[u8]>] Read for Cursor<T>, |this, buf| read_buffered(this, buf);
    [] Write for Cursor<&mut [u8]>, |this, buf| write_within(this.inner, &mut this.pos, buf);
    [] Write for Cursor<Box<[u8]>>, |this, buf| write_within(&mut this.inner, &mut this.pos, buf);
    [const N: usize] Write for Cursor<[u8; N]>, |this, buf| write_within(&mut this.inner, &mut this.pos, buf);
    [] Write for Cursor<Vec<u8>>, |this, buf| write_growing(&mut this.inner, &mut this.pos, buf);
    [] Write for Cursor<&mut Vec<u8>>, |this, buf| write_growing(this.inner, &mut this.pos, buf);
    [] Write for &mut [u8], |this, buf| {
        let count = transfer(buf, this);
        *this = &mut core::mem::take(this)[count..];
        Ok(count)
    };
    [] Write for Vec<u8>, |this, buf| {
        this.extend_from_slice(buf);
        Ok(buf.len())
    };
    [] Write for VecDeque<u8>, |this, buf| {
        this.extend(buf);
        Ok(buf.len())
    };
}
