//! The formatting traits, and the interpreter of `format_args!` templates.

mod builders;
mod float;
mod formatter;
mod integer;
mod primitives;

pub use crate::derives::Debug;
use crate::intrinsics::{offset, ptr_from_parts, ptr_metadata, read};
pub use builders::{DebugList, DebugMap, DebugSet, DebugStruct, DebugTuple};
pub use formatter::{Alignment, Formatter};
use formatter::{Options, PRECISION_IS_ARGUMENT, WIDTH_IS_ARGUMENT};
pub(crate) use integer::write_decimal_backward;

pub type Result = crate::result::Result<(), Error>;

#[derive(Copy, Clone, Debug, Default, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub struct Error;
error_message!(Error, "an error occurred when formatting an argument");

pub trait Write {
    fn write_str(&mut self, text: &str) -> Result;
    fn write_char(&mut self, c: char) -> Result { self.write_str(c.encode_utf8(&mut [0; 4])) }
    fn write_fmt(&mut self, arguments: Arguments<'_>) -> Result { write(&mut &mut *self, arguments) }
}

impl<W: Write + ?Sized> Write for &mut W {
    fn write_str(&mut self, text: &str) -> Result { W::write_str(*self, text) }
    fn write_char(&mut self, c: char) -> Result { W::write_char(*self, c) }
    fn write_fmt(&mut self, arguments: Arguments<'_>) -> Result { write(self, arguments) }
}

pub trait Debug { fn fmt(&self, f: &mut Formatter<'_>) -> Result; }
pub trait Display { fn fmt(&self, f: &mut Formatter<'_>) -> Result; }
pub trait Binary { fn fmt(&self, f: &mut Formatter<'_>) -> Result; }
pub trait Octal { fn fmt(&self, f: &mut Formatter<'_>) -> Result; }
pub trait LowerHex { fn fmt(&self, f: &mut Formatter<'_>) -> Result; }
pub trait UpperHex { fn fmt(&self, f: &mut Formatter<'_>) -> Result; }
pub trait LowerExp { fn fmt(&self, f: &mut Formatter<'_>) -> Result; }
pub trait UpperExp { fn fmt(&self, f: &mut Formatter<'_>) -> Result; }
pub trait Pointer { fn fmt(&self, f: &mut Formatter<'_>) -> Result; }

#[doc(hidden)]
#[unstable]
pub struct Argument { value: *const (), format: Option<unsafe fn(*const (), &mut Formatter<'_>) -> Result> }

#[derive(Copy, Clone)]
pub struct Arguments<'a> { template: &'a [u8], args: &'a [Argument] }

impl<'a> Arguments<'a> {
    #[inline]
    pub(crate) const fn from_text(text: &'static str) -> Self {
        Arguments { template: text.as_bytes(), args: &[] }
    }
    #[inline]
    #[must_use] pub const fn as_str(&self) -> Option<&'static str> {
        if ptr_metadata(self.args) == 0 {
            Some(unsafe { &*(self.template as *const [u8] as *const str) })
        } else {
            None
        }
    }
}

impl Display for Arguments<'_> { fn fmt(&self, f: &mut Formatter<'_>) -> Result { write(f.out, *self) } }
impl Debug for Arguments<'_> { fn fmt(&self, f: &mut Formatter<'_>) -> Result { write(f.out, *self) } }

pub fn write(out: &mut dyn Write, arguments: Arguments<'_>) -> Result {
    if let Some(text) = arguments.as_str() { return out.write_str(text); }
    let mut f = Formatter { out, options: Options::NONE };
    let args = arguments.args as *const [Argument] as *const Argument;
    let mut at = arguments.template as *const [u8] as *const u8;
    unsafe {
        let end = offset(at, ptr_metadata(arguments.template) as isize);
        while at != end {
            let (kind, operand) = (*at, read(offset(at, 1) as *const u16));
            at = offset(at, 3);
            if kind == 0 {
                ok!(f.out.write_str(&*ptr_from_parts::<str>(at as *const (), operand as usize)));
                at = offset(at, operand as isize);
                continue;
            }
            f.options = Options::NONE;
            if kind == 2 {
                f.options = read_options(at, args);
                at = offset(at, 10);
            }
            let argument = &*offset(args, operand as isize);
            if let Some(format) = argument.format { ok!(format(argument.value, &mut f)); }
        }
    }
    Ok(())
}

unsafe fn read_options(at: *const u8, args: *const Argument) -> Options {
    unsafe {
        let flags = read(offset(at, 4) as *const u16);
        let width = read_count(offset(at, 6), flags & WIDTH_IS_ARGUMENT != 0, args);
        let precision = read_count(offset(at, 8), flags & PRECISION_IS_ARGUMENT != 0, args);
        Options { fill: read(at as *const char), flags, width, precision }
    }
}

unsafe fn read_count(at: *const u8, is_argument: bool, args: *const Argument) -> u16 {
    let field = unsafe { read(at as *const u16) };
    if !is_argument { return field; }
    let count = unsafe { *((*offset(args, field as isize)).value as *const usize) };
    if count > 0xffff { crate::panicking::panic_str("Formatting argument out of range") }
    count as u16
}

pub struct FromFn<F>(F);

pub const fn from_fn<F: Fn(&mut Formatter<'_>) -> Result>(f: F) -> FromFn<F> { FromFn(f) }

impl<F: Fn(&mut Formatter<'_>) -> Result> Debug for FromFn<F> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result { (self.0)(f) }
}
impl<F: Fn(&mut Formatter<'_>) -> Result> Display for FromFn<F> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result { (self.0)(f) }
}

/// Text of at most `N` bytes, buffered so that it can be padded as a whole.
pub(crate) struct ShortText<const N: usize> { bytes: [u8; N], len: usize }

impl<const N: usize> ShortText<N> {
    pub(crate) fn of(arguments: Arguments<'_>) -> crate::result::Result<Self, Error> {
        let mut text = ShortText { bytes: [0; N], len: 0 };
        ok!(write(&mut text, arguments));
        Ok(text)
    }
    pub(crate) fn as_str(&self) -> &str { unsafe { crate::str::from_utf8_unchecked(&self.bytes[..self.len]) } }
}

impl<const N: usize> Write for ShortText<N> {
    fn write_str(&mut self, text: &str) -> Result {
        self.bytes[self.len..self.len + text.len()].copy_from_slice(text.as_bytes());
        self.len += text.len();
        Ok(())
    }
}
