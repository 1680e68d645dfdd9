//! Formatting of references, text, slices and the other types that are not numbers.

use super::{Binary, Debug, Display, Formatter, LowerExp, LowerHex, Octal, Pointer, Result, UpperExp, UpperHex};

macro_rules! through_references {
    ($($Trait:ident)*) => {$(
        impl<T: ?Sized + $Trait> $Trait for &T { fn fmt(&self, f: &mut Formatter<'_>) -> Result { T::fmt(*self, f) } }
        impl<T: ?Sized + $Trait> $Trait for &mut T {
            fn fmt(&self, f: &mut Formatter<'_>) -> Result { T::fmt(&**self, f) }
        }
    )*};
}
through_references!(Debug Display Binary Octal LowerHex UpperHex LowerExp UpperExp);

impl<T: ?Sized> Pointer for &T {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result { Pointer::fmt(&(*self as *const T), f) }
}
impl<T: ?Sized> Pointer for &mut T { fn fmt(&self, f: &mut Formatter<'_>) -> Result { Pointer::fmt(&&**self, f) } }

impl Debug for ! { fn fmt(&self, _: &mut Formatter<'_>) -> Result { *self } }
impl Display for ! { fn fmt(&self, _: &mut Formatter<'_>) -> Result { *self } }
impl Debug for () { fn fmt(&self, f: &mut Formatter<'_>) -> Result { f.pad("()") } }
impl Debug for bool { fn fmt(&self, f: &mut Formatter<'_>) -> Result { Display::fmt(self, f) } }
impl Display for bool { fn fmt(&self, f: &mut Formatter<'_>) -> Result { f.pad(if *self { "true" } else { "false" }) } }
impl Display for str { fn fmt(&self, f: &mut Formatter<'_>) -> Result { f.pad(self) } }
impl Display for char { fn fmt(&self, f: &mut Formatter<'_>) -> Result { f.pad(self.encode_utf8(&mut [0; 4])) } }

impl Debug for char {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        ok!(f.write_str("'"));
        ok!(if *self == '"' { f.write_str("\"") } else { Display::fmt(&self.escape_debug(), f) });
        f.write_str("'")
    }
}

impl Debug for str {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        ok!(f.write_str("\""));
        let (mut written, mut at) = (0, 0);
        while at < self.len() {
            let (c, next) = unsafe { crate::str::decode(self, at) };
            if c != '\'' && crate::char::needs_escape(c, true) {
                ok!(f.write_str(unsafe { self.slice_unchecked(written, at) }));
                ok!(Display::fmt(&c.escape_debug(), f));
                written = next;
            }
            at = next;
        }
        ok!(f.write_str(unsafe { self.slice_unchecked(written, at) }));
        f.write_str("\"")
    }
}

impl<T: Debug> Debug for [T] {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let mut list = f.debug_list();
        let mut i = 0;
        while i < crate::intrinsics::ptr_metadata(self) {
            list.entry(&self[i]);
            i += 1;
        }
        list.finish()
    }
}
