//! Pointers whose target never moves.

use crate::cmp::Ordering;
use crate::fmt::{self, Formatter};
use crate::hash::{Hash, Hasher};
use crate::ops::{CoerceUnsized, Deref, DerefMut};

#[derive(Copy, Clone)]
#[fundamental]
#[repr(transparent)]
pub struct Pin<Ptr> { #[doc(hidden)] #[unstable] pub __pointer: Ptr }

// A struct expression extends the temporary's lifetime to that of the `let`; a call of `new_unchecked` would not.
macro_rules! pin { ($value:expr $(,)?) => { $crate::pin::Pin::<&mut _> { __pointer: &mut { $value } } }; }
pub use pin;

impl<Ptr: Deref> Pin<Ptr> {
    #[inline] pub const fn new(pointer: Ptr) -> Self where Ptr::Target: Unpin { Pin { __pointer: pointer } }
    #[inline] pub const fn into_inner(pin: Self) -> Ptr where Ptr::Target: Unpin { pin.__pointer }
    #[inline] pub const unsafe fn new_unchecked(pointer: Ptr) -> Self { Pin { __pointer: pointer } }
    #[inline] pub const unsafe fn into_inner_unchecked(pin: Self) -> Ptr { pin.__pointer }
    #[inline] pub fn as_ref(&self) -> Pin<&Ptr::Target> { Pin { __pointer: &*self.__pointer } }
}

impl<Ptr: DerefMut> Pin<Ptr> {
    #[inline] pub fn as_mut(&mut self) -> Pin<&mut Ptr::Target> { Pin { __pointer: &mut *self.__pointer } }
    #[inline] #[must_use] pub fn as_deref_mut(self: Pin<&mut Self>) -> Pin<&mut Ptr::Target> { self.__pointer.as_mut() }
    #[inline] pub fn set(&mut self, value: Ptr::Target) where Ptr::Target: Sized { *self.__pointer = value }
}

impl<'a, T: ?Sized> Pin<&'a T> {
    #[inline]
    pub unsafe fn map_unchecked<U: ?Sized, F: FnOnce(&T) -> &U>(self, f: F) -> Pin<&'a U> {
        Pin { __pointer: f(self.__pointer) }
    }
    #[inline] #[must_use] pub const fn get_ref(self) -> &'a T { self.__pointer }
}

impl<'a, T: ?Sized> Pin<&'a mut T> {
    #[inline] #[must_use] pub const fn into_ref(self) -> Pin<&'a T> { Pin { __pointer: self.__pointer } }
    #[inline] #[must_use] pub const fn get_mut(self) -> &'a mut T where T: Unpin { self.__pointer }
    #[inline] #[must_use] pub const unsafe fn get_unchecked_mut(self) -> &'a mut T { self.__pointer }
    #[inline]
    #[must_use] pub unsafe fn map_unchecked_mut<U: ?Sized, F: FnOnce(&mut T) -> &mut U>(self, f: F) -> Pin<&'a mut U> {
        Pin { __pointer: f(self.__pointer) }
    }
}

impl<T: ?Sized> Pin<&'static T> {
    pub const fn static_ref(reference: &'static T) -> Self { Pin { __pointer: reference } }
}
impl<T: ?Sized> Pin<&'static mut T> {
    pub const fn static_mut(reference: &'static mut T) -> Self { Pin { __pointer: reference } }
}

impl<Ptr: Deref> Deref for Pin<Ptr> {
    type Target = Ptr::Target;
    #[inline] fn deref(&self) -> &Ptr::Target { &*self.__pointer }
}
impl<Ptr: DerefMut> DerefMut for Pin<Ptr> where Ptr::Target: Unpin {
    #[inline] fn deref_mut(&mut self) -> &mut Ptr::Target { &mut *self.__pointer }
}

impl<Ptr: CoerceUnsized<U>, U> CoerceUnsized<Pin<U>> for Pin<Ptr> {}

impl<Ptr: Deref, Q: Deref> PartialEq<Pin<Q>> for Pin<Ptr> where Ptr::Target: PartialEq<Q::Target> {
    fn eq(&self, other: &Pin<Q>) -> bool { **self == **other }
}
impl<Ptr: Deref> Eq for Pin<Ptr> where Ptr::Target: Eq {}
impl<Ptr: Deref, Q: Deref> PartialOrd<Pin<Q>> for Pin<Ptr> where Ptr::Target: PartialOrd<Q::Target> {
    fn partial_cmp(&self, other: &Pin<Q>) -> Option<Ordering> { PartialOrd::partial_cmp(&**self, &**other) }
}
impl<Ptr: Deref> Ord for Pin<Ptr> where Ptr::Target: Ord {
    fn cmp(&self, other: &Self) -> Ordering { Ord::cmp(&**self, &**other) }
}
impl<Ptr: Deref> Hash for Pin<Ptr> where Ptr::Target: Hash {
    fn hash<H: Hasher>(&self, state: &mut H) { Hash::hash(&**self, state) }
}
impl<Ptr: fmt::Debug> fmt::Debug for Pin<Ptr> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result { Ptr::fmt(&self.__pointer, f) }
}
impl<Ptr: fmt::Display> fmt::Display for Pin<Ptr> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result { Ptr::fmt(&self.__pointer, f) }
}
impl<Ptr: fmt::Pointer> fmt::Pointer for Pin<Ptr> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result { Ptr::fmt(&self.__pointer, f) }
}
