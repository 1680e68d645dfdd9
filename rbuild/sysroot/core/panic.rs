//! The arguments of a panic handler, and the unwind-safety traits.

use crate::any::Any;
use crate::cell::UnsafeCell;
use crate::cmp::Ordering;
use crate::ffi::{CStr, c_char};
use crate::fmt::{self, Arguments, Formatter};
use crate::hash::{Hash, Hasher};
use crate::ops::{Deref, DerefMut};
use crate::pin::Pin;
use crate::ptr::NonNull;
use crate::task::{Context, Poll};

#[derive(Copy, Clone)]
#[repr(C)]
pub struct Location<'a> { file: &'a str, line: u32, column: u32 }

impl<'a> Location<'a> {
    #[inline]
    #[track_caller]
    #[must_use] pub const fn caller() -> &'static Location<'static> {
        crate::intrinsics::caller_location()
    }
    /// Every read goes through this, so that `rbuild test --affected` finds the tests that depend on positions.
    #[inline(never)]
    const fn read_position(&self) -> (&'a str, u32, u32) { (self.file, self.line, self.column) }
    #[inline] #[must_use] pub const fn file(&self) -> &'a str { self.read_position().0 }
    #[must_use]
    pub const fn file_as_c_str(&self) -> &'a CStr { unsafe { CStr::from_ptr(self.file().as_ptr() as *const c_char) } }
    #[inline] #[must_use] pub const fn line(&self) -> u32 { self.read_position().1 }
    #[inline] #[must_use] pub const fn column(&self) -> u32 { self.read_position().2 }
}

impl fmt::Display for Location<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (file, line, column) = self.read_position();
        write!(f, "{}:{}:{}", file, line, column)
    }
}
impl fmt::Debug for Location<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (file, line, column) = self.read_position();
        f.debug_struct("Location").field("file", &file).field("line", &line).field("column", &column).finish()
    }
}
impl PartialEq for Location<'_> {
    fn eq(&self, other: &Self) -> bool { self.read_position() == other.read_position() }
}
impl Eq for Location<'_> {}
impl PartialOrd for Location<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> { Some(self.cmp(other)) }
}
impl Ord for Location<'_> {
    fn cmp(&self, other: &Self) -> Ordering { self.read_position().cmp(&other.read_position()) }
}
impl Hash for Location<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) { self.read_position().hash(state) }
}

#[derive(Debug)]
pub struct PanicInfo<'a> {
    pub(crate) message: &'a Arguments<'a>,
    pub(crate) location: &'a Location<'a>,
    pub(crate) can_unwind: bool,
}

impl<'a> PanicInfo<'a> {
    pub fn message(&self) -> PanicMessage<'_> { PanicMessage { message: self.message } }
    pub fn location(&self) -> Option<&Location<'_>> { Some(self.location) }
    pub fn payload(&self) -> &(dyn Any + Send) { &() }
    #[doc(hidden)] pub fn __arguments(&self) -> &'a Arguments<'a> { self.message }
    #[doc(hidden)] pub fn __can_unwind(&self) -> bool { self.can_unwind }
}

impl fmt::Display for PanicInfo<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "panicked at {}:\n{}", self.location, self.message)
    }
}

pub struct PanicMessage<'a> { message: &'a Arguments<'a> }

impl PanicMessage<'_> { pub const fn as_str(&self) -> Option<&'static str> { self.message.as_str() } }
impl fmt::Display for PanicMessage<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result { f.write_fmt(*self.message) }
}
impl fmt::Debug for PanicMessage<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result { f.write_fmt(*self.message) }
}

pub auto trait UnwindSafe {}
pub auto trait RefUnwindSafe {}

impl<T: ?Sized> !UnwindSafe for &mut T {}
impl<T: RefUnwindSafe + ?Sized> UnwindSafe for &T {}
impl<T: RefUnwindSafe + ?Sized> UnwindSafe for *const T {}
impl<T: RefUnwindSafe + ?Sized> UnwindSafe for *mut T {}
impl<T: RefUnwindSafe + ?Sized> UnwindSafe for NonNull<T> {}
impl<T: ?Sized> !RefUnwindSafe for UnsafeCell<T> {}

#[derive(Debug, Default)]
pub struct AssertUnwindSafe<T>(pub T);

impl<T> UnwindSafe for AssertUnwindSafe<T> {}
impl<T> RefUnwindSafe for AssertUnwindSafe<T> {}

impl<T> Deref for AssertUnwindSafe<T> {
    type Target = T;
    #[inline] fn deref(&self) -> &T { &self.0 }
}
impl<T> DerefMut for AssertUnwindSafe<T> { #[inline] fn deref_mut(&mut self) -> &mut T { &mut self.0 } }

impl<R, F: FnOnce() -> R> FnOnce<()> for AssertUnwindSafe<F> {
    type Output = R;
    #[inline] fn call_once(self, _: ()) -> R { (self.0)() }
}

impl<F: Future> Future for AssertUnwindSafe<F> {
    type Output = F::Output;
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        F::poll(Pin { __pointer: &mut self.__pointer.0 }, context)
    }
}
