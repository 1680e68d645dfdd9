//! Starting a child process: with `posix_spawnp` where that can express the command, else with `fork` and `execvp`.
use super::command::{Command, Source};
use super::{Child, ChildStderr, ChildStdin, ChildStdout};
use crate::common::*;
use crate::env::{EnvLock, vars_os};
use crate::ffi::OsStr;
use crate::io::{self, Error, Read, Result};
use crate::os::fd::OwnedFd;
use crate::path::Path;
use crate::sys::{c, check, retry};

impl Command {
    pub(super) fn start(&mut self, defaults: &[Source; 3]) -> Result<Child> {
        let (prepared, [stdin, stdout, stderr]) = self.prepare(defaults)?;
        let pid = if self.needs_fork() { self.fork_and_exec(&prepared) } else { self.posix_spawn(&prepared) }?;
        let (stdin, stdout, stderr) = (stdin.map(ChildStdin), stdout.map(ChildStdout), stderr.map(ChildStderr));
        Ok(Child { pid, status: None, stdin, stdout, stderr })
    }

    /// `posix_spawnp` cannot change IDs or run closures, and searches the parent's `PATH`, not the child's.
    fn needs_fork(&self) -> bool {
        let changes_path = self.clears_env || self.env.contains_key(OsStr::of("PATH".as_bytes()));
        self.unix.uid.is_some() || self.unix.gid.is_some() || !self.unix.hooks.is_empty()
            || changes_path && !self.program.bytes.contains(&b'/')
    }

    fn posix_spawn(&self, prepared: &ExecArguments) -> Result<i32> {
        const SET_PROCESS_GROUP: i16 = 2;
        const SET_DEFAULT_SIGNALS: i16 = 4;
        let (mut actions, mut attributes, mut signals) = ([0; 10], [0; 42], [0; 16]);
        let (mut flags, mut pid, mut error) = (SET_DEFAULT_SIGNALS, 0, 0);
        signals[0] = 1 << (c::SIGPIPE - 1);
        unsafe {
            c::posix_spawn_file_actions_init(&mut actions);
            c::posix_spawnattr_init(&mut attributes);
            for fd in 0..3 {
                if error == 0 && let Some(stream) = &prepared.streams[fd] {
                    error = c::posix_spawn_file_actions_adddup2(&mut actions, stream.fd, fd as i32);
                }
            }
            if error == 0 && prepared.directory != 0 {
                error = c::posix_spawn_file_actions_addchdir_np(&mut actions, prepared.directory as *const u8);
            }
            if let Some(group) = self.unix.group {
                flags |= SET_PROCESS_GROUP;
                c::posix_spawnattr_setpgroup(&mut attributes, group);
            }
            c::posix_spawnattr_setsigdefault(&mut attributes, &signals);
            c::posix_spawnattr_setflags(&mut attributes, flags);
            if error == 0 {
                let _lock = EnvLock::read();
                let (program, argv) = (prepared.program as *const u8, prepared.argv.as_ptr() as *const *const u8);
                let envp = if prepared.envp.is_empty() {
                    c::environ
                } else {
                    prepared.envp.as_ptr() as *const *const u8
                };
                error = c::posix_spawnp(&mut pid, program, &actions, &attributes, argv, envp);
            }
            c::posix_spawn_file_actions_destroy(&mut actions);
            c::posix_spawnattr_destroy(&mut attributes);
        }
        if error == 0 { Ok(pid) } else { Err(Error::from_raw_os_error(error)) }
    }

    fn fork_and_exec(&mut self, prepared: &ExecArguments) -> Result<i32> {
        // A successful exec closes this pipe; a failed one sends its error number.
        let (mut error_reader, error_writer) = io::pipe()?;
        let lock = EnvLock::read();
        let pid = check(unsafe { c::fork() })?;
        drop(lock);
        if pid == 0 {
            // A panic in a `pre_exec` closure must not unwind into the copy of the parent's stack.
            unsafe { crate::panicking::ALWAYS_ABORT = true };
            let code = match self.exec_program(prepared) {
                Err(error) => error.raw_os_error().unwrap_or(c::EINVAL),
                Ok(()) => super::abort(),
            };
            let _ = error_writer.0.write(&code.to_ne_bytes());
            unsafe { c::_exit(1) }
        }
        drop(error_writer);
        let mut code = [0; 4];
        if error_reader.read_exact(&mut code).is_err() { return Ok(pid); }
        let _ = retry(&mut || unsafe { c::waitpid(pid, 0 as *mut i32, 0) });
        Err(Error::from_raw_os_error(i32::from_ne_bytes(code)))
    }

