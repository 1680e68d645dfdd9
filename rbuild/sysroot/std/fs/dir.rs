//! Listing, creating and removing directories.
use super::file::open_at;
use super::{FileType, Metadata, unlink};
use crate::common::*;
use crate::ffi::OsString;
use crate::io::{ErrorKind, Result};
use crate::os::fd::OwnedFd;
use crate::path::{Path, PathBuf};
use crate::sys::{c, c_bytes, check_status, check_size};

const LISTING_BUFFER_SIZE: usize = 32 * 1024;

struct Directory { fd: OwnedFd, path: PathBuf }

/// `records` holds the kernel's `struct linux_dirent64`s, of which those from `next` on are unread.
pub struct ReadDir { directory: Arc<Directory>, records: Vec<u8>, next: usize, failed: bool }

pub struct DirEntry { directory: Arc<Directory>, name: OsString, kind: u8, pub(crate) inode: u64 }

pub fn read_dir<P: AsRef<Path>>(path: P) -> Result<ReadDir> { ReadDir::open(c::AT_FDCWD, path.as_ref(), 0) }

impl ReadDir {
    fn open(parent: i32, path: &Path, flags: i32) -> Result<ReadDir> {
        let directory = Arc::new(
            Directory { fd: open_at(parent, path, flags | c::O_DIRECTORY, 0)?, path: path.to_path_buf() }
        );
        Ok(ReadDir { directory, records: Vec::with_capacity(LISTING_BUFFER_SIZE), next: 0, failed: false })
    }
}

impl Iterator for ReadDir {
    type Item = Result<DirEntry>;
    fn next(&mut self) -> Option<Result<DirEntry>> {
        while !self.failed {
            unsafe {
                if self.next == self.records.len() {
                    match check_size(
                        c::getdents64(self.directory.fd.fd, self.records.as_mut_ptr(), LISTING_BUFFER_SIZE)
                    ) {
                        Ok(0) => break,
                        Ok(len) => self.records.set_len(len),
                        Err(error) => {
                            self.failed = true;
                            return if error.kind() == ErrorKind::NotFound { None } else { Some(Err(error)) };
                        }
                    }
                    self.next = 0;
                }
                let record = self.records.as_ptr().add(self.next);
                self.next += (record.add(16) as *const u16).read_unaligned() as usize;
                let (inode, kind, name) = (
                    (record as *const u64).read_unaligned(), *record.add(18), c_bytes(record.add(19)),
                );
                if matches!(name, [b'.'] | [b'.', b'.']) { continue; }
                return Some(
                    Ok(
                        DirEntry {
                            directory: self.directory.clone(),
                            name: OsString { bytes: name.to_vec() },
                            kind,
                            inode,
                        }
                    )
                );
            }
        }
        None
    }
}

impl DirEntry {
    #[must_use] pub fn path(&self) -> PathBuf { self.directory.path.join(&self.name) }
    #[must_use] pub fn file_name(&self) -> OsString { self.name.clone() }
    pub fn metadata(&self) -> Result<Metadata> {
        Metadata::at(self.directory.fd.fd, self.name.as_ref(), c::AT_SYMLINK_NOFOLLOW)
    }
    pub fn file_type(&self) -> Result<FileType> {
        if self.kind != 0 { Ok(FileType(self.kind)) } else { Ok(self.metadata()?.file_type()) }
    }
}

#[derive(Debug)]
pub struct DirBuilder { pub(crate) mode: u32, recursive: bool }

impl DirBuilder {
    #[must_use] pub fn new() -> DirBuilder { DirBuilder { mode: 0o777, recursive: false } }
    pub fn recursive(&mut self, recursive: bool) -> &mut DirBuilder {
        self.recursive = recursive;
        self
    }
    pub fn create<P: AsRef<Path>>(&self, path: P) -> Result<()> {
        if self.recursive { self.create_with_parents(path.as_ref()) } else { self.create_one(path.as_ref()) }
    }
    fn create_one(&self, path: &Path) -> Result<()> {
        check_status(unsafe { c::mkdir(path.to_nul_terminated()?.as_ptr(), self.mode) })
    }
    fn create_with_parents(&self, path: &Path) -> Result<()> {
        if path.bytes().is_empty() { return Ok(()); }
        let mut result = self.create_one(path);
        if let Err(error) = &result && error.kind() == ErrorKind::NotFound && let Some(parent) = path.parent() {
            self.create_with_parents(parent)?;
            result = self.create_one(path);
        }
        if result.is_err() && path.is_dir() { Ok(()) } else { result }
    }
}

pub fn create_dir<P: AsRef<Path>>(path: P) -> Result<()> { DirBuilder::new().create_one(path.as_ref()) }
pub fn create_dir_all<P: AsRef<Path>>(path: P) -> Result<()> { DirBuilder::new().create_with_parents(path.as_ref()) }
pub fn remove_dir<P: AsRef<Path>>(path: P) -> Result<()> { unlink(c::AT_FDCWD, path.as_ref(), c::AT_REMOVEDIR) }

pub fn remove_dir_all<P: AsRef<Path>>(path: P) -> Result<()> {
    let path = path.as_ref();
    if path.symlink_metadata()?.is_symlink() { unlink(c::AT_FDCWD, path, 0) } else { remove_tree(c::AT_FDCWD, path) }
}

/// Uses directory descriptors, so that a directory concurrently replaced by a symlink is not followed.
fn remove_tree(parent: i32, path: &Path) -> Result<()> {
    for entry in ReadDir::open(parent, path, c::O_NOFOLLOW)? { ignore_not_found(remove_entry(&entry?))?; }
    ignore_not_found(unlink(parent, path, c::AT_REMOVEDIR))
}

fn remove_entry(entry: &DirEntry) -> Result<()> {
    let (directory, name) = (entry.directory.fd.fd, Path::of(&entry.name.bytes));
    if entry.file_type()?.is_dir() {
        match remove_tree(directory, name) {
            // The directory was replaced after it was listed.
            Err(error) if matches!(error.raw_os_error(), Some(c::ENOTDIR | c::ELOOP)) => {}
            result => return result,
        }
    }
    unlink(directory, name, 0)
}

/// A concurrent removal is not an error.
fn ignore_not_found(result: Result<()>) -> Result<()> {
    match result { Err(error) if error.kind() == ErrorKind::NotFound => Ok(()), result => result }
}

__impl_fmt! {
    [] Debug for ReadDir, |this, f| f.debug_tuple("ReadDir").field(&this.directory.path).finish();
    [] Debug for DirEntry, |this, f| f.debug_tuple("DirEntry").field(&this.path()).finish();
}
