//! A running child process, and its exit status.
use crate::common::*;
use crate::io::Result;
use crate::os::fd::OwnedFd;
use crate::sys::fd::{owns_descriptor, reads_descriptor, writes_descriptor};
use crate::sys::{c, c_bytes, check_status, retry};

pub struct ChildStdin(pub(super) OwnedFd);
pub struct ChildStdout(pub(super) OwnedFd);
pub struct ChildStderr(pub(super) OwnedFd);

owns_descriptor!(ChildStdin, ChildStdout, ChildStderr);
reads_descriptor!(ChildStdout, ChildStderr);
writes_descriptor!(write: ChildStdin, &ChildStdin);

pub struct Child {
    pub(super) pid: i32,
    pub(super) status: Option<ExitStatus>,
    pub stdin: Option<ChildStdin>,
    pub stdout: Option<ChildStdout>,
    pub stderr: Option<ChildStderr>,
}

impl Child {
    #[must_use] pub fn id(&self) -> u32 { self.pid as u32 }
    pub fn kill(&mut self) -> Result<()> {
        if self.status.is_some() { Ok(()) } else { check_status(unsafe { c::kill(self.pid, c::SIGKILL) }) }
    }
    fn reap(&mut self, options: i32) -> Result<Option<ExitStatus>> {
        let (pid, mut status) = (self.pid, 0);
        if self.status.is_none() && retry(&mut || unsafe { c::waitpid(pid, &mut status, options) })? != 0 {
            self.status = Some(ExitStatus(status));
        }
        Ok(self.status)
    }
    pub fn try_wait(&mut self) -> Result<Option<ExitStatus>> {
        const NO_HANG: i32 = 1;
        self.reap(NO_HANG)
    }
    pub fn wait(&mut self) -> Result<ExitStatus> {
        self.stdin = None;
        loop { if let Some(status) = self.reap(0)? { return Ok(status); } }
    }
    pub fn wait_with_output(mut self) -> Result<Output> {
        self.stdin = None;
        let [stdout, stderr] = read_output_pipes(
            [self.stdout.take().map(OwnedFd::from), self.stderr.take().map(OwnedFd::from)]
        )?;
        Ok(Output { status: self.wait()?, stdout, stderr })
    }
}

/// Reads whichever pipe has data, since the child may block on either.
fn read_output_pipes(mut pipes: [Option<OwnedFd>; 2]) -> Result<[Vec<u8>; 2]> {
    let (mut outputs, mut chunk) = ([Vec::new(), Vec::new()], [0; 8192]);
    while pipes[0].is_some() || pipes[1].is_some() {
        let create_poll_fd = |pipe: &Option<OwnedFd>| c::PollFd {
            fd: pipe.as_ref().map_or(-1, |pipe| pipe.fd), events: c::POLLIN, returned_events: 0
        };
        let mut poll_fds = [create_poll_fd(&pipes[0]), create_poll_fd(&pipes[1])];
        retry(&mut || unsafe { c::poll(poll_fds.as_mut_ptr(), 2, -1) })?;
        for index in 0..2 {
            if poll_fds[index].returned_events == 0 { continue; }
            match retry(&mut || unsafe { c::read(poll_fds[index].fd, chunk.as_mut_ptr(), chunk.len()) as i32 })? {
                0 => pipes[index] = None,
                count => outputs[index].extend_from_slice(&chunk[..count as usize]),
            }
        }
    }
    Ok(outputs)
}

#[derive(Clone, PartialEq, Eq)]
pub struct Output { pub status: ExitStatus, pub stdout: Vec<u8>, pub stderr: Vec<u8> }

/// The wait status from `waitpid`.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct ExitStatus(pub(crate) i32);

impl ExitStatus {
    #[must_use] pub fn success(&self) -> bool { self.0 == 0 }
    #[must_use] pub fn code(&self) -> Option<i32> { if self.0 & 0x7f == 0 { Some(self.0 >> 8 & 0xff) } else { None } }
}

struct Signal(i32);
/// Formats output as text if it is UTF-8, else as bytes.
struct OutputBytes<'a>(&'a [u8]);

__impl_fmt! {
    [] Debug for ChildStdin, |_, f| f.debug_struct("ChildStdin").finish_non_exhaustive();
    [] Debug for ChildStdout, |_, f| f.debug_struct("ChildStdout").finish_non_exhaustive();
    [] Debug for ChildStderr, |_, f| f.debug_struct("ChildStderr").finish_non_exhaustive();
    [] Debug for Child, |this, f| {
        f.debug_struct("Child")
            .field("stdin", &this.stdin)
            .field("stdout", &this.stdout)
            .field("stderr", &this.stderr)
            .finish_non_exhaustive()
    };
    [] Debug for OutputBytes<'_>, |this, f| match core::str::from_utf8(this.0) {
        Ok(text) => Debug::fmt(text, f),
        Err(_) => Debug::fmt(this.0, f),
    };
    [] Debug for Output, |this, f| {
        let (stdout, stderr) = (OutputBytes(&this.stdout), OutputBytes(&this.stderr));
        f.debug_struct("Output")
            .field("status", &this.status)
            .field("stdout", &stdout)
            .field("stderr", &stderr)
            .finish()
    };
    [] Debug for ExitStatus, |this, f| write!(f, "ExitStatus(unix_wait_status({}))", this.0);
    [] Display for Signal, |this, f| {
        let name = unsafe { c::sigabbrev_np(this.0) };
        if name.is_null() { return write!(f, "{}", this.0); }
        write!(f, "{} (SIG{})", this.0, unsafe { core::str::from_utf8_unchecked(c_bytes(name)) })
    };
    [] Display for ExitStatus, |this, f| {
        use crate::os::unix::process::ExitStatusExt;
        match (this.code(), this.signal(), this.stopped_signal()) {
            (Some(code), ..) => write!(f, "exit status: {code}"),
            (_, Some(signal), _) => write!(
                f, "signal: {}{}", Signal(signal), if this.core_dumped() { " (core dumped)" } else { "" }
            ),
            (.., Some(signal)) => write!(f, "stopped (not terminated) by signal: {}", Signal(signal)),
            _ if this.continued() => f.write_str("continued (WIFCONTINUED)"),
            _ => write!(f, "unrecognised wait status: {0} {0:#x}", this.0),
        }
    };
}
