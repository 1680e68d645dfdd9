//! The configuration of a child process.
use super::{Child, ChildStderr, ChildStdin, ChildStdout, ExitStatus, Output};
use crate::collections::{BTreeMap, btree_map};
use crate::common::*;
use crate::ffi::{OsStr, OsString};
use crate::fs::{File, OpenOptions};
use crate::io::{self, PipeReader, PipeWriter, Result};
use crate::os::fd::{BorrowedFd, FromRawFd, OwnedFd};
use crate::path::{Path, PathBuf};

pub(super) enum Source { Inherit, Null, Pipe, Owned(OwnedFd), Standard(i32) }

pub struct Stdio(Source);

impl Stdio {
    #[must_use] pub fn piped() -> Stdio { Stdio(Source::Pipe) }
    #[must_use] pub fn inherit() -> Stdio { Stdio(Source::Inherit) }
    #[must_use] pub fn null() -> Stdio { Stdio(Source::Null) }
}

impl Source {
    /// Returns the child's descriptor, unless it is inherited, and the parent's end if there is a pipe.
    pub(super) fn open(&self, child_reads: bool) -> Result<(Option<OwnedFd>, Option<OwnedFd>)> {
        Ok(match self {
            Source::Inherit => (None, None),
            Source::Null => (Some(OpenOptions::new().read(child_reads).write(!child_reads).open("/dev/null")?.0), None),
            Source::Owned(fd) => (Some(fd.try_clone()?), None),
            Source::Standard(fd) => (Some(unsafe { BorrowedFd::borrow_raw(*fd) }.try_clone_to_owned()?), None),
            Source::Pipe => {
                let (PipeReader(reader), PipeWriter(writer)) = io::pipe()?;
                if child_reads { (Some(reader), Some(writer)) } else { (Some(writer), Some(reader)) }
            }
        })
    }
}

macro_rules! stdio_from {
    ($($type:ty),*) => { __impl_from! { $([] $type => Stdio, |owner| Stdio(Source::Owned(OwnedFd::from(owner)));)* } };
}
stdio_from!(OwnedFd, File, ChildStdin, ChildStdout, ChildStderr, PipeReader, PipeWriter);
__impl_from! {
    [] io::Stdout => Stdio, |_| Stdio(Source::Standard(1)); [] io::Stderr => Stdio, |_| Stdio(Source::Standard(2));
}
impl FromRawFd for Stdio {
    unsafe fn from_raw_fd(fd: i32) -> Stdio { Stdio(Source::Owned(unsafe { OwnedFd::from_raw_fd(fd) })) }
}

/// The settings of `CommandExt`.
#[derive(Default)]
pub(crate) struct UnixSettings {
    pub arg0: Option<OsString>,
    pub uid: Option<u32>,
    pub gid: Option<u32>,
    pub group: Option<i32>,
    pub hooks: Vec<Box<dyn FnMut() -> Result<()> + Send + Sync>>,
}

pub struct Command {
    pub(super) program: OsString,
    pub(super) args: Vec<OsString>,
    pub(super) env: BTreeMap<OsString, Option<OsString>>,
    pub(super) clears_env: bool,
    pub(super) directory: Option<PathBuf>,
    pub(super) streams: [Option<Source>; 3],
    pub(crate) unix: UnixSettings,
}

