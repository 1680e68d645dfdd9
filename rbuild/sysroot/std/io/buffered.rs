//! `BufReader`, `BufWriter` and `LineWriter`.
use super::memory::read_buffered;
use super::{BUFFER_SIZE, BufRead, Error, ErrorKind, IoSlice, Read, Result, Seek, SeekFrom, Write};
use crate::common::*;
use core::mem::{ManuallyDrop, take};

pub struct BufReader<R: ?Sized> { buf: Vec<u8>, start: usize, end: usize, inner: R }

impl<R: Read> BufReader<R> {
    pub fn new(inner: R) -> BufReader<R> { BufReader::with_capacity(BUFFER_SIZE, inner) }
    pub fn with_capacity(capacity: usize, inner: R) -> BufReader<R> {
        BufReader { buf: alloc_crate::vec![0; capacity], start: 0, end: 0, inner }
    }
}
impl<R: ?Sized> BufReader<R> {
    pub fn get_ref(&self) -> &R { &self.inner }
    pub fn get_mut(&mut self) -> &mut R { &mut self.inner }
    #[inline]
    pub fn buffer(&self) -> &[u8] { &self.buf[self.start..self.end] }
    pub fn capacity(&self) -> usize { self.buf.len() }
    pub fn into_inner(self) -> R where R: Sized { self.inner }
}
impl<R: ?Sized + Seek> BufReader<R> {
    pub fn seek_relative(&mut self, offset: i64) -> Result<()> {
        match self.start.checked_add_signed(offset as isize) {
            Some(start) if start <= self.end => self.start = start,
            _ => { self.seek(SeekFrom::Current(offset))?; }
        }
        Ok(())
    }
}
impl<R: ?Sized + Read> Read for BufReader<R> {
    fn read(&mut self, buf: &mut [u8]) -> Result<usize> {
        if buf.len() == 1 && self.start < self.end {
            buf[0] = self.buf[self.start];
            self.start += 1;
            return Ok(1);
        }
        if self.start < self.end || buf.len() < self.buf.len() { return read_buffered(self, buf); }
        (self.start, self.end) = (0, 0);
        self.inner.read(buf)
    }
}
impl<R: ?Sized + Read> BufRead for BufReader<R> {
    fn fill_buf(&mut self) -> Result<&[u8]> {
        if self.start == self.end { (self.start, self.end) = (0, self.inner.read(&mut self.buf)?); }
        Ok(self.buffer())
    }
    #[inline]
    fn consume(&mut self, amount: usize) { self.start += amount.min(self.end - self.start); }
}
impl<R: ?Sized + Seek> Seek for BufReader<R> {
    fn seek(&mut self, mut pos: SeekFrom) -> Result<u64> {
        if let SeekFrom::Current(offset) = &mut pos {
            let buffered_len = (self.end - self.start) as i64;
            match offset.checked_sub(buffered_len) {
                Some(combined) => *offset = combined,
                None => {
                    self.inner.seek(SeekFrom::Current(-buffered_len))?;
                    (self.start, self.end) = (0, 0);
                }
            }
        }
        let position = self.inner.seek(pos)?;
        (self.start, self.end) = (0, 0);
        Ok(position)
    }
    fn stream_position(&mut self) -> Result<u64> {
        let position = self.inner.stream_position()?.checked_sub((self.end - self.start) as u64);
        Ok(position.expect("the inner reader's position is smaller than the count of buffered bytes"))
    }
    fn seek_relative(&mut self, offset: i64) -> Result<()> { BufReader::seek_relative(self, offset) }
}

/// Bytes waiting to be written. `panicked` stays set if the writer unwinds, so that a drop does not call it again.
struct Pending { buf: Vec<u8>, panicked: bool }

