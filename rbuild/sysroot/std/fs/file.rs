//! Open files.
use super::{Metadata, Permissions};
use crate::common::*;
use crate::io::{self, Error, ErrorKind, IoSlice, IoSliceMut, Read, Result, Seek, SeekFrom, Write};
use crate::os::fd::OwnedFd;
use crate::path::Path;
use crate::sys::fd::{owns_descriptor, reads_descriptor, writes_descriptor};
use crate::sys::{c, check_status, check_size, retry};
use crate::time::SystemTime;

pub struct File(pub(crate) OwnedFd);

const LOCK_SHARED: i32 = 1;
const LOCK_EXCLUSIVE: i32 = 2;
const LOCK_NO_WAIT: i32 = 4;
const UNLOCK: i32 = 8;

impl File {
    pub fn open<P: AsRef<Path>>(path: P) -> Result<File> { File::with_flags(path.as_ref(), 0, 0) }
    pub fn create<P: AsRef<Path>>(path: P) -> Result<File> {
        File::with_flags(path.as_ref(), c::O_WRONLY | c::O_CREAT | c::O_TRUNC, 0o666)
    }
    pub fn create_new<P: AsRef<Path>>(path: P) -> Result<File> {
        File::with_flags(path.as_ref(), c::O_RDWR | c::O_CREAT | c::O_EXCL, 0o666)
    }
    #[must_use] pub fn options() -> OpenOptions { OpenOptions::new() }
    fn with_flags(path: &Path, flags: i32, mode: u32) -> Result<File> {
        open_at(c::AT_FDCWD, path, flags, mode).map(File)
    }

    pub fn sync_all(&self) -> Result<()> { retry(&mut || unsafe { c::fsync(self.0.fd) }).map(drop) }
    pub fn sync_data(&self) -> Result<()> { retry(&mut || unsafe { c::fdatasync(self.0.fd) }).map(drop) }
    pub fn set_len(&self, size: u64) -> Result<()> {
        retry(&mut || unsafe { c::ftruncate(self.0.fd, size as i64) }).map(drop)
    }
    pub fn metadata(&self) -> Result<Metadata> { Metadata::at(self.0.fd, Path::of(&[]), c::AT_EMPTY_PATH) }
    pub fn try_clone(&self) -> Result<File> { self.0.try_clone().map(File) }
    pub fn set_permissions(&self, permissions: Permissions) -> Result<()> {
        retry(&mut || unsafe { c::fchmod(self.0.fd, permissions.0) }).map(drop)
    }
    pub fn set_times(&self, times: FileTimes) -> Result<()> {
        const UNCHANGED: c::Timespec = c::Timespec { seconds: 0, nanos: (1 << 30) - 2 };
        let times = [times.accessed, times.modified].map(|time| time.map_or(UNCHANGED, |time| time.0));
        check_status(unsafe { c::futimens(self.0.fd, &times) })
    }
    pub fn set_modified(&self, time: SystemTime) -> Result<()> { self.set_times(FileTimes::new().set_modified(time)) }

    fn flock(&self, operation: i32) -> Result<()> { check_status(unsafe { c::flock(self.0.fd, operation) }) }
    fn try_flock(&self, operation: i32) -> core::result::Result<(), TryLockError> {
        self.flock(operation | LOCK_NO_WAIT)
            .map_err(
                |error| if error.kind() == ErrorKind::WouldBlock { TryLockError::WouldBlock } else {
                    TryLockError::Error(error)
                }
            )
    }
    pub fn lock(&self) -> Result<()> { self.flock(LOCK_EXCLUSIVE) }
    pub fn lock_shared(&self) -> Result<()> { self.flock(LOCK_SHARED) }
    pub fn try_lock(&self) -> core::result::Result<(), TryLockError> { self.try_flock(LOCK_EXCLUSIVE) }
    pub fn try_lock_shared(&self) -> core::result::Result<(), TryLockError> { self.try_flock(LOCK_SHARED) }
    pub fn unlock(&self) -> Result<()> { self.flock(UNLOCK) }
}

pub(super) fn open_at(directory: i32, path: &Path, flags: i32, mode: u32) -> Result<OwnedFd> {
    let path = path.to_nul_terminated()?;
    Ok(OwnedFd { fd: retry(&mut || unsafe { c::openat(directory, path.as_ptr(), flags | c::O_CLOEXEC, mode) })? })
}

owns_descriptor!(File);
reads_descriptor!(File, &File);
writes_descriptor!(write: File, &File);

