//! Users, groups, `exec` and signals.
use crate::common::Box;
use crate::ffi::OsStr;
use crate::io::{Error, Result};
use crate::process::{Command, ExitStatus};

#[must_use] pub fn parent_id() -> u32 { unsafe { crate::sys::c::getppid() as u32 } }

pub trait CommandExt: crate::os::sealed::Sealed {
    fn uid(&mut self, id: u32) -> &mut Command;
    fn gid(&mut self, id: u32) -> &mut Command;
    fn process_group(&mut self, group: i32) -> &mut Command;
    fn arg0<S: AsRef<OsStr>>(&mut self, arg: S) -> &mut Command;
    unsafe fn pre_exec<F: FnMut() -> Result<()> + Send + Sync + 'static>(&mut self, hook: F) -> &mut Command;
    unsafe fn before_exec<F: FnMut() -> Result<()> + Send + Sync + 'static>(&mut self, hook: F) -> &mut Command {
        unsafe { self.pre_exec(hook) }
    }
    fn exec(&mut self) -> Error;
}
impl CommandExt for Command {
    fn uid(&mut self, id: u32) -> &mut Command { self.unix.uid = Some(id); self }
    fn gid(&mut self, id: u32) -> &mut Command { self.unix.gid = Some(id); self }
    fn process_group(&mut self, group: i32) -> &mut Command { self.unix.group = Some(group); self }
    fn arg0<S: AsRef<OsStr>>(&mut self, arg: S) -> &mut Command {
        self.unix.arg0 = Some(arg.as_ref().to_os_string()); self
    }
    unsafe fn pre_exec<F: FnMut() -> Result<()> + Send + Sync + 'static>(&mut self, hook: F) -> &mut Command {
        self.unix.hooks.push(Box::new(hook));
        self
    }
    fn exec(&mut self) -> Error { self.replace_process().unwrap_err() }
}

crate::os::extension!(ExitStatusExt: Sealed for ExitStatus {
    fn from_raw(raw: i32) -> Self { ExitStatus(raw) }
    fn into_raw(self) -> i32 { self.0 }
    fn signal(&self) -> Option<i32> { match self.0 & 0x7f { 0 | 0x7f => None, signal => Some(signal) } }
    fn core_dumped(&self) -> bool { self.signal().is_some() && self.0 & 0x80 != 0 }
    fn stopped_signal(&self) -> Option<i32> { if self.0 & 0xff == 0x7f { Some(self.0 >> 8 & 0xff) } else { None } }
    fn continued(&self) -> bool { self.0 == 0xffff }
});
