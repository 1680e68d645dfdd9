//! Reader adaptors, and the trivial streams.
use super::memory::resolve_seek;
use super::traits::read_retrying;
use super::vectored::in_memory;
use super::{BufRead, Error, Read, Result, Seek, SeekFrom, Write};
use crate::common::*;

#[derive(Debug)]
pub struct Bytes<R> { pub(super) inner: R }

impl<R: Read> Iterator for Bytes<R> {
    type Item = Result<u8>;
    fn next(&mut self) -> Option<Result<u8>> {
        let mut byte = [0];
        match read_retrying(&mut |buf| self.inner.read(buf), &mut byte) {
            Ok(0) => None,
            Ok(_) => Some(Ok(byte[0])),
            Err(error) => Some(Err(error)),
        }
    }
}

#[derive(Debug)]
pub struct Split<B> { pub(super) buf: B, pub(super) delim: u8 }

impl<B: BufRead> Iterator for Split<B> {
    type Item = Result<Vec<u8>>;
    fn next(&mut self) -> Option<Result<Vec<u8>>> {
        let mut part = Vec::new();
        match self.buf.read_until(self.delim, &mut part) {
            Ok(0) => return None,
            Ok(_) => if part.last() == Some(&self.delim) { part.pop(); },
            Err(error) => return Some(Err(error)),
        }
        Some(Ok(part))
    }
}

#[derive(Debug)]
pub struct Lines<B> { pub(super) buf: B }

impl<B: BufRead> Iterator for Lines<B> {
    type Item = Result<String>;
    fn next(&mut self) -> Option<Result<String>> {
        let mut line = String::new();
        match self.buf.read_line(&mut line) {
            Ok(0) => None,
            Ok(_) => Some(Ok(strip_line_ending(line))),
            Err(error) => Some(Err(error)),
        }
    }
}

fn strip_line_ending(mut line: String) -> String {
    let ending = match line.as_bytes() { [.., b'\r', b'\n'] => 2, [.., b'\n'] => 1, _ => 0 };
    line.truncate(line.len() - ending);
    line
}

#[derive(Debug)]
pub struct Chain<T, U> { pub(super) first: T, pub(super) second: U, pub(super) done_first: bool }

impl<T, U> Chain<T, U> {
    pub fn into_inner(self) -> (T, U) { (self.first, self.second) }
    pub fn get_ref(&self) -> (&T, &U) { (&self.first, &self.second) }
    pub fn get_mut(&mut self) -> (&mut T, &mut U) { (&mut self.first, &mut self.second) }
}
impl<T: Read, U: Read> Read for Chain<T, U> {
    fn read(&mut self, buf: &mut [u8]) -> Result<usize> {
        if !self.done_first {
            match self.first.read(buf)? { 0 if !buf.is_empty() => self.done_first = true, count => return Ok(count) }
        }
        self.second.read(buf)
    }
}
impl<T: BufRead, U: BufRead> BufRead for Chain<T, U> {
    fn fill_buf(&mut self) -> Result<&[u8]> {
        if !self.done_first {
            match self.first.fill_buf()? { [] => self.done_first = true, bytes => return Ok(bytes) }
        }
        self.second.fill_buf()
    }
    fn consume(&mut self, amount: usize) {
        if self.done_first { self.second.consume(amount) } else { self.first.consume(amount) }
    }
}

#[derive(Debug)]
pub struct Take<T> { pub(super) inner: T, pub(super) len: u64, pub(super) limit: u64 }

impl<T> Take<T> {
    pub fn limit(&self) -> u64 { self.limit }
    pub fn set_limit(&mut self, limit: u64) { (self.len, self.limit) = (limit, limit); }
    pub fn into_inner(self) -> T { self.inner }
    pub fn get_ref(&self) -> &T { &self.inner }
    pub fn get_mut(&mut self) -> &mut T { &mut self.inner }
}
impl<T: Read> Read for Take<T> {
    fn read(&mut self, buf: &mut [u8]) -> Result<usize> {
        if self.limit == 0 { return Ok(0); }
        let max_len = buf.len().min(self.limit as usize);
        let count = self.inner.read(&mut buf[..max_len])?;
        assert!(count <= max_len, "number of read bytes exceeds limit");
        self.limit -= count as u64;
        Ok(count)
    }
}
impl<T: BufRead> BufRead for Take<T> {
    fn fill_buf(&mut self) -> Result<&[u8]> {
        if self.limit == 0 { return Ok(&[]); }
        let bytes = self.inner.fill_buf()?;
        Ok(&bytes[..bytes.len().min(self.limit as usize)])
    }
    fn consume(&mut self, amount: usize) {
        let amount = amount.min(self.limit as usize);
        self.limit -= amount as u64;
        self.inner.consume(amount);
    }
}
impl<T: Seek> Seek for Take<T> {
    fn seek(&mut self, pos: SeekFrom) -> Result<u64> {
        let current = self.len - self.limit;
        let target = resolve_seek(pos, current, self.len)?;
        if target > self.len { return Err(Error::from(super::ErrorKind::InvalidInput)); }
        if target != current { self.inner.seek_relative(target as i64 - current as i64)?; }
        self.limit = self.len - target;
        Ok(target)
    }
}

#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Empty;
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Sink;
pub struct Repeat(u8);

#[must_use] pub const fn empty() -> Empty { Empty }
#[must_use] pub const fn sink() -> Sink { Sink }
#[must_use] pub const fn repeat(byte: u8) -> Repeat { Repeat(byte) }

in_memory! {
    [] Read for Empty, |_, _buf| Ok(0);
    [] Write for Empty, |_, buf| Ok(buf.len());
    [] Write for &Empty, |_, buf| Ok(buf.len());
    [] Write for Sink, |_, buf| Ok(buf.len());
    [] Write for &Sink, |_, buf| Ok(buf.len());
    [] Read for Repeat, |this, buf| {
        buf.fill(this.0);
        Ok(buf.len())
    };
}
impl BufRead for Empty {
    fn fill_buf(&mut self) -> Result<&[u8]> { Ok(&[]) }
    fn consume(&mut self, _: usize) {}
}
impl Seek for Empty {
    fn seek(&mut self, _: SeekFrom) -> Result<u64> { Ok(0) }
}
__impl_fmt! { [] Debug for Repeat, |_, f| f.debug_struct("Repeat").finish_non_exhaustive(); }
