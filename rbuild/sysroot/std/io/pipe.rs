//! Anonymous pipes.
use super::Result;
use crate::os::fd::OwnedFd;
use crate::sys::fd::{owns_descriptor, reads_descriptor, writes_descriptor};
use crate::sys::{c, check};

#[derive(Debug)]
pub struct PipeReader(pub(crate) OwnedFd);
#[derive(Debug)]
pub struct PipeWriter(pub(crate) OwnedFd);

pub fn pipe() -> Result<(PipeReader, PipeWriter)> {
    let mut fds = [0; 2];
    check(unsafe { c::pipe2(&mut fds, c::O_CLOEXEC) })?;
    Ok((PipeReader(OwnedFd { fd: fds[0] }), PipeWriter(OwnedFd { fd: fds[1] })))
}

impl PipeReader {
    pub fn try_clone(&self) -> Result<PipeReader> { self.0.try_clone().map(PipeReader) }
}
impl PipeWriter {
    pub fn try_clone(&self) -> Result<PipeWriter> { self.0.try_clone().map(PipeWriter) }
}
owns_descriptor!(PipeReader, PipeWriter);
reads_descriptor!(PipeReader, &PipeReader);
writes_descriptor!(write: PipeWriter, &PipeWriter);
