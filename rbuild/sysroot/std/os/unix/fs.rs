//! Modes, owners, links and positioned I/O.
use crate::fs::{self, DirBuilder, DirEntry, File, FileType, Metadata, OpenOptions, Permissions};
use crate::io::{self, Result};
use crate::os::extension;
use crate::os::fd::{AsFd, AsRawFd};
use crate::path::Path;
use crate::sys::{c, check_status, check_size};

pub trait FileExt {
    fn read_at(&self, buf: &mut [u8], offset: u64) -> Result<usize>;
    fn write_at(&self, buf: &[u8], offset: u64) -> Result<usize>;
    fn read_exact_at(&self, buf: &mut [u8], offset: u64) -> Result<()> {
        let end = offset + buf.len() as u64;
        io::read_exact_with(&mut |rest| self.read_at(rest, end - rest.len() as u64), buf)
    }
    fn write_all_at(&self, buf: &[u8], offset: u64) -> Result<()> {
        let end = offset + buf.len() as u64;
        io::write_all_with(&mut |rest| self.write_at(rest, end - rest.len() as u64), buf)
    }
}
impl FileExt for File {
    fn read_at(&self, buf: &mut [u8], offset: u64) -> Result<usize> {
        check_size(unsafe { c::pread(self.0.fd, buf.as_mut_ptr(), buf.len(), offset as i64) })
    }
    fn write_at(&self, buf: &[u8], offset: u64) -> Result<usize> {
        check_size(unsafe { c::pwrite(self.0.fd, buf.as_ptr(), buf.len(), offset as i64) })
    }
}

extension!(PermissionsExt for Permissions {
    fn mode(&self) -> u32 { self.0 }
    fn set_mode(&mut self, mode: u32) -> () { self.0 = mode }
    fn from_mode(mode: u32) -> Self { Permissions(mode) }
});
extension!(OpenOptionsExt for OpenOptions {
    fn mode(&mut self, mode: u32) -> &mut Self { self.mode = mode; self }
    fn custom_flags(&mut self, flags: i32) -> &mut Self { self.custom_flags = flags; self }
});
extension!(DirBuilderExt for DirBuilder {
    fn mode(&mut self, mode: u32) -> &mut Self { self.mode = mode; self }
});
extension!(DirEntryExt for DirEntry {
    fn ino(&self) -> u64 { self.inode }
});
extension!(FileTypeExt for FileType {
    fn is_fifo(&self) -> bool { self.0 == 1 }
    fn is_char_device(&self) -> bool { self.0 == 2 }
    fn is_block_device(&self) -> bool { self.0 == 6 }
    fn is_socket(&self) -> bool { self.0 == 12 }
});
extension!(MetadataExt for Metadata {
    fn dev(&self) -> u64 { device_number(self.read_attributes().device) }
    fn ino(&self) -> u64 { self.read_attributes().inode }
    fn mode(&self) -> u32 { self.read_attributes().bits as u32 }
    fn nlink(&self) -> u64 { self.read_attributes().links as u64 }
    fn uid(&self) -> u32 { self.read_attributes().user }
    fn gid(&self) -> u32 { self.read_attributes().group }
    fn rdev(&self) -> u64 { device_number(self.read_attributes().special_device) }
    fn size(&self) -> u64 { self.bytes }
    fn atime(&self) -> i64 { self.read_attributes().access.seconds }
    fn atime_nsec(&self) -> i64 { self.read_attributes().access.nanos as i64 }
    fn mtime(&self) -> i64 { self.read_attributes().modification.seconds }
    fn mtime_nsec(&self) -> i64 { self.read_attributes().modification.nanos as i64 }
    fn ctime(&self) -> i64 { self.read_attributes().change.seconds }
    fn ctime_nsec(&self) -> i64 { self.read_attributes().change.nanos as i64 }
    fn blksize(&self) -> u64 { self.read_attributes().block_size as u64 }
    fn blocks(&self) -> u64 { self.read_attributes().block_count }
});

/// `makedev`.
fn device_number(parts: [u32; 2]) -> u64 {
    let (major, minor) = (parts[0] as u64, parts[1] as u64);
    (major & !0xfff) << 32 | (major & 0xfff) << 8 | (minor & !0xff) << 12 | minor & 0xff
}

pub fn symlink<P: AsRef<Path>, Q: AsRef<Path>>(original: P, link: Q) -> Result<()> { fs::soft_link(original, link) }
pub fn chroot<P: AsRef<Path>>(directory: P) -> Result<()> {
    check_status(unsafe { c::chroot(directory.as_ref().to_nul_terminated()?.as_ptr()) })
}

fn change_owner(directory: i32, path: &Path, uid: Option<u32>, gid: Option<u32>, flags: i32) -> Result<()> {
    check_status(
        unsafe {
            c::fchownat(directory, path.to_nul_terminated()?.as_ptr(), uid.unwrap_or(!0), gid.unwrap_or(!0), flags)
        }
    )
}
pub fn chown<P: AsRef<Path>>(path: P, uid: Option<u32>, gid: Option<u32>) -> Result<()> {
    change_owner(c::AT_FDCWD, path.as_ref(), uid, gid, 0)
}
pub fn lchown<P: AsRef<Path>>(path: P, uid: Option<u32>, gid: Option<u32>) -> Result<()> {
    change_owner(c::AT_FDCWD, path.as_ref(), uid, gid, c::AT_SYMLINK_NOFOLLOW)
}
pub fn fchown<F: AsFd>(fd: F, uid: Option<u32>, gid: Option<u32>) -> Result<()> {
    change_owner(fd.as_fd().as_raw_fd(), Path::of(&[]), uid, gid, c::AT_EMPTY_PATH)
}
