//! The process's arguments, environment and directories.
use crate::common::*;
use crate::ffi::{OsStr, OsString};
use crate::io;
use crate::path::{Path, PathBuf};
use crate::sys::{c, c_bytes, check_status, errno};
use alloc_crate::vec::IntoIter;
use core::error::Error;

pub mod consts {
    pub const ARCH: &str = if cfg!(target_arch = "aarch64") { "aarch64" } else { "x86_64" };
    pub const FAMILY: &str = "unix";
    pub const OS: &str = "linux";
    pub const DLL_PREFIX: &str = "lib";
    pub const DLL_SUFFIX: &str = ".so";
    pub const DLL_EXTENSION: &str = "so";
    pub const EXE_SUFFIX: &str = "";
    pub const EXE_EXTENSION: &str = "";
}

unsafe fn copy_c_string(text: *const u8) -> OsString { OsString { bytes: unsafe { c_bytes(text) }.to_vec() } }

fn unwrap_unicode(text: OsString) -> String {
    match text.into_string() {
        Ok(text) => text,
        Err(text) => panic!("called `Result::unwrap()` on an `Err` value: {text:?}"),
    }
}

pub struct ArgsOs { inner: IntoIter<OsString> }
pub struct Args { inner: IntoIter<OsString> }
impl !Send for ArgsOs {}
impl !Sync for ArgsOs {}
impl !Send for Args {}
impl !Sync for Args {}

pub fn args_os() -> ArgsOs {
    let (count, values) = unsafe { crate::rt::ARGUMENTS };
    let mut arguments = Vec::with_capacity(count);
    // If a C `main` started the program, the arguments are read from procfs.
    if count == 0 && let Ok(line) = crate::fs::read("/proc/self/cmdline") {
        let mut start = 0;
        for index in 0..line.len() {
            if line[index] == 0 {
                arguments.push(unsafe { copy_c_string(line.as_ptr().add(start)) });
                start = index + 1;
            }
        }
    }
    while arguments.len() < count { arguments.push(unsafe { copy_c_string(*values.add(arguments.len())) }); }
    ArgsOs { inner: arguments.into_iter() }
}
pub fn args() -> Args { Args { inner: args_os().inner } }

__forward_iterator!(both_ends [] ArgsOs => OsString, |argument| argument);
__forward_iterator!(both_ends [] Args => String, |argument| unwrap_unicode(argument));

/// A guard of the read-write lock on the environment.
pub(crate) struct EnvLock(());

static mut LOCK: [u64; 7] = [0; 7];

impl EnvLock {
    pub(crate) fn read() -> EnvLock {
        unsafe { c::pthread_rwlock_rdlock(&raw mut LOCK) };
        EnvLock(())
    }
    fn write() -> EnvLock {
        unsafe { c::pthread_rwlock_wrlock(&raw mut LOCK) };
        EnvLock(())
    }
}
impl Drop for EnvLock {
    fn drop(&mut self) { unsafe { c::pthread_rwlock_unlock(&raw mut LOCK) }; }
}

pub struct VarsOs { inner: IntoIter<(OsString, OsString)> }
pub struct Vars { inner: IntoIter<(OsString, OsString)> }
impl !Send for VarsOs {}
impl !Sync for VarsOs {}
impl !Send for Vars {}
impl !Sync for Vars {}

#[must_use] pub fn vars_os() -> VarsOs {
    crate::rt::report_event(crate::rt::Event::VariablesListed);
    let (_lock, mut pairs) = (EnvLock::read(), Vec::new());
    unsafe {
        let mut next = c::environ;
        while !next.is_null() && !(*next).is_null() {
            let text = c_bytes(*next);
            // A name may begin with `=`.
            if let Some(sign) = text.iter().skip(1).position(|&byte| byte == b'=') {
                pairs.push((OsStr::of(&text[..sign + 1]).to_os_string(), OsStr::of(&text[sign + 2..]).to_os_string()));
            }
            next = next.add(1);
        }
    }
    VarsOs { inner: pairs.into_iter() }
}
#[must_use] pub fn vars() -> Vars { Vars { inner: vars_os().inner } }

__forward_iterator!([] VarsOs => (OsString, OsString), |pair| pair);
__forward_iterator!([] Vars => (String, String), |(name, value)| (unwrap_unicode(name), unwrap_unicode(value)));

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum VarError { NotPresent, NotUnicode(OsString) }

impl Error for VarError {}

fn to_nul_terminated(text: &OsStr) -> io::Result<Vec<u8>> { Path::of(&text.bytes).to_nul_terminated() }

fn get_variable(name: &OsStr) -> Option<OsString> {
    let Ok(name) = to_nul_terminated(name) else { return None };
    let _lock = EnvLock::read();
    let value = unsafe { c::getenv(name.as_ptr()) };
    if value as usize == 0 { None } else { Some(unsafe { copy_c_string(value) }) }
}

fn get_unicode_variable(name: &OsStr) -> Result<String, VarError> {
    let Some(value) = get_variable(name) else { return Err(VarError::NotPresent) };
    match value.into_string() { Ok(text) => Ok(text), Err(value) => Err(VarError::NotUnicode(value)) }
}

