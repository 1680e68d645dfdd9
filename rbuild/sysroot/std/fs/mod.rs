//! The file system: whole-file and path operations.
mod dir;
mod file;
mod metadata;

pub use dir::{DirBuilder, DirEntry, ReadDir, create_dir, create_dir_all, read_dir, remove_dir, remove_dir_all};
pub use file::{File, FileTimes, OpenOptions, TryLockError};
pub use metadata::{FileType, Metadata, Permissions};

use crate::common::*;
use crate::ffi::OsString;
use crate::io::{self, ErrorKind, Read, Result, Write};
use crate::os::unix::fs::OpenOptionsExt;
use crate::path::{Path, PathBuf};
use crate::sys::{c, c_bytes, check_status, check_size};

pub fn read<P: AsRef<Path>>(path: P) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path.as_ref())?.read_to_end(&mut bytes)?;
    Ok(bytes)
}
pub fn read_to_string<P: AsRef<Path>>(path: P) -> Result<String> { io::read_to_string(File::open(path.as_ref())?) }
pub fn write<P: AsRef<Path>, C: AsRef<[u8]>>(path: P, contents: C) -> Result<()> {
    File::create(path.as_ref())?.write_all(contents.as_ref())
}

pub fn copy<P: AsRef<Path>, Q: AsRef<Path>>(from: P, to: Q) -> Result<u64> { copy_file(from.as_ref(), to.as_ref()) }

fn copy_file(from: &Path, to: &Path) -> Result<u64> {
    let mut source = File::open(from)?;
    let metadata = source.metadata()?;
    if !metadata.is_file() {
        return Err(
            io::Error::invalid_input(&"the source path is neither a regular file nor a symlink to a regular file")
        );
    }
    let mut target = OpenOptions::new()
        .write(true)
        .create(true)
        .truncate(true)
        .mode(metadata.permissions().0)
        .open(to)?;
    if target.metadata()?.is_file() { target.set_permissions(metadata.permissions())?; }
    io::copy(&mut source, &mut target)
}

pub fn metadata<P: AsRef<Path>>(path: P) -> Result<Metadata> { Metadata::at(c::AT_FDCWD, path.as_ref(), 0) }
pub fn symlink_metadata<P: AsRef<Path>>(path: P) -> Result<Metadata> {
    Metadata::at(c::AT_FDCWD, path.as_ref(), c::AT_SYMLINK_NOFOLLOW)
}
pub fn exists<P: AsRef<Path>>(path: P) -> Result<bool> {
    match metadata(path) {
        Ok(_) => Ok(true),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
        Err(error) => Err(error),
    }
}
pub fn set_permissions<P: AsRef<Path>>(path: P, permissions: Permissions) -> Result<()> {
    check_status(unsafe { c::chmod(path.as_ref().to_nul_terminated()?.as_ptr(), permissions.0) })
}

fn unlink(directory: i32, path: &Path, flags: i32) -> Result<()> {
    check_status(unsafe { c::unlinkat(directory, path.to_nul_terminated()?.as_ptr(), flags) })
}
pub fn remove_file<P: AsRef<Path>>(path: P) -> Result<()> { unlink(c::AT_FDCWD, path.as_ref(), 0) }

fn call_with_paths(call: unsafe extern "C" fn(*const u8, *const u8) -> i32, first: &Path, second: &Path) -> Result<()> {
    check_status(unsafe { call(first.to_nul_terminated()?.as_ptr(), second.to_nul_terminated()?.as_ptr()) })
}
pub fn rename<P: AsRef<Path>, Q: AsRef<Path>>(from: P, to: Q) -> Result<()> {
    call_with_paths(c::rename, from.as_ref(), to.as_ref())
}
pub fn hard_link<P: AsRef<Path>, Q: AsRef<Path>>(original: P, link: Q) -> Result<()> {
    call_with_paths(c::link, original.as_ref(), link.as_ref())
}
#[deprecated] pub fn soft_link<P: AsRef<Path>, Q: AsRef<Path>>(original: P, link: Q) -> Result<()> {
    call_with_paths(c::symlink, original.as_ref(), link.as_ref())
}

const PATH_MAX: usize = 4096;

pub fn read_link<P: AsRef<Path>>(path: P) -> Result<PathBuf> {
    let mut target = [0; PATH_MAX];
    let len = check_size(
        unsafe { c::readlink(path.as_ref().to_nul_terminated()?.as_ptr(), target.as_mut_ptr(), PATH_MAX) }
    )?;
    Ok(Path::of(&target[..len]).to_path_buf())
}

pub fn canonicalize<P: AsRef<Path>>(path: P) -> Result<PathBuf> {
    let (path, mut resolved) = (path.as_ref().to_nul_terminated()?, [0; PATH_MAX]);
    if unsafe { c::realpath(path.as_ptr(), resolved.as_mut_ptr()) }.is_null() {
        return Err(io::Error::last_os_error());
    }
    Ok(PathBuf::from(OsString { bytes: unsafe { c_bytes(resolved.as_ptr()) }.to_vec() }))
}
