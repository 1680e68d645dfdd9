//! `io::Error` and its kinds.
use super::packed::{Cause, Custom, Packed, Repr};
use crate::common::*;
use crate::sys::{OsError, errno, get_error_message};
use core::error::Error as StdError;

pub type Result<T> = core::result::Result<T, Error>;

pub struct Error(Packed);

macro_rules! error_kinds {
    ($($(#[$attribute:meta])? $kind:ident $text:literal $($code:literal)*;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum ErrorKind { $($(#[$attribute])? $kind),* }

        impl ErrorKind {
            fn text(self) -> &'static str { match self { $(ErrorKind::$kind => $text),* } }
            fn from_errno(code: i32) -> ErrorKind {
                match code { $($($code => ErrorKind::$kind,)*)* _ => ErrorKind::Uncategorized }
            }
        }
    };
}
error_kinds! {
    NotFound "entity not found" 2;
    PermissionDenied "permission denied" 1 13;
    ConnectionRefused "connection refused" 111;
    ConnectionReset "connection reset" 104;
    HostUnreachable "host unreachable" 113;
    NetworkUnreachable "network unreachable" 101;
    ConnectionAborted "connection aborted" 103;
    NotConnected "not connected" 107;
    AddrInUse "address in use" 98;
    AddrNotAvailable "address not available" 99;
    NetworkDown "network down" 100;
    BrokenPipe "broken pipe" 32;
    AlreadyExists "entity already exists" 17;
    WouldBlock "operation would block" 11;
    NotADirectory "not a directory" 20;
    IsADirectory "is a directory" 21;
    DirectoryNotEmpty "directory not empty" 39;
    ReadOnlyFilesystem "read-only filesystem or storage medium" 30;
    #[unstable] FilesystemLoop "filesystem loop or indirection limit (e.g. symlink loop)" 40;
    StaleNetworkFileHandle "stale network file handle" 116;
    InvalidInput "invalid input parameter" 22;
    InvalidData "invalid data";
    TimedOut "timed out" 110;
    WriteZero "write zero";
    StorageFull "no storage space" 28;
    NotSeekable "seek on unseekable file" 29;
    QuotaExceeded "quota exceeded" 122;
    FileTooLarge "file too large" 27;
    ResourceBusy "resource busy" 16;
    ExecutableFileBusy "executable file busy" 26;
    Deadlock "deadlock" 35;
    CrossesDevices "cross-device link or rename" 18;
    TooManyLinks "too many links" 31;
    InvalidFilename "invalid filename" 36;
    ArgumentListTooLong "argument list too long" 7;
    Interrupted "operation interrupted" 4;
    Unsupported "unsupported" 38 95;
    UnexpectedEof "unexpected end of file";
    OutOfMemory "out of memory" 12;
    #[unstable] InProgress "in progress" 115;
    Other "other error";
    #[unstable] Uncategorized "uncategorized error";
}

impl Error {
    pub fn new<E: Into<Box<dyn StdError + Send + Sync>>>(kind: ErrorKind, error: E) -> Error {
        Error::custom(kind, error.into())
    }
    pub fn other<E: Into<Box<dyn StdError + Send + Sync>>>(error: E) -> Error {
        Error::custom(ErrorKind::Other, error.into())
    }
    fn of(repr: Repr) -> Error { Error(Packed::new(repr)) }
    fn custom(kind: ErrorKind, cause: Cause) -> Error {
        Error::of(Repr::Custom(Box::into_raw(Box::new(Custom { kind, cause }))))
    }
    pub(crate) fn message(kind: ErrorKind, text: &'static &'static str) -> Error {
        Error::of(Repr::Message(kind, text))
    }
    pub(crate) fn invalid_input(text: &'static &'static str) -> Error { Error::message(ErrorKind::InvalidInput, text) }
    pub(crate) fn short_read() -> Error { Error::message(ErrorKind::UnexpectedEof, &"failed to fill whole buffer") }
    pub(crate) fn short_write() -> Error { Error::message(ErrorKind::WriteZero, &"failed to write whole buffer") }
    #[must_use] pub fn last_os_error() -> Error { Error::of(Repr::Os(errno())) }
    pub fn from_raw_os_error(code: i32) -> Error { Error::of(Repr::Os(code)) }

    pub fn raw_os_error(&self) -> Option<i32> {
        if let Repr::Os(code) = self.0.get() { Some(code) } else { None }
    }
    #[must_use] pub fn kind(&self) -> ErrorKind {
        match self.0.get() {
            Repr::Os(code) => ErrorKind::from_errno(code),
            Repr::Kind(kind) | Repr::Message(kind, _) => kind,
            Repr::Custom(custom) => unsafe { (*custom).kind },
        }
    }
    pub(crate) fn is_interrupted(&self) -> bool { matches!(self.kind(), ErrorKind::Interrupted) }
    #[must_use] pub fn get_ref(&self) -> Option<&(dyn StdError + Send + Sync + 'static)> {
        if let Repr::Custom(custom) = self.0.get() { Some(unsafe { &*(*custom).cause }) } else { None }
    }
    #[must_use] pub fn get_mut(&mut self) -> Option<&mut (dyn StdError + Send + Sync + 'static)> {
        if let Repr::Custom(custom) = self.0.get() { Some(unsafe { &mut *(*custom).cause }) } else { None }
    }
    #[must_use] pub fn into_inner(self) -> Option<Box<dyn StdError + Send + Sync>> {
        if let Ok(custom) = self.0.into_custom() { Some(custom.cause) } else { None }
    }
    pub fn downcast<E: StdError + Send + Sync + 'static>(self) -> core::result::Result<E, Error> {
        let Custom { kind, cause } = self.0.into_custom().map_err(Error)?;
        match cause.downcast::<E>() { Ok(error) => Ok(*error), Err(cause) => Err(Error::custom(kind, cause)) }
    }
}

impl StdError for Error {
    fn source(&self) -> Option<&(dyn StdError + 'static)> {
        if let Some(cause) = self.get_ref() { cause.source() } else { None }
    }
}
__impl_from! {
    [] ErrorKind => Error, |kind| Error::of(Repr::Kind(kind));
    [] crate::ffi::NulError => Error, |_| Error::invalid_input(&"data provided contains a nul byte");
    [] crate::collections::TryReserveError => Error, |_| Error::of(Repr::Kind(ErrorKind::OutOfMemory));
}
__impl_fmt! {
    [] Display for ErrorKind, |this, f| f.write_str(this.text());
    [] Display for Error, |this, f| match &this.0.get() {
        Repr::Os(code) => Display::fmt(&OsError(*code), f),
        Repr::Kind(kind) => f.write_str(kind.text()),
        Repr::Message(_, text) => f.pad(text),
        Repr::Custom(custom) => Display::fmt(unsafe { &*(**custom).cause }, f),
    };
    [] Debug for Error, |this, f| match &this.0.get() {
        Repr::Os(code) => {
            f.debug_struct("Os")
                .field("code", code)
                .field("kind", &this.kind())
                .field("message", &get_error_message(*code))
                .finish()
        }
        Repr::Kind(kind) => f.debug_tuple("Kind").field(kind).finish(),
        Repr::Message(kind, text) => f.debug_struct("Error").field("kind", kind).field("message", *text).finish(),
        Repr::Custom(custom) => {
            let Custom { kind, cause } = unsafe { &**custom };
            f.debug_struct("Custom").field("kind", kind).field("error", cause).finish()
        }
    };
}
