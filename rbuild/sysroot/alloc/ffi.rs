//! `CString`: an owned, NUL-terminated string.
use crate::borrow::{Borrow, Cow, ToOwned};
use crate::boxed::Box;
use crate::rc::Rc;
use crate::string::String;
use crate::sync::Arc;
use crate::vec::Vec;
use core::error::Error;
use core::ffi::{CStr, c_char};
use core::intrinsics::transmute_unchecked;
use core::num::NonZero;
use core::ops::{Deref, Index, RangeFull};
use core::str::{FromStr, Utf8Error};

pub mod c_str {
    pub use super::{CString, FromVecWithNulError, IntoStringError, NulError};
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CString { inner: Box<[u8]> }

fn find_nul(bytes: &[u8]) -> Option<usize> { bytes.iter().position(|&byte| byte == 0) }

impl CString {
    pub fn new<T: Into<Vec<u8>>>(bytes: T) -> Result<CString, NulError> { CString::checked(bytes.into()) }
    fn checked(bytes: Vec<u8>) -> Result<CString, NulError> {
        match find_nul(&bytes) {
            Some(position) => Err(NulError(position, bytes)),
            None => Ok(unsafe { CString::from_vec_unchecked(bytes) }),
        }
    }
    #[must_use] pub unsafe fn from_vec_unchecked(mut bytes: Vec<u8>) -> CString {
        bytes.reserve_exact(1);
        bytes.push(0);
        CString { inner: bytes.into_boxed_slice() }
    }
    #[must_use]
    pub unsafe fn from_vec_with_nul_unchecked(bytes: Vec<u8>) -> CString { CString { inner: bytes.into_boxed_slice() } }
    pub fn from_vec_with_nul(bytes: Vec<u8>) -> Result<CString, FromVecWithNulError> {
        let error_kind = match find_nul(&bytes) {
            Some(position) if position + 1 == bytes.len() => return Ok(CString { inner: bytes.into_boxed_slice() }),
            Some(position) => NulErrorKind::InteriorNul(position),
            None => NulErrorKind::NotNulTerminated,
        };
        Err(FromVecWithNulError { error_kind, bytes })
    }
    #[must_use] pub unsafe fn from_raw(ptr: *mut c_char) -> CString {
        unsafe { CString { inner: Box::from_raw(raw_slice!(u8, ptr, CStr::from_ptr(ptr).count_bytes() + 1)) } }
    }
    #[must_use] pub fn into_raw(self) -> *mut c_char { Box::into_raw(self.inner) as *mut c_char }
    pub fn into_string(self) -> Result<String, IntoStringError> {
        match self.to_str() {
            Ok(_) => Ok(unsafe { String::from_utf8_unchecked(self.into_bytes()) }),
            Err(error) => Err(IntoStringError { inner: self, error }),
        }
    }
    #[must_use] pub fn into_bytes(self) -> Vec<u8> {
        let mut bytes = self.inner.into_vec();
        bytes.pop();
        bytes
    }
    #[must_use] pub fn into_bytes_with_nul(self) -> Vec<u8> { self.inner.into_vec() }
    #[must_use] pub fn as_bytes(&self) -> &[u8] { &self.inner[..self.inner.len() - 1] }
    #[must_use] pub fn as_bytes_with_nul(&self) -> &[u8] { &self.inner }
    #[inline]
    #[must_use] pub fn as_c_str(&self) -> &CStr { unsafe { CStr::from_bytes_with_nul_unchecked(&self.inner) } }
    #[must_use] pub fn into_boxed_c_str(self) -> Box<CStr> { unsafe { transmute_unchecked(self.inner) } }
}

impl CStr {
    #[must_use] pub fn to_string_lossy(&self) -> Cow<'_, str> { String::from_utf8_lossy(self.to_bytes()) }
    #[must_use]
    pub fn into_c_string(self: Box<CStr>) -> CString { CString { inner: unsafe { transmute_unchecked(self) } } }
}

impl Deref for CString {
    type Target = CStr;
    #[inline]
    fn deref(&self) -> &CStr { self.as_c_str() }
}
impl Index<RangeFull> for CString {
    type Output = CStr;
    fn index(&self, _: RangeFull) -> &CStr { self }
}
impl ToOwned for CStr {
    type Owned = CString;
    fn to_owned(&self) -> CString { CString { inner: Box::from(self.to_bytes_with_nul()) } }
}
impl FromStr for CString {
    type Err = NulError;
    fn from_str(text: &str) -> Result<CString, NulError> { CString::new(text) }
}
impl TryFrom<CString> for String {
    type Error = IntoStringError;
    fn try_from(text: CString) -> Result<String, IntoStringError> { text.into_string() }
}
__impl_default! { [] CString = CString::from(c""); [] Box<CStr> = Box::from(c""); }
__impl_default! { [] Rc<CStr> = Rc::from(c""); [] Arc<CStr> = Arc::from(c""); }
__impl_from! {
    [] CString => Vec<u8>, |text| text.into_bytes();
    [] &CStr => CString, |text| text.to_owned();
    [] Vec<NonZero<u8>> => CString, |bytes| unsafe { CString::from_vec_unchecked(transmute_unchecked(bytes)) };
}

