//! The conversions and comparisons of paths.
use super::{Component, Components, Iter, Path, PathBuf};
use crate::common::*;
use crate::ffi::os_str::compare_as;
use crate::ffi::{OsStr, OsString};
use crate::rc::Rc;
use core::cmp::Ordering;
use core::hash::{Hash, Hasher};
use core::ops::{Deref, DerefMut};

impl Deref for PathBuf {
    type Target = Path;
    #[inline]
    fn deref(&self) -> &Path { self.as_path() }
}
impl DerefMut for PathBuf {
    fn deref_mut(&mut self) -> &mut Path { unsafe { core::mem::transmute::<&mut OsStr, &mut Path>(&mut self.inner) } }
}
impl ToOwned for Path {
    type Owned = PathBuf;
    fn to_owned(&self) -> PathBuf { self.to_path_buf() }
}

macro_rules! viewed_as {
    ($($view:ty: $($type:ty),* => |$this:ident| $body:expr;)*) => {$($(
        impl AsRef<$view> for $type { #[inline] fn as_ref(&self) -> &$view { let $this = self; $body } }
    )*)*};
}
viewed_as! {
    Path: Path => |this| this;
    Path: str, String => |this| Path::of(this.as_bytes());
    Path: OsStr, OsString, Cow<'_, OsStr> => |this| Path::of(&this.bytes);
    Path: Component<'_> => |this| Path::of(&this.as_os_str().bytes);
    Path: Components<'_>, Iter<'_> => |this| this.as_path();
    OsStr: Path, PathBuf, Component<'_> => |this| this.as_os_str();
    OsStr: Components<'_>, Iter<'_> => |this| this.as_path().as_os_str();
}
alloc_crate::__string_conversions!(Path, PathBuf, into_boxed_path, into_path_buf);
__impl_from! {
    [T: AsRef<OsStr> + ?Sized] &T => PathBuf, |text| PathBuf { inner: T::as_ref(text).to_os_string() };
    [] OsString => PathBuf, |inner| PathBuf { inner };
    [] String => PathBuf, |text| PathBuf { inner: OsString::from(text) };
    [] PathBuf => OsString, |path| path.inner;
}
impl core::str::FromStr for PathBuf {
    type Err = core::convert::Infallible;
    fn from_str(text: &str) -> Result<PathBuf, Self::Err> { Ok(PathBuf::from(text)) }
}
impl<P: AsRef<Path>> Extend<P> for PathBuf {
    fn extend<I: IntoIterator<Item = P>>(&mut self, parts: I) { for part in parts { self.append(part.as_ref()); } }
}
impl<P: AsRef<Path>> FromIterator<P> for PathBuf {
    fn from_iter<I: IntoIterator<Item = P>>(parts: I) -> PathBuf {
        let mut path = PathBuf::new();
        path.extend(parts);
        path
    }
}
__impl_into_iterator! {
    ['a] &'a Path => Iter<'a>, &'a OsStr, |this| this.iter();
    ['a] &'a PathBuf => Iter<'a>, &'a OsStr, |this| this.iter();
}

impl Path {
    fn compare(&self, other: &Path) -> Ordering {
        if self.bytes() == other.bytes() { Ordering::Equal } else { self.components().compare(other.components()) }
    }
}

/// Lets `compare_as!` convert any path-like type to a `Path`.
struct PathView;

impl PathView {
    fn new<P: AsRef<Path> + ?Sized>(path: &P) -> &Path { path.as_ref() }
}
compare_as!(total PathView: Path, PathBuf);
compare_as!(both directions PathView:
    PathBuf, Path; PathBuf, &'a Path; Cow<'a, Path>, Path; Cow<'a, Path>, &'b Path; Cow<'a, Path>, PathBuf;
    PathBuf, OsStr; PathBuf, &'a OsStr; PathBuf, Cow<'a, OsStr>; PathBuf, OsString;
    Path, OsStr; Path, &'a OsStr; Path, Cow<'a, OsStr>; Path, OsString;
    &'a Path, OsStr; &'a Path, Cow<'b, OsStr>; &'a Path, OsString;
    Cow<'a, Path>, OsStr; Cow<'a, Path>, &'b OsStr; Cow<'a, Path>, OsString;
);

macro_rules! equal_to_text {
    ($($path:ty, $text:ty;)*) => {$(
        impl PartialEq<$text> for $path { fn eq(&self, text: &$text) -> bool { self.compare(text.as_ref()).is_eq() } }
        impl PartialEq<$path> for $text { fn eq(&self, path: &$path) -> bool { path.compare(self.as_ref()).is_eq() } }
    )*};
}
equal_to_text! { Path, str; Path, String; PathBuf, str; PathBuf, String; }

impl Hash for Path {
    fn hash<H: Hasher>(&self, state: &mut H) {
        for part in self.iter() { part.hash(state); }
        state.write_u8(0xff);
    }
}
impl Hash for PathBuf { fn hash<H: Hasher>(&self, state: &mut H) { self.as_path().hash(state) } }
__impl_fmt! {
    [] Debug for Path, |this, f| Debug::fmt(&this.inner, f);
    [] Debug for PathBuf, |this, f| Debug::fmt(&this.inner, f);
}
