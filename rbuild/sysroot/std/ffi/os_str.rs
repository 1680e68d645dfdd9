//! `OsStr` and `OsString`, which on Unix are arbitrary bytes.
use crate::common::*;
use crate::rc::Rc;
use core::cmp::Ordering;
use core::fmt::Write;
use core::hash::{Hash, Hasher};
use core::intrinsics::transmute;
use core::ops::{Deref, DerefMut, Index, IndexMut, RangeFull};

#[repr(transparent)]
pub struct OsStr { pub(crate) bytes: [u8] }

#[derive(Clone, Default)]
pub struct OsString { pub(crate) bytes: Vec<u8> }

impl OsStr {
    #[inline]
    pub fn new<S: AsRef<OsStr> + ?Sized>(text: &S) -> &OsStr { text.as_ref() }
    #[inline]
    pub(crate) fn of(bytes: &[u8]) -> &OsStr { unsafe { transmute(bytes) } }
    pub unsafe fn from_encoded_bytes_unchecked(bytes: &[u8]) -> &OsStr { OsStr::of(bytes) }
    pub fn as_encoded_bytes(&self) -> &[u8] { &self.bytes }
    #[must_use] pub fn to_str(&self) -> Option<&str> { core::str::from_utf8(&self.bytes).ok() }
    #[must_use] pub fn to_string_lossy(&self) -> Cow<'_, str> { String::from_utf8_lossy(&self.bytes) }
    #[must_use] pub fn to_os_string(&self) -> OsString { OsString { bytes: self.bytes.to_vec() } }
    #[must_use] pub fn into_os_string(self: Box<OsStr>) -> OsString {
        OsString { bytes: unsafe { transmute::<_, Box<[u8]>>(self) }.into_vec() }
    }
    #[must_use] pub fn is_empty(&self) -> bool { self.bytes.is_empty() }
    #[must_use] pub fn len(&self) -> usize { self.bytes.len() }
    pub fn make_ascii_lowercase(&mut self) { self.bytes.make_ascii_lowercase() }
    pub fn make_ascii_uppercase(&mut self) { self.bytes.make_ascii_uppercase() }
    #[must_use] pub fn to_ascii_lowercase(&self) -> OsString { OsString { bytes: self.bytes.to_ascii_lowercase() } }
    #[must_use] pub fn to_ascii_uppercase(&self) -> OsString { OsString { bytes: self.bytes.to_ascii_uppercase() } }
    #[must_use] pub fn is_ascii(&self) -> bool { self.bytes.is_ascii() }
    pub fn eq_ignore_ascii_case<S: AsRef<OsStr>>(&self, other: S) -> bool {
        self.bytes.eq_ignore_ascii_case(&other.as_ref().bytes)
    }
    #[must_use] pub fn display(&self) -> Display<'_> { Display(self) }
}

impl OsString {
    pub const fn new() -> OsString { OsString { bytes: Vec::new() } }
    #[must_use] pub fn with_capacity(capacity: usize) -> OsString { OsString { bytes: Vec::with_capacity(capacity) } }
    pub unsafe fn from_encoded_bytes_unchecked(bytes: Vec<u8>) -> OsString { OsString { bytes } }
    pub fn into_encoded_bytes(self) -> Vec<u8> { self.bytes }
    #[inline]
    #[must_use] pub fn as_os_str(&self) -> &OsStr { OsStr::of(&self.bytes) }
    pub fn into_string(self) -> Result<String, OsString> {
        match String::from_utf8(self.bytes) {
            Ok(text) => Ok(text),
            Err(error) => Err(OsString { bytes: error.into_bytes() }),
        }
    }
    pub fn push<T: AsRef<OsStr>>(&mut self, text: T) { self.bytes.extend_from_slice(&text.as_ref().bytes) }
    #[must_use] pub fn capacity(&self) -> usize { self.bytes.capacity() }
    alloc_crate::__forward_capacity!(bytes);
    #[must_use] pub fn into_boxed_os_str(self) -> Box<OsStr> { unsafe { transmute(self.bytes.into_boxed_slice()) } }
    pub fn leak<'a>(self) -> &'a mut OsStr { unsafe { transmute(self.bytes.leak()) } }
}