impl Command {
    pub fn new<S: AsRef<OsStr>>(program: S) -> Command {
        let (program, unix) = (program.as_ref().to_os_string(), UnixSettings::default());
        Command {
            program,
            args: Vec::new(),
            env: BTreeMap::new(),
            clears_env: false,
            directory: None,
            streams: [None, None, None],
            unix,
        }
    }
    pub fn arg<S: AsRef<OsStr>>(&mut self, arg: S) -> &mut Command {
        self.args.push(arg.as_ref().to_os_string());
        self
    }
    pub fn args<I: IntoIterator<Item = S>, S: AsRef<OsStr>>(&mut self, args: I) -> &mut Command {
        for arg in args { self.arg(arg); }
        self
    }
    pub fn env<K: AsRef<OsStr>, V: AsRef<OsStr>>(&mut self, key: K, value: V) -> &mut Command {
        self.env.insert(key.as_ref().to_os_string(), Some(value.as_ref().to_os_string()));
        self
    }
    pub fn envs<I: IntoIterator<Item = (K, V)>, K: AsRef<OsStr>, V: AsRef<OsStr>>(&mut self, vars: I) -> &mut Command {
        for (key, value) in vars { self.env(key, value); }
        self
    }
    pub fn env_remove<K: AsRef<OsStr>>(&mut self, key: K) -> &mut Command {
        if self.clears_env {
            self.env.remove(key.as_ref())
        } else {
            self.env.insert(key.as_ref().to_os_string(), None)
        };
        self
    }
    pub fn env_clear(&mut self) -> &mut Command {
        self.env.clear();
        self.clears_env = true;
        self
    }
    pub fn current_dir<P: AsRef<Path>>(&mut self, directory: P) -> &mut Command {
        self.directory = Some(directory.as_ref().to_path_buf());
        self
    }
    fn connect(&mut self, fd: usize, stream: Stdio) -> &mut Command {
        self.streams[fd] = Some(stream.0);
        self
    }
    pub fn stdin<T: Into<Stdio>>(&mut self, stream: T) -> &mut Command { self.connect(0, stream.into()) }
    pub fn stdout<T: Into<Stdio>>(&mut self, stream: T) -> &mut Command { self.connect(1, stream.into()) }
    pub fn stderr<T: Into<Stdio>>(&mut self, stream: T) -> &mut Command { self.connect(2, stream.into()) }

    #[must_use] pub fn get_program(&self) -> &OsStr { &self.program }
    pub fn get_args(&self) -> CommandArgs<'_> { CommandArgs { inner: self.args.iter() } }
    pub fn get_envs(&self) -> CommandEnvs<'_> { CommandEnvs { inner: self.env.iter() } }
    #[must_use] pub fn get_current_dir(&self) -> Option<&Path> { self.directory.as_deref() }

    pub fn spawn(&mut self) -> Result<Child> { self.start(&[Source::Inherit, Source::Inherit, Source::Inherit]) }
    pub fn output(&mut self) -> Result<Output> {
        self.start(&[Source::Null, Source::Pipe, Source::Pipe])?.wait_with_output()
    }
    pub fn status(&mut self) -> Result<ExitStatus> { self.spawn()?.wait() }
}

#[derive(Debug)]
pub struct CommandArgs<'a> { inner: core::slice::Iter<'a, OsString> }
impl !Send for CommandArgs<'_> {}
impl !Sync for CommandArgs<'_> {}
#[derive(Debug)]
pub struct CommandEnvs<'a> { inner: btree_map::Iter<'a, OsString, Option<OsString>> }

__forward_iterator!(['a] CommandArgs<'a> => &'a OsStr, |arg| arg.as_os_str());
__forward_iterator!(
    ['a] CommandEnvs<'a> => (&'a OsStr, Option<&'a OsStr>), |(name, value)| (name.as_os_str(), value.as_deref())
);

__impl_fmt! {
    [] Debug for Stdio, |_, f| f.debug_struct("Stdio").finish_non_exhaustive();
    [] Debug for Command, |this, f| {
        if let Some(directory) = &this.directory { write!(f, "cd {directory:?} && ")?; }
        if this.clears_env {
            f.write_str("env -i ")?;
        } else if this.env.values().any(Option::is_none) {
            f.write_str("env ")?;
        }
        for (name, value) in &this.env { if value.is_none() { write!(f, "-u {} ", name.display())?; } }
        for (name, value) in &this.env { if let Some(value) = value { write!(f, "{}={value:?} ", name.display())?; } }
        match &this.unix.arg0 {
            Some(arg0) if *arg0 != this.program => write!(f, "[{:?}] {arg0:?}", this.program)?,
            _ => write!(f, "{:?}", this.program)?,
        }
        for arg in &this.args { write!(f, " {arg:?}")?; }
        Ok(())
    };
}