// The conversions between an unsized string type, its owned form, and the pointers to it.
#[doc(hidden)]
#[macro_export]
macro_rules! __string_conversions {
    ($borrowed:ident, $owned:ident, $into_boxed:ident, $from_boxed:ident) => {
        impl AsRef<$borrowed> for $owned { #[inline] fn as_ref(&self) -> &$borrowed { self } }
        impl Borrow<$borrowed> for $owned { #[inline] fn borrow(&self) -> &$borrowed { self } }
        $crate::__impl_clone! { [] Box<$borrowed>, |this| Box::from(&**this); }
        $crate::__impl_from! {
            [] $owned => Box<$borrowed>, |text| text.$into_boxed();
            [] Box<$borrowed> => $owned, |text| text.$from_boxed();
            [] &$borrowed => Box<$borrowed>, |text| $borrowed::to_owned(text).$into_boxed();
            [] &mut $borrowed => Box<$borrowed>, |text| $borrowed::to_owned(text).$into_boxed();
            [] Cow<'_, $borrowed> => Box<$borrowed>, |text| text.into_owned().$into_boxed();
            [] Cow<'_, $borrowed> => $owned, |text| text.into_owned();
            ['a] $owned => Cow<'a, $borrowed>, |text| Cow::Owned(text);
            ['a] &'a $borrowed => Cow<'a, $borrowed>, |text| Cow::Borrowed(text);
            ['a] &'a $owned => Cow<'a, $borrowed>, |text| Cow::Borrowed(&**text);
        }
        $crate::__string_conversions!(@counted Rc, $borrowed, $owned);
        $crate::__string_conversions!(@counted Arc, $borrowed, $owned);
    };
    (@counted $pointer:ident, $borrowed:ident, $owned:ident) => {
        $crate::__impl_from! {
            [] &$borrowed => $pointer<$borrowed>, |text| unsafe { $pointer::from_moved_value(text) };
            [] &mut $borrowed => $pointer<$borrowed>, |text| $pointer::from(&*text);
            [] $owned => $pointer<$borrowed>, |text| $pointer::from(&*text);
        }
        impl $crate::counted::CloneInto<$pointer<$borrowed>> for $borrowed {
            fn clone_into_pointer(&self) -> $pointer<$borrowed> { $pointer::from(self) }
        }
    };
}
__string_conversions!(CStr, CString, into_boxed_c_str, into_c_string);

macro_rules! c_equality {
    ($($left:ty, $right:ty;)*) => {$(
        impl PartialEq<$right> for $left {
            fn eq(&self, other: &$right) -> bool { self.to_bytes() == other.to_bytes() }
        }
    )*};
}
c_equality! {
    CString, CStr; CString, &CStr; CString, Cow<'_, CStr>; CStr, CString; CStr, Cow<'_, CStr>;
    Cow<'_, CStr>, CStr; Cow<'_, CStr>, &CStr; Cow<'_, CStr>, CString;
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NulError(usize, Vec<u8>);

impl NulError {
    #[must_use] pub fn nul_position(&self) -> usize { self.0 }
    #[must_use] pub fn into_vec(self) -> Vec<u8> { self.1 }
}
impl Error for NulError {}

#[derive(Clone, Debug, PartialEq, Eq)]
enum NulErrorKind { InteriorNul(usize), NotNulTerminated }

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FromVecWithNulError { error_kind: NulErrorKind, bytes: Vec<u8> }

impl FromVecWithNulError {
    #[must_use] pub fn as_bytes(&self) -> &[u8] { &self.bytes }
    #[must_use] pub fn into_bytes(self) -> Vec<u8> { self.bytes }
}
impl Error for FromVecWithNulError {}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IntoStringError { inner: CString, error: Utf8Error }

impl IntoStringError {
    #[must_use] pub fn into_cstring(self) -> CString { self.inner }
    #[must_use] pub fn utf8_error(&self) -> Utf8Error { self.error }
}
impl Error for IntoStringError {
    fn source(&self) -> Option<&(dyn Error + 'static)> { Some(&self.error) }
}

__impl_fmt! {
    [] Debug for CString, |this, f| core::fmt::Debug::fmt(this.as_c_str(), f);
    [] Display for NulError, |this, f| write!(f, "nul byte found in provided data at position: {}", this.0);
    [] Display for IntoStringError, |_, f| f.pad("C string contained non-utf8 bytes");
    [] Display for FromVecWithNulError, |this, f| match this.error_kind {
        NulErrorKind::InteriorNul(position) => write!(
            f, "data provided contains an interior nul byte at pos {position}"
        ),
        NulErrorKind::NotNulTerminated => f.write_str("data provided is not nul terminated"),
    };
}