    pub(crate) fn replace_process(&mut self) -> Result<()> {
        let (prepared, _parent_ends) = self.prepare(&[Source::Inherit, Source::Inherit, Source::Inherit])?;
        let _lock = EnvLock::read();
        self.exec_program(&prepared)
    }

    fn prepare(&self, defaults: &[Source; 3]) -> Result<(ExecArguments, [Option<OwnedFd>; 3])> {
        let mut prepared = ExecArguments::default();
        prepared.program = prepared.store_c_string(&self.program)?;
        for arg in [self.unix.arg0.as_ref().unwrap_or(&self.program)].into_iter().chain(&self.args) {
            let arg = prepared.store_c_string(arg)?;
            prepared.argv.push(arg);
        }
        prepared.argv.push(0);
        if self.clears_env || !self.env.is_empty() {
            let mut env = self.env.clone();
            if !self.clears_env { for (name, value) in vars_os() { env.entry(name).or_insert(Some(value)); } }
            for (mut setting, value) in env {
                let Some(value) = value else { continue };
                setting.push("=");
                setting.push(value);
                let setting = prepared.store_c_string(&setting)?;
                prepared.envp.push(setting);
            }
            prepared.envp.push(0);
        }
        if let Some(directory) = &self.directory {
            prepared.directory = prepared.store_c_string(directory.as_os_str())?;
        }
        let mut parent_ends = [None, None, None];
        for fd in 0..3 {
            (prepared.streams[fd], parent_ends[fd]) = self.streams[fd].as_ref().unwrap_or(&defaults[fd]).open(fd == 0)?;
        }
        Ok((prepared, parent_ends))
    }

    /// Returns only with an error.
    fn exec_program(&mut self, prepared: &ExecArguments) -> Result<()> {
        unsafe {
            for fd in 0..3 {
                let Some(stream) = &prepared.streams[fd as usize] else { continue };
                retry(&mut || if stream.fd == fd { c::fcntl(fd, c::F_SETFD, 0) } else { c::dup2(stream.fd, fd) })?;
            }
            if let Some(gid) = self.unix.gid { check(c::setgid(gid))?; }
            if let Some(uid) = self.unix.uid {
                // Root's supplementary groups must be dropped with its user ID; for other users the call fails.
                c::setgroups(0, core::ptr::null());
                check(c::setuid(uid))?;
            }
            if prepared.directory != 0 { check(c::chdir(prepared.directory as *const u8))?; }
            if let Some(group) = self.unix.group { check(c::setpgid(0, group))?; }
            c::signal(c::SIGPIPE, c::SIG_DFL);
            for hook in &mut self.unix.hooks { hook()?; }
            let environment = c::environ;
            if !prepared.envp.is_empty() { c::environ = prepared.envp.as_ptr() as *const *const u8; }
            c::execvp(prepared.program as *const u8, prepared.argv.as_ptr() as *const *const u8);
            c::environ = environment;
        }
        Err(Error::last_os_error())
    }
}

/// Built before the fork, because the child may not allocate. The integers are addresses in `strings`.
#[derive(Default)]
struct ExecArguments {
    strings: Vec<Vec<u8>>,
    program: usize,
    directory: usize,
    argv: Vec<usize>,
    envp: Vec<usize>,
    streams: [Option<OwnedFd>; 3],
}

impl ExecArguments {
    fn store_c_string(&mut self, text: &OsStr) -> Result<usize> {
        let Ok(text) = Path::of(&text.bytes).to_nul_terminated() else {
            return Err(Error::invalid_input(&"nul byte found in provided data"))
        };
        Ok(self.strings.push_mut(text).as_ptr() as usize)
    }
}
