//! `Read`, `Write`, `Seek` and `BufRead`. Their provided methods pass a closure to a non-generic loop.
use super::{BUFFER_SIZE, Bytes, Chain, Error, ErrorKind, IoSlice, IoSliceMut, Lines, Result, Split, Take};
use crate::common::*;
use crate::sys::c;

pub trait Read {
    fn read(&mut self, buf: &mut [u8]) -> Result<usize>;
    fn read_vectored(&mut self, bufs: &mut [IoSliceMut<'_>]) -> Result<usize> {
        for buf in bufs { if !buf.is_empty() { return self.read(buf); } }
        self.read(&mut [])
    }
    fn read_to_end(&mut self, buf: &mut Vec<u8>) -> Result<usize> { read_all(&mut |part| self.read(part), buf) }
    fn read_to_string(&mut self, buf: &mut String) -> Result<usize> {
        append_text(buf, &mut |bytes| read_all(&mut |part| self.read(part), bytes))
    }
    fn read_exact(&mut self, buf: &mut [u8]) -> Result<()> { read_exact_with(&mut |part| self.read(part), buf) }
    fn by_ref(&mut self) -> &mut Self where Self: Sized { self }
    fn bytes(self) -> Bytes<Self> where Self: Sized { Bytes { inner: self } }
    fn chain<R: Read>(self, next: R) -> Chain<Self, R> where Self: Sized {
        Chain { first: self, second: next, done_first: false }
    }
    fn take(self, limit: u64) -> Take<Self> where Self: Sized { Take { inner: self, len: limit, limit } }
}

pub trait Write {
    fn write(&mut self, buf: &[u8]) -> Result<usize>;
    fn flush(&mut self) -> Result<()>;
    fn write_vectored(&mut self, bufs: &[IoSlice<'_>]) -> Result<usize> {
        for buf in bufs { if !buf.is_empty() { return self.write(buf); } }
        self.write(&[])
    }
    fn write_all(&mut self, buf: &[u8]) -> Result<()> { write_all_with(&mut |part| self.write(part), buf) }
    fn write_fmt(&mut self, args: fmt::Arguments<'_>) -> Result<()> {
        format_to(&mut |bytes| self.write_all(bytes), args)
    }
    fn by_ref(&mut self) -> &mut Self where Self: Sized { self }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SeekFrom { Start(u64), End(i64), Current(i64) }

pub trait Seek {
    fn seek(&mut self, pos: SeekFrom) -> Result<u64>;
    fn rewind(&mut self) -> Result<()> { self.seek(SeekFrom::Start(0)).map(drop) }
    fn stream_position(&mut self) -> Result<u64> { self.seek(SeekFrom::Current(0)) }
    fn seek_relative(&mut self, offset: i64) -> Result<()> { self.seek(SeekFrom::Current(offset)).map(drop) }
}

pub trait BufRead: Read {
    fn fill_buf(&mut self) -> Result<&[u8]>;
    fn consume(&mut self, amount: usize);
    fn read_until(&mut self, byte: u8, buf: &mut Vec<u8>) -> Result<usize> { consume_until(self, byte, Some(buf)) }
    fn skip_until(&mut self, byte: u8) -> Result<usize> { consume_until(self, byte, None) }
    fn read_line(&mut self, buf: &mut String) -> Result<usize> {
        append_text(buf, &mut |bytes| consume_until(self, b'\n', Some(bytes)))
    }
    fn split(self, byte: u8) -> Split<Self> where Self: Sized { Split { buf: self, delim: byte } }
    fn lines(self) -> Lines<Self> where Self: Sized { Lines { buf: self } }
}

pub fn read_to_string<R: Read>(mut reader: R) -> Result<String> {
    let mut text = String::new();
    reader.read_to_string(&mut text)?;
    Ok(text)
}

pub fn copy<R: Read + ?Sized, W: Write + ?Sized>(reader: &mut R, writer: &mut W) -> Result<u64> {
    let (mut buffer, mut total) = ([0; BUFFER_SIZE], 0);
    loop {
        let count = read_retrying(&mut |part| reader.read(part), &mut buffer)?;
        if count == 0 { return Ok(total); }
        writer.write_all(&buffer[..count])?;
        total += count as u64;
    }
}

type Reader<'a> = &'a mut dyn FnMut(&mut [u8]) -> Result<usize>;

pub(super) fn read_retrying(read: Reader<'_>, buf: &mut [u8]) -> Result<usize> {
    loop {
        match read(buf) {
            Err(error) if error.is_interrupted() => {}
            result => return result,
        }
    }
}

pub(crate) fn read_exact_with(read: Reader<'_>, buf: &mut [u8]) -> Result<()> {
    let mut filled = 0;
    while filled < buf.len() {
        match read_retrying(read, &mut buf[filled..])? {
            0 => return Err(Error::short_read()), count => filled += count
        }
    }
    Ok(())
}

fn read_all(read: Reader<'_>, buf: &mut Vec<u8>) -> Result<usize> {
    let (start, mut chunk) = (buf.len(), alloc_crate::vec![0u8; BUFFER_SIZE]);
    loop {
        match read_retrying(read, &mut chunk)? {
            0 => return Ok(buf.len() - start),
            count => {
                buf.try_reserve(count)?;
                buf.extend_from_slice(&chunk[..count]);
            }
        }
    }
}

pub(crate) fn write_all_with(write: &mut dyn FnMut(&[u8]) -> Result<usize>, mut buf: &[u8]) -> Result<()> {
    while !buf.is_empty() {
        match write(buf) {
            Ok(0) => return Err(Error::short_write()),
            Ok(count) => buf = &buf[count..],
            Err(error) if error.is_interrupted() => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

/// Lets `read` append bytes to a string, and keeps them only if they are UTF-8.
fn append_text(text: &mut String, read: &mut dyn FnMut(&mut Vec<u8>) -> Result<usize>) -> Result<usize> {
    struct Checked<'a> { bytes: &'a mut Vec<u8>, len: usize }
    impl Drop for Checked<'_> {
        fn drop(&mut self) { self.bytes.truncate(self.len) }
    }
    let mut checked = Checked { len: text.len(), bytes: unsafe { text.as_mut_vec() } };
    let result = read(checked.bytes);
    if let Ok(_) = core::str::from_utf8(&checked.bytes[checked.len..]) {
        checked.len = checked.bytes.len();
    } else if let Ok(_) = result {
        return Err(Error::message(ErrorKind::InvalidData, &"stream did not contain valid UTF-8"));
    }
    result
}

fn consume_until<R: BufRead + ?Sized>(
    reader: &mut R, delimiter: u8, mut output: Option<&mut Vec<u8>>
) -> Result<usize> {
    let mut total = 0;
    loop {
        let (used, done) = match reader.fill_buf() {
            Ok(available) => find_delimiter(available, delimiter, &mut output),
            Err(error) if error.is_interrupted() => continue,
            Err(error) => return Err(error),
        };
        reader.consume(used);
        total += used;
        if done { return Ok(total); }
    }
}

fn find_delimiter(available: &[u8], delimiter: u8, output: &mut Option<&mut Vec<u8>>) -> (usize, bool) {
    let delimiter_address = unsafe { c::memchr(available.as_ptr(), delimiter as i32, available.len()) } as usize;
    let used = if delimiter_address == 0 {
        available.len()
    } else {
        delimiter_address - available.as_ptr() as usize + 1
    };
    if let Some(output) = output { output.extend_from_slice(&available[..used]); }
    (used, delimiter_address != 0 || used == 0)
}

fn format_to(write_all: &mut dyn FnMut(&[u8]) -> Result<()>, args: fmt::Arguments<'_>) -> Result<()> {
    struct Adapter<'a> { write_all: &'a mut dyn FnMut(&[u8]) -> Result<()>, result: Result<()> }
    impl fmt::Write for Adapter<'_> {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            let Err(error) = (self.write_all)(text.as_bytes()) else { return Ok(()) };
            self.result = Err(error);
            Err(fmt::Error)
        }
    }
    let mut adapter = Adapter { write_all, result: Ok(()) };
    if let Ok(()) = fmt::write(&mut adapter, args) { return Ok(()); }
    if let Ok(()) = adapter.result {
        panic!("a formatting trait implementation returned an error when the underlying stream did not")
    }
    adapter.result
}

macro_rules! forward_through {
    ($($pointer:ty),*) => {$(
        impl<T: Read + ?Sized> Read for $pointer {
            fn read(&mut self, buf: &mut [u8]) -> Result<usize> { T::read(&mut **self, buf) }
            fn read_vectored(&mut self, bufs: &mut [IoSliceMut<'_>]) -> Result<usize> {
                T::read_vectored(&mut **self, bufs)
            }
            fn read_to_end(&mut self, buf: &mut Vec<u8>) -> Result<usize> { T::read_to_end(&mut **self, buf) }
            fn read_to_string(&mut self, buf: &mut String) -> Result<usize> { T::read_to_string(&mut **self, buf) }
            fn read_exact(&mut self, buf: &mut [u8]) -> Result<()> { T::read_exact(&mut **self, buf) }
        }
        impl<T: Write + ?Sized> Write for $pointer {
            fn write(&mut self, buf: &[u8]) -> Result<usize> { T::write(&mut **self, buf) }
            fn flush(&mut self) -> Result<()> { T::flush(&mut **self) }
            fn write_vectored(&mut self, bufs: &[IoSlice<'_>]) -> Result<usize> { T::write_vectored(&mut **self, bufs) }
            fn write_all(&mut self, buf: &[u8]) -> Result<()> { T::write_all(&mut **self, buf) }
            fn write_fmt(&mut self, args: fmt::Arguments<'_>) -> Result<()> { T::write_fmt(&mut **self, args) }
        }
        impl<T: Seek + ?Sized> Seek for $pointer {
            fn seek(&mut self, pos: SeekFrom) -> Result<u64> { T::seek(&mut **self, pos) }
            fn rewind(&mut self) -> Result<()> { T::rewind(&mut **self) }
            fn stream_position(&mut self) -> Result<u64> { T::stream_position(&mut **self) }
            fn seek_relative(&mut self, offset: i64) -> Result<()> { T::seek_relative(&mut **self, offset) }
        }
        impl<T: BufRead + ?Sized> BufRead for $pointer {
            fn fill_buf(&mut self) -> Result<&[u8]> { T::fill_buf(&mut **self) }
            fn consume(&mut self, amount: usize) { T::consume(&mut **self, amount) }
            fn read_until(&mut self, byte: u8, buf: &mut Vec<u8>) -> Result<usize> {
                T::read_until(&mut **self, byte, buf)
            }
            fn skip_until(&mut self, byte: u8) -> Result<usize> { T::skip_until(&mut **self, byte) }
            fn read_line(&mut self, buf: &mut String) -> Result<usize> { T::read_line(&mut **self, buf) }
        }
    )*};
}
forward_through!(&mut T, Box<T>);