impl Deref for OsString {
    type Target = OsStr;
    #[inline]
    fn deref(&self) -> &OsStr { self.as_os_str() }
}
impl DerefMut for OsString {
    fn deref_mut(&mut self) -> &mut OsStr { unsafe { transmute(self.bytes.as_mut_slice()) } }
}
impl Index<RangeFull> for OsString {
    type Output = OsStr;
    fn index(&self, _: RangeFull) -> &OsStr { self }
}
impl IndexMut<RangeFull> for OsString {
    fn index_mut(&mut self, _: RangeFull) -> &mut OsStr { self }
}
impl ToOwned for OsStr {
    type Owned = OsString;
    fn to_owned(&self) -> OsString { self.to_os_string() }
}
impl AsRef<OsStr> for OsStr { #[inline] fn as_ref(&self) -> &OsStr { self } }
impl AsRef<OsStr> for str { #[inline] fn as_ref(&self) -> &OsStr { OsStr::of(self.as_bytes()) } }
impl AsRef<OsStr> for String { #[inline] fn as_ref(&self) -> &OsStr { OsStr::of(self.as_bytes()) } }
alloc_crate::__string_conversions!(OsStr, OsString, into_boxed_os_str, into_os_string);
__impl_from! {
    [] String => OsString, |text| OsString { bytes: text.into_bytes() };
    [T: AsRef<OsStr> + ?Sized] &T => OsString, |text| T::as_ref(text).to_os_string();
}
__impl_default! { [] &OsStr = OsStr::of(&[]); [] Box<OsStr> = OsString::new().into_boxed_os_str(); }
impl<'a> TryFrom<&'a OsStr> for &'a str {
    type Error = core::str::Utf8Error;
    fn try_from(text: &'a OsStr) -> Result<&'a str, Self::Error> { core::str::from_utf8(&text.bytes) }
}
impl core::str::FromStr for OsString {
    type Err = core::convert::Infallible;
    fn from_str(text: &str) -> Result<OsString, Self::Err> { Ok(OsString::from(text)) }
}
impl Write for OsString {
    fn write_str(&mut self, text: &str) -> fmt::Result { Ok(self.push(text)) }
}

macro_rules! collect_pieces {
    ($($item:ty),*) => {$(
        impl<'a> Extend<$item> for OsString {
            fn extend<I: IntoIterator<Item = $item>>(&mut self, pieces: I) { for piece in pieces { self.push(piece); } }
        }
        impl<'a> FromIterator<$item> for OsString {
            fn from_iter<I: IntoIterator<Item = $item>>(pieces: I) -> OsString {
                let mut text = OsString::new();
                text.extend(pieces);
                text
            }
        }
    )*};
}
collect_pieces!(OsString, &'a OsStr, Cow<'a, OsStr>);

impl<S: Borrow<OsStr>> alloc_crate::slice::Join<&OsStr> for [S] {
    type Output = OsString;
    fn join(pieces: &[S], separator: &OsStr) -> OsString {
        let pieces: Vec<&[u8]> = pieces.iter().map(|piece| &S::borrow(piece).bytes).collect();
        OsString { bytes: pieces.join(&separator.bytes) }
    }
}

// `==` and `<` between types that convert to `$view`, whose `compare` orders them.
macro_rules! compare_as {
    (equality $view:ident: $($left:ty, $right:ty;)*) => {$(
        impl<'a, 'b> PartialEq<$right> for $left {
            fn eq(&self, other: &$right) -> bool { $view::new(self).compare($view::new(other)).is_eq() }
        }
    )*};
    ($view:ident: $($left:ty, $right:ty;)*) => {$(
        compare_as!(equality $view: $left, $right;);
        impl<'a, 'b> PartialOrd<$right> for $left {
            fn partial_cmp(&self, other: &$right) -> Option<Ordering> {
                Some($view::new(self).compare($view::new(other)))
            }
        }
    )*};
    (both directions $view:ident: $($left:ty, $right:ty;)*) => {
        compare_as!($view: $($left, $right; $right, $left;)*);
    };
    (total $view:ident: $($type:ty),*) => {$(
        compare_as!($view: $type, $type;);
        impl Eq for $type {}
        impl Ord for $type { fn cmp(&self, other: &$type) -> Ordering { self.compare(other) } }
    )*};
}
pub(crate) use compare_as;

impl OsStr {
    fn compare(&self, other: &OsStr) -> Ordering { self.bytes.cmp(&other.bytes) }
}
compare_as!(total OsStr: OsStr, OsString);
compare_as!(OsStr: OsStr, str; OsString, str;);
// `str` has one `PartialOrd` impl, so the right operand of `text < &string` is inferred and coerced.
compare_as!(equality OsStr: str, OsStr; str, OsString; OsString, &'a str; &'a str, OsString;);
compare_as!(both directions OsStr:
    OsString, OsStr; OsString, &'a OsStr;
    Cow<'a, OsStr>, OsStr; Cow<'a, OsStr>, &'b OsStr; Cow<'a, OsStr>, OsString;
);
impl Hash for OsStr { fn hash<H: Hasher>(&self, state: &mut H) { self.bytes.hash(state) } }
impl Hash for OsString { fn hash<H: Hasher>(&self, state: &mut H) { self.bytes.hash(state) } }

pub struct Display<'a>(&'a OsStr);

__impl_fmt! {
    [] Display for Display<'_>, |this, f| f.pad(&this.0.to_string_lossy());
    [] Debug for Display<'_>, |this, f| Debug::fmt(this.0, f);
    [] Debug for OsString, |this, f| Debug::fmt(this.as_os_str(), f);
    [] Debug for OsStr, |this, f| {
        f.write_char('"')?;
        for chunk in this.bytes.utf8_chunks() {
            let quoted = alloc_crate::format!("{:?}", chunk.valid());
            f.write_str(&quoted[1..quoted.len() - 1])?;
            for byte in chunk.invalid() { write!(f, "\\x{byte:02X}")?; }
        }
        f.write_char('"')
    };
}
