//! This process's exit, and child processes.
mod child;
mod command;
mod spawn;

pub use child::{Child, ChildStderr, ChildStdin, ChildStdout, ExitStatus, Output};
pub use command::{Command, CommandArgs, CommandEnvs, Stdio};

use crate::common::*;
use crate::sys::{c, console};

pub fn exit(code: i32) -> ! {
    crate::rt::prepare_exit();
    unsafe { c::exit(code) }
}
pub fn abort() -> ! { unsafe { c::abort() } }
#[must_use] pub fn id() -> u32 { unsafe { c::getpid() as u32 } }

#[derive(Clone, Copy, Default, PartialEq)]
pub struct ExitCode(pub(crate) u8);

impl ExitCode {
    pub const SUCCESS: ExitCode = ExitCode(0);
    pub const FAILURE: ExitCode = ExitCode(1);
}
__impl_from! { [] u8 => ExitCode, |code| ExitCode(code); }
__impl_fmt! { [] Debug for ExitCode, |this, f| write!(f, "ExitCode(unix_exit_status({}))", this.0); }

pub trait Termination {
    fn report(self) -> ExitCode;
}
impl Termination for () { #[inline] fn report(self) -> ExitCode { ExitCode(0) } }
impl Termination for ! { fn report(self) -> ExitCode { self } }
impl Termination for core::convert::Infallible { fn report(self) -> ExitCode { match self {} } }
impl Termination for ExitCode { #[inline] fn report(self) -> ExitCode { self } }
impl<T: Termination, E: Debug> Termination for Result<T, E> {
    fn report(self) -> ExitCode {
        match self {
            Ok(value) => value.report(),
            Err(error) => {
                console::eprint_ignoring_errors(format_args!("Error: {error:?}\n"));
                ExitCode(1)
            }
        }
    }
}
