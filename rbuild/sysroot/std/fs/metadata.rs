//! File metadata, types and permissions.
use crate::common::*;
use crate::io::{Error, ErrorKind, Result};
use crate::path::Path;
use crate::sys::{c, check};
use crate::time::SystemTime;

#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) struct Timestamp { pub seconds: i64, pub nanos: u32 }

/// Laid out like `struct statx`.
#[repr(C)]
#[derive(Clone)]
pub struct Metadata {
    field_mask: u32,
    pub(crate) block_size: u32,
    attributes: u64,
    pub(crate) links: u32,
    pub(crate) user: u32,
    pub(crate) group: u32,
    pub(crate) bits: u16,
    pub(crate) inode: u64,
    pub(crate) bytes: u64,
    pub(crate) block_count: u64,
    attributes_mask: u64,
    pub(crate) access: Timestamp,
    birth: Timestamp,
    pub(crate) change: Timestamp,
    pub(crate) modification: Timestamp,
    pub(crate) special_device: [u32; 2],
    pub(crate) device: [u32; 2],
    reserved: [u64; 14],
}

const BASIC_FIELDS: u32 = 0x7ff;
const BIRTH_FIELD: u32 = 0x800;

impl Timestamp {
    fn time(self) -> Result<SystemTime> {
        Ok(SystemTime(c::Timespec { seconds: self.seconds, nanos: self.nanos as i64 }))
    }
}

impl Metadata {
    /// For the fields that can change while the contents stay the same.
    pub(crate) fn read_attributes(&self) -> &Metadata {
        crate::rt::report_event(crate::rt::Event::FileAttributeRead);
        self
    }
    pub(super) fn at(directory: i32, path: &Path, flags: i32) -> Result<Metadata> {
        unsafe {
            let mut metadata: Metadata = core::mem::zeroed();
            check(
                c::statx(
                    directory, path.to_nul_terminated()?.as_ptr(), flags, BASIC_FIELDS | BIRTH_FIELD,
                    &raw mut metadata as *mut u8,
                )
            )?;
            Ok(metadata)
        }
    }
    #[must_use] pub fn file_type(&self) -> FileType { FileType((self.bits >> 12) as u8) }
    #[must_use] pub fn is_dir(&self) -> bool { self.file_type().is_dir() }
    #[must_use] pub fn is_file(&self) -> bool { self.file_type().is_file() }
    #[must_use] pub fn is_symlink(&self) -> bool { self.file_type().is_symlink() }
    #[must_use] pub fn len(&self) -> u64 { self.bytes }
    #[must_use] pub fn permissions(&self) -> Permissions { Permissions(self.read_attributes().bits as u32) }
    pub fn modified(&self) -> Result<SystemTime> { self.read_attributes().modification.time() }
    pub fn accessed(&self) -> Result<SystemTime> { self.read_attributes().access.time() }
    pub fn created(&self) -> Result<SystemTime> {
        if self.field_mask & BIRTH_FIELD != 0 { return self.read_attributes().birth.time(); }
        Err(Error::message(ErrorKind::Unsupported, &"creation time is not available for the filesystem"))
    }
}

/// The top four bits of a mode, which equal `d_type` in a directory entry.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FileType(pub(crate) u8);

impl FileType {
    #[must_use] pub fn is_dir(&self) -> bool { self.0 == 4 }
    #[must_use] pub fn is_file(&self) -> bool { self.0 == 8 }
    #[must_use] pub fn is_symlink(&self) -> bool { self.0 == 10 }
}

#[derive(Clone, PartialEq, Eq)]
pub struct Permissions(pub(crate) u32);

impl Permissions {
    #[must_use] pub fn readonly(&self) -> bool { self.0 & 0o222 == 0 }
    pub fn set_readonly(&mut self, readonly: bool) { self.0 = if readonly { self.0 & !0o222 } else { self.0 | 0o222 }; }
}

__impl_fmt! {
    [] Debug for Permissions, |this, f| f.debug_struct("Permissions")
        .field("mode", &format_args!("{:#o}", this.0))
        .finish();
    [] Debug for FileType, |this, f| {
        let mut fields = f.debug_struct("FileType");
        fields.field("is_file", &this.is_file())
            .field("is_dir", &this.is_dir())
            .field("is_symlink", &this.is_symlink());
        fields.finish_non_exhaustive()
    };
    [] Debug for Metadata, |this, f| {
        let mut fields = f.debug_struct("Metadata");
        fields.field("file_type", &this.file_type())
            .field("permissions", &this.permissions())
            .field("len", &this.len());
        let times = [("modified", this.modified()), ("accessed", this.accessed()), ("created", this.created())];
        for (name, time) in times {
            if let Ok(time) = time { fields.field(name, &time); }
        }
        fields.finish_non_exhaustive()
    };
}