fn set_variable(name: &OsStr, value: Option<&OsStr>) -> io::Result<()> {
    let (name, _lock) = (to_nul_terminated(name)?, EnvLock::write());
    match value {
        Some(value) => check_status(unsafe { c::setenv(name.as_ptr(), to_nul_terminated(value)?.as_ptr(), 1) }),
        None => check_status(unsafe { c::unsetenv(name.as_ptr()) }),
    }
}

#[must_use] pub fn var_os<K: AsRef<OsStr>>(key: K) -> Option<OsString> { get_variable(key.as_ref()) }
pub fn var<K: AsRef<OsStr>>(key: K) -> Result<String, VarError> { get_unicode_variable(key.as_ref()) }

pub unsafe fn set_var<K: AsRef<OsStr>, V: AsRef<OsStr>>(key: K, value: V) {
    let (key, value) = (key.as_ref(), value.as_ref());
    if let Err(error) = set_variable(key, Some(value)) {
        panic!("failed to set environment variable `{key:?}` to `{value:?}`: {error}")
    }
}

pub unsafe fn remove_var<K: AsRef<OsStr>>(key: K) {
    let key = key.as_ref();
    if let Err(error) = set_variable(key, None) { panic!("failed to remove environment variable `{key:?}`: {error}") }
}

pub fn current_dir() -> io::Result<PathBuf> {
    let mut size = 512;
    loop {
        let mut buffer = Vec::<u8>::with_capacity(size);
        if !unsafe { c::getcwd(buffer.as_mut_ptr(), size) }.is_null() {
            return Ok(PathBuf::from(unsafe { copy_c_string(buffer.as_ptr()) }));
        }
        if errno() != c::ERANGE { return Err(io::Error::last_os_error()); }
        size *= 2;
    }
}
pub fn set_current_dir<P: AsRef<Path>>(path: P) -> io::Result<()> {
    check_status(unsafe { c::chdir(path.as_ref().to_nul_terminated()?.as_ptr()) })
}
pub fn current_exe() -> io::Result<PathBuf> { crate::fs::read_link("/proc/self/exe") }
#[must_use] pub fn temp_dir() -> PathBuf { var_os("TMPDIR").map_or_else(|| PathBuf::from("/tmp"), PathBuf::from) }

#[must_use] pub fn home_dir() -> Option<PathBuf> {
    const HOME_FIELD: usize = 4;
    if let Some(home) = var_os("HOME") && !home.is_empty() { return Some(PathBuf::from(home)); }
    let (mut entry, mut buffer, mut result) = ([0 as *const u8; 6], [0u8; 4096], 0 as *const u8);
    unsafe {
        c::getpwuid_r(c::getuid(), &mut entry, buffer.as_mut_ptr(), buffer.len(), &mut result);
        if result.is_null() { None } else { Some(PathBuf::from(copy_c_string(entry[HOME_FIELD]))) }
    }
}

pub struct SplitPaths<'a>(core::slice::Split<'a, u8, fn(&u8) -> bool>);

pub fn split_paths<T: AsRef<OsStr> + ?Sized>(unparsed: &T) -> SplitPaths<'_> {
    SplitPaths(unparsed.as_ref().bytes.split((|byte| *byte == b':') as fn(&u8) -> bool))
}

impl Iterator for SplitPaths<'_> {
    type Item = PathBuf;
    fn next(&mut self) -> Option<PathBuf> { Some(Path::of(self.0.next()?).to_path_buf()) }
}

#[derive(Debug)]
pub struct JoinPathsError(());

impl Error for JoinPathsError {}

pub fn join_paths<I: IntoIterator<Item = T>, T: AsRef<OsStr>>(paths: I) -> Result<OsString, JoinPathsError> {
    let mut joined = OsString::new();
    for (index, path) in paths.into_iter().enumerate() {
        if path.as_ref().bytes.contains(&b':') { return Err(JoinPathsError(())); }
        if index > 0 { joined.push(":"); }
        joined.push(path);
    }
    Ok(joined)
}

__impl_fmt! {
    [] Debug for Args, |this, f| f.debug_struct("Args").field("inner", &this.inner.as_slice()).finish();
    [] Debug for ArgsOs, |this, f| f.debug_struct("ArgsOs").field("inner", &this.inner.as_slice()).finish();
    [] Debug for Vars, |this, f| f.debug_struct("Vars").field("inner", &this.inner.as_slice()).finish();
    [] Debug for VarsOs, |this, f| f.debug_struct("VarsOs").field("inner", &this.inner.as_slice()).finish();
    [] Debug for SplitPaths<'_>, |_, f| f.debug_struct("SplitPaths").finish_non_exhaustive();
    [] Display for JoinPathsError, |_, f| f.write_str("path segment contains separator `:`");
    [] Display for VarError, |this, f| match this {
        VarError::NotPresent => f.write_str("environment variable not found"),
        VarError::NotUnicode(value) => write!(f, "environment variable was not valid unicode: {value:?}"),
    };
}