impl Seek for &File {
    fn seek(&mut self, pos: SeekFrom) -> Result<u64> {
        let (offset, whence) = match pos {
            SeekFrom::Start(offset) => (offset as i64, 0),
            SeekFrom::Current(offset) => (offset, 1),
            SeekFrom::End(offset) => (offset, 2),
        };
        Ok(check_size(unsafe { c::lseek(self.0.fd, offset, whence) } as isize)? as u64)
    }
}
impl Seek for File { fn seek(&mut self, pos: SeekFrom) -> Result<u64> { (&*self).seek(pos) } }
impl Seek for Arc<File> { fn seek(&mut self, pos: SeekFrom) -> Result<u64> { (&**self).seek(pos) } }
impl Read for Arc<File> {
    fn read(&mut self, buf: &mut [u8]) -> Result<usize> { self.0.read(buf) }
    fn read_vectored(&mut self, bufs: &mut [IoSliceMut<'_>]) -> Result<usize> { self.0.read_vectored(bufs) }
}
impl Write for Arc<File> {
    fn write(&mut self, buf: &[u8]) -> Result<usize> { self.0.write(buf) }
    fn write_vectored(&mut self, bufs: &[IoSlice<'_>]) -> Result<usize> { self.0.write_vectored(bufs) }
    fn flush(&mut self) -> Result<()> { Ok(()) }
}

#[derive(Clone, Debug)]
pub struct OpenOptions {
    read: bool,
    write: bool,
    append: bool,
    truncate: bool,
    create: bool,
    create_new: bool,
    pub(crate) custom_flags: i32,
    pub(crate) mode: u32,
}

macro_rules! flag_setters {
    ($($name:ident)*) => {$(
        pub fn $name(&mut self, on: bool) -> &mut OpenOptions {
            self.$name = on;
            self
        }
    )*};
}

impl OpenOptions {
    #[must_use] pub fn new() -> OpenOptions {
        OpenOptions {
            read: false,
            write: false,
            append: false,
            truncate: false,
            create: false,
            create_new: false,
            custom_flags: 0,
            mode: 0o666,
        }
    }
    flag_setters!(read write append truncate create create_new);
    pub fn open<P: AsRef<Path>>(&self, path: P) -> Result<File> {
        File::with_flags(path.as_ref(), self.flags()?, self.mode)
    }

    fn flags(&self) -> Result<i32> {
        let (writes, changes) = (self.write || self.append, self.truncate || self.create || self.create_new);
        if !writes && changes || self.append && self.truncate && !self.create_new {
            return Err(
                Error::new(ErrorKind::InvalidInput, "creating or truncating a file requires write or append access")
            );
        }
        if !writes && !self.read {
            return Err(
                Error::new(ErrorKind::InvalidInput, "must specify at least one of read, write, or append access")
            );
        }
        let mut flags = self.custom_flags & !3;
        if writes { flags |= if self.read { c::O_RDWR } else { c::O_WRONLY }; }
        if self.append { flags |= c::O_APPEND; }
        if self.truncate { flags |= c::O_TRUNC; }
        if self.create { flags |= c::O_CREAT; }
        if self.create_new { flags |= c::O_CREAT | c::O_EXCL; }
        Ok(flags)
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct FileTimes { accessed: Option<SystemTime>, modified: Option<SystemTime> }

impl FileTimes {
    pub fn new() -> FileTimes { FileTimes::default() }
    pub fn set_accessed(self, time: SystemTime) -> FileTimes { FileTimes { accessed: Some(time), ..self } }
    pub fn set_modified(self, time: SystemTime) -> FileTimes { FileTimes { modified: Some(time), ..self } }
}

pub enum TryLockError { Error(io::Error), WouldBlock }

impl core::error::Error for TryLockError {}
__impl_from! {
    [] TryLockError => Error, |error| match error {
        TryLockError::Error(error) => error,
        TryLockError::WouldBlock => Error::from(ErrorKind::WouldBlock),
    };
}
__impl_fmt! {
    [] Debug for TryLockError, |this, f| match this {
        TryLockError::Error(error) => Debug::fmt(error, f),
        TryLockError::WouldBlock => Debug::fmt("WouldBlock", f),
    };
    [] Display for TryLockError, |this, f| f.pad(match this {
        TryLockError::Error(_) => "lock acquisition failed due to I/O error",
        TryLockError::WouldBlock => "lock acquisition failed because the operation would block",
    });
    [] Debug for File, |this, f| {
        let mut fields = f.debug_struct("File");
        fields.field("fd", &this.0.fd);
        if let Ok(path) = super::read_link(alloc_crate::format!("/proc/self/fd/{}", this.0.fd)) {
            fields.field("path", &path);
        }
        let access = unsafe { c::fcntl(this.0.fd, c::F_GETFL) } & 3;
        fields.field("read", &(access != c::O_WRONLY)).field("write", &(access != 0)).finish()
    };
}