impl Pending {
    fn flush(&mut self, write: &mut dyn FnMut(&[u8]) -> Result<usize>) -> Result<()> {
        while !self.buf.is_empty() {
            self.panicked = true;
            let result = write(&self.buf);
            self.panicked = false;
            match result {
                Ok(0) => return Err(Error::message(ErrorKind::WriteZero, &"failed to write the buffered data")),
                Ok(count) => {
                    let rest = self.buf.len() - count;
                    self.buf.copy_within(count.., 0);
                    self.buf.truncate(rest);
                }
                Err(error) if error.is_interrupted() => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}

pub struct BufWriter<W: ?Sized + Write> { pending: Pending, inner: W }

impl<W: Write> BufWriter<W> {
    pub fn new(inner: W) -> BufWriter<W> { BufWriter::with_capacity(BUFFER_SIZE, inner) }
    pub fn with_capacity(capacity: usize, inner: W) -> BufWriter<W> {
        BufWriter { pending: Pending { buf: Vec::with_capacity(capacity), panicked: false }, inner }
    }
    pub fn into_inner(mut self) -> core::result::Result<W, IntoInnerError<BufWriter<W>>> {
        match self.flush_pending() { Ok(()) => Ok(self.into_parts().0), Err(error) => Err(IntoInnerError(self, error)) }
    }
    pub fn into_parts(self) -> (W, core::result::Result<Vec<u8>, WriterPanicked>) {
        let mut this = ManuallyDrop::new(self);
        let buf = take(&mut this.pending.buf);
        (
            unsafe { core::ptr::read(&this.inner) },
            if this.pending.panicked { Err(WriterPanicked(buf)) } else { Ok(buf) },
        )
    }
}
impl<W: ?Sized + Write> BufWriter<W> {
    pub fn get_ref(&self) -> &W { &self.inner }
    pub fn get_mut(&mut self) -> &mut W { &mut self.inner }
    pub fn buffer(&self) -> &[u8] { &self.pending.buf }
    pub fn capacity(&self) -> usize { self.pending.buf.capacity() }
    fn flush_pending(&mut self) -> Result<()> { self.pending.flush(&mut |bytes| self.inner.write(bytes)) }
    /// Returns false if `bytes` exceeds the capacity, and must be written directly to the inner writer.
    fn try_buffer(&mut self, bytes: &[u8]) -> Result<bool> {
        let capacity = self.pending.buf.capacity();
        if bytes.len() > capacity - self.pending.buf.len() && let Err(error) = self.flush_pending() {
            return Err(error);
        }
        if bytes.len() < capacity { self.pending.buf.extend_from_slice(bytes); }
        Ok(bytes.len() < capacity)
    }
}
impl<W: ?Sized + Write> Write for BufWriter<W> {
    fn write(&mut self, buf: &[u8]) -> Result<usize> {
        match self.try_buffer(buf) { Ok(true) => return Ok(buf.len()), Ok(false) => {} Err(error) => return Err(error) }
        self.pending.panicked = true;
        let result = self.inner.write(buf);
        self.pending.panicked = false;
        result
    }
    fn write_all(&mut self, buf: &[u8]) -> Result<()> {
        match self.try_buffer(buf) { Ok(true) => return Ok(()), Ok(false) => {} Err(error) => return Err(error) }
        self.pending.panicked = true;
        let result = self.inner.write_all(buf);
        self.pending.panicked = false;
        result
    }
    fn write_vectored(&mut self, bufs: &[IoSlice<'_>]) -> Result<usize> {
        let mut total = 0;
        for buf in bufs {
            // Once bytes are consumed, accept only those that fit the buffer, which cannot fail.
            if total > 0 && buf.len() >= self.capacity() - self.buffer().len() { break; }
            let count = self.write(buf)?;
            total += count;
            if count < buf.len() { break; }
        }
        Ok(total)
    }
    fn flush(&mut self) -> Result<()> {
        self.flush_pending()?;
        self.inner.flush()
    }
}
impl<W: ?Sized + Write + Seek> Seek for BufWriter<W> {
    fn seek(&mut self, pos: SeekFrom) -> Result<u64> {
        self.flush_pending()?;
        self.inner.seek(pos)
    }
}
impl<W: ?Sized + Write> Drop for BufWriter<W> {
    fn drop(&mut self) { if !self.pending.panicked { let _ = self.flush_pending(); } }
}

pub struct LineWriter<W: ?Sized + Write>(BufWriter<W>);

impl<W: Write> LineWriter<W> {
    pub fn new(inner: W) -> LineWriter<W> { LineWriter::with_capacity(1024, inner) }
    pub fn with_capacity(capacity: usize, inner: W) -> LineWriter<W> {
        LineWriter(BufWriter::with_capacity(capacity, inner))
    }
    pub fn get_mut(&mut self) -> &mut W { &mut self.0.inner }
    pub fn into_inner(self) -> core::result::Result<W, IntoInnerError<LineWriter<W>>> {
        self.0.into_inner().map_err(|IntoInnerError(writer, error)| IntoInnerError(LineWriter(writer), error))
    }
}
impl<W: ?Sized + Write> LineWriter<W> {
    pub fn get_ref(&self) -> &W { &self.0.inner }
}
impl<W: ?Sized + Write> Write for LineWriter<W> {
    fn write(&mut self, buf: &[u8]) -> Result<usize> {
        let Some(newline) = buf.iter().rposition(|&byte| byte == b'\n') else { return self.0.write(buf) };
        self.0.flush_pending()?;
        let count = self.0.inner.write(&buf[..=newline])?;
        let tail = &buf[count..];
        if count <= newline || tail.len() > self.0.capacity() { return Ok(count); }
        self.0.pending.buf.extend_from_slice(tail);
        Ok(buf.len())
    }
    fn flush(&mut self) -> Result<()> { self.0.flush() }
}

#[derive(Debug)]
pub struct IntoInnerError<W>(W, Error);

impl<W> IntoInnerError<W> {
    pub fn error(&self) -> &Error { &self.1 }
    pub fn into_inner(self) -> W { self.0 }
    pub fn into_error(self) -> Error { self.1 }
    pub fn into_parts(self) -> (Error, W) { (self.1, self.0) }
}
impl<W: Send + Debug> core::error::Error for IntoInnerError<W> {}
__impl_from! { [W] IntoInnerError<W> => Error, |error| error.1; }

pub struct WriterPanicked(Vec<u8>);

impl WriterPanicked {
    #[must_use] pub fn into_inner(self) -> Vec<u8> { self.0 }
}
impl core::error::Error for WriterPanicked {}

/// The length and capacity of a buffer.
struct Usage(usize, usize);

__impl_fmt! {
    [] Debug for Usage, |this, f| write!(f, "{}/{}", this.0, this.1);
    [R: ?Sized + Debug] Debug for BufReader<R>, |this, f| {
        f.debug_struct("BufReader")
            .field("reader", &&this.inner)
            .field("buffer", &Usage(this.buffer().len(), this.capacity()))
            .finish()
    };
    [W: ?Sized + Write + Debug] Debug for BufWriter<W>, |this, f| {
        f.debug_struct("BufWriter")
            .field("writer", &&this.inner)
            .field("buffer", &Usage(this.buffer().len(), this.capacity()))
            .finish()
    };
    [W: ?Sized + Write + Debug] Debug for LineWriter<W>, |this, f| {
        let usage = Usage(this.0.buffer().len(), this.0.capacity());
        f.debug_struct("LineWriter").field("writer", &this.get_ref()).field("buffer", &usage).finish_non_exhaustive()
    };
    [W] Display for IntoInnerError<W>, |this, f| Display::fmt(&this.1, f);
    [] Display for WriterPanicked, |_, f| {
        f.write_str("BufWriter inner writer panicked, what data remains unwritten is not known")
    };
    [] Debug for WriterPanicked,
        |this, f| f.debug_struct("WriterPanicked").field("buffer", &Usage(this.0.len(), this.0.capacity())).finish();
}
