//! `Box`: a value on the heap. The compiler dereferences it and drops its contents.
use crate::borrow::Cow;
use crate::raw::{allocate, allocate_zeroed, array_bytes, free};
use crate::string::String;
use crate::vec::{self, Vec};
use core::any::Any;
use core::borrow::BorrowMut;
use core::error::Error;
use core::future::Future;
use core::hash::Hasher;
use core::intrinsics::{align_of, align_of_val, size_of, size_of_val, transmute_unchecked, write};
use core::iter::FusedIterator;
use core::marker::{Tuple, Unsize};
use core::mem::MaybeUninit;
use core::ops::{AsyncFn, AsyncFnMut, AsyncFnOnce, CoerceUnsized, Deref, DerefMut};
use core::panic::{RefUnwindSafe, UnwindSafe};
use core::pin::Pin;
use core::task::{Context, Poll};

#[fundamental]
#[nonzero]
pub struct Box<T: ?Sized>(*const T);

unsafe impl<T: ?Sized + Send> Send for Box<T> {}
unsafe impl<T: ?Sized + Sync> Sync for Box<T> {}
impl<T: ?Sized + UnwindSafe> UnwindSafe for Box<T> {}
impl<T: ?Sized + RefUnwindSafe> RefUnwindSafe for Box<T> {}
impl<T: ?Sized + Unsize<U>, U: ?Sized> CoerceUnsized<Box<U>> for Box<T> {}

impl<T> Box<T> {
    #[inline]
    #[must_use] pub fn new(value: T) -> Box<T> {
        unsafe {
            let block = allocate(size_of::<T>(), align_of::<T>()) as *mut T;
            write(block, value);
            transmute_unchecked(block)
        }
    }
    #[must_use] pub fn new_uninit() -> Box<MaybeUninit<T>> {
        unsafe { transmute_unchecked(allocate(size_of::<T>(), align_of::<T>())) }
    }
    #[must_use] pub fn new_zeroed() -> Box<MaybeUninit<T>> {
        unsafe { transmute_unchecked(allocate_zeroed(size_of::<T>(), align_of::<T>())) }
    }
    #[inline]
    #[must_use] pub fn pin(value: T) -> Pin<Box<T>> { unsafe { transmute_unchecked(Box::new(value)) } }
}

impl<T> Box<[T]> {
    #[must_use] pub fn new_uninit_slice(len: usize) -> Box<[MaybeUninit<T>]> {
        unsafe { transmute_unchecked(raw_slice!(T, allocate(array_bytes(len, size_of::<T>()), align_of::<T>()), len)) }
    }
    #[must_use] pub fn new_zeroed_slice(len: usize) -> Box<[MaybeUninit<T>]> {
        let block = allocate_zeroed(array_bytes(len, size_of::<T>()), align_of::<T>());
        unsafe { transmute_unchecked(raw_slice!(T, block, len)) }
    }
}

impl<T> Box<MaybeUninit<T>> {
    pub unsafe fn assume_init(self) -> Box<T> { unsafe { transmute_unchecked(self) } }
    pub fn write(mut boxed: Self, value: T) -> Box<T> {
        (*boxed).write(value);
        unsafe { transmute_unchecked(boxed) }
    }
}

impl<T> Box<[MaybeUninit<T>]> {
    pub unsafe fn assume_init(self) -> Box<[T]> { unsafe { transmute_unchecked(self) } }
}

impl<T: ?Sized> Box<T> {
    #[inline]
    #[must_use] pub unsafe fn from_raw(raw: *mut T) -> Box<T> { unsafe { transmute_unchecked(raw) } }
    #[inline]
    #[must_use] pub fn into_raw(boxed: Box<T>) -> *mut T { unsafe { transmute_unchecked(boxed) } }
    #[inline]
    pub fn leak<'a>(boxed: Box<T>) -> &'a mut T { unsafe { transmute_unchecked(boxed) } }
    #[inline]
    pub fn into_pin(boxed: Box<T>) -> Pin<Box<T>> { unsafe { transmute_unchecked(boxed) } }
}

unsafe impl<#[may_dangle] T: ?Sized> Drop for Box<T> {
    #[inline]
    fn drop(&mut self) { unsafe { free(self.0 as *mut u8, size_of_val(self.0), align_of_val(self.0)) } }
}

impl<T: ?Sized> Deref for Box<T> {
    type Target = T;
    #[inline]
    fn deref(&self) -> &T { &**self }
}
impl<T: ?Sized> DerefMut for Box<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T { &mut **self }
}
impl<T: ?Sized> BorrowMut<T> for Box<T> {
    #[inline]
    fn borrow_mut(&mut self) -> &mut T { &mut **self }
}
impl<T: ?Sized> AsMut<T> for Box<T> {
    #[inline]
    fn as_mut(&mut self) -> &mut T { &mut **self }
}
delegate_to_target!(Box);

impl<T: Clone> Clone for Box<T> {
    fn clone(&self) -> Self { Box::new(T::clone(&**self)) }
    fn clone_from(&mut self, source: &Self) { T::clone_from(&mut **self, &**source) }
}
impl<T: Clone> Clone for Box<[T]> {
    fn clone(&self) -> Self { self.to_vec().into_boxed_slice() }
    fn clone_from(&mut self, source: &Self) {
        if self.len() == source.len() { self.clone_from_slice(source) } else { *self = source.clone() }
    }
}
impl Clone for Box<str> {
    fn clone(&self) -> Self { Box::from(&**self) }
}

__impl_default! {
    [T: Default] Box<T> = Box::new(T::default());
    [T] Box<[T]> = Vec::new().into_boxed_slice();
    [] Box<str> = String::new().into_boxed_str();
}
impl<T: ?Sized> Default for Pin<Box<T>> where Box<T>: Default {
    fn default() -> Self { Box::into_pin(Box::default()) }
}

__impl_from! {
    [T] T => Box<T>, |value| Box::new(value);
    [T: ?Sized] Box<T> => Pin<Box<T>>, |boxed| Box::into_pin(boxed);
    [T: Clone] &[T] => Box<[T]>, |items| items.to_vec().into_boxed_slice();
    [T: Clone] &mut [T] => Box<[T]>, |items| items.to_vec().into_boxed_slice();
    [T: Clone] Cow<'_, [T]> => Box<[T]>, |items| items.into_owned().into_boxed_slice();
    [T, const N: usize] [T; N] => Box<[T]>, |items| Box::<[T; N]>::new(items);
    [T] Vec<T> => Box<[T]>, |items| items.into_boxed_slice();
    [] &str => Box<str>, |text| String::from(text).into_boxed_str();
    [] &mut str => Box<str>, |text| String::from(text).into_boxed_str();
    [] Cow<'_, str> => Box<str>, |text| text.into_owned().into_boxed_str();
    [] String => Box<str>, |text| text.into_boxed_str();
    [] Box<str> => Box<[u8]>, |text| text.into_boxed_bytes();
    ['a, E: Error + 'a] E => Box<dyn Error + 'a>, |error| Box::new(error);
    ['a, E: Error + Send + Sync + 'a] E => Box<dyn Error + Send + Sync + 'a>, |error| Box::new(error);
    ['a] String => Box<dyn Error + 'a>, |text| Box::new(StringError(text));
    ['a] String => Box<dyn Error + Send + Sync + 'a>, |text| Box::new(StringError(text));
    ['a] &str => Box<dyn Error + 'a>, |text| Box::new(StringError(String::from(text)));
    ['a] &str => Box<dyn Error + Send + Sync + 'a>, |text| Box::new(StringError(String::from(text)));
    ['a] Cow<'_, str> => Box<dyn Error + 'a>, |text| Box::new(StringError(text.into_owned()));
    ['a] Cow<'_, str> => Box<dyn Error + Send + Sync + 'a>, |text| Box::new(StringError(text.into_owned()));
}

struct StringError(String);

__impl_fmt! {
    [] Display for StringError, |this, f| f.pad(&this.0);
    [] Debug for StringError, |this, f| core::fmt::Debug::fmt(&this.0, f);
}
impl Error for StringError {
    fn description(&self) -> &str { &self.0 }
}
impl<E: Error> Error for Box<E> {
    fn cause(&self) -> Option<&dyn Error> { E::cause(&**self) }
    fn source(&self) -> Option<&(dyn Error + 'static)> { E::source(&**self) }
}

impl<T, const N: usize> TryFrom<Box<[T]>> for Box<[T; N]> {
    type Error = Box<[T]>;
    fn try_from(items: Box<[T]>) -> Result<Self, Box<[T]>> {
        if items.len() == N { Ok(unsafe { Box::from_raw(Box::into_raw(items) as *mut [T; N]) }) } else { Err(items) }
    }
}
impl<T, const N: usize> TryFrom<Vec<T>> for Box<[T; N]> {
    type Error = Vec<T>;
    fn try_from(items: Vec<T>) -> Result<Self, Vec<T>> {
        if items.len() != N { return Err(items); }
        Ok(unsafe { Box::from_raw(Box::into_raw(items.into_boxed_slice()) as *mut [T; N]) })
    }
}

macro_rules! downcast {
    ($($owner:ty, $object:ty, $bound:ident;)*) => {$(
        impl $owner {
            pub fn downcast<T: $bound + 'static>(self: Box<$object>) -> Result<Box<T>, Box<$object>> {
                if (*self).is::<T>() { Ok(unsafe { Box::from_raw(Box::into_raw(self) as *mut T) }) } else { Err(self) }
            }
        }
    )*};
}
downcast! {
    Box<dyn Any>, dyn Any, Any;
    Box<dyn Any + Send>, dyn Any + Send, Any;
    Box<dyn Any + Send + Sync>, dyn Any + Send + Sync, Any;
    dyn Error, dyn Error, Error;
    dyn Error + Send, dyn Error + Send, Error;
    dyn Error + Send + Sync, dyn Error + Send + Sync, Error;
}

impl<I: Iterator + ?Sized> Iterator for Box<I> {
    type Item = I::Item;
    #[inline]
    fn next(&mut self) -> Option<I::Item> { I::next(&mut **self) }
    fn size_hint(&self) -> (usize, Option<usize>) { I::size_hint(&**self) }
    fn nth(&mut self, n: usize) -> Option<I::Item> { I::nth(&mut **self, n) }
}
impl<I: DoubleEndedIterator + ?Sized> DoubleEndedIterator for Box<I> {
    fn next_back(&mut self) -> Option<I::Item> { I::next_back(&mut **self) }
    fn nth_back(&mut self, n: usize) -> Option<I::Item> { I::nth_back(&mut **self, n) }
}
impl<I: ExactSizeIterator + ?Sized> ExactSizeIterator for Box<I> {
    fn len(&self) -> usize { I::len(&**self) }
}
impl<I: FusedIterator + ?Sized> FusedIterator for Box<I> {}

__impl_into_iterator! {
    [T] Box<[T]> => vec::IntoIter<T>, T, |this| this.into_vec().into_iter();
    ['a, T] &'a Box<[T]> => core::slice::Iter<'a, T>, &'a T, |this| this.iter();
    ['a, T] &'a mut Box<[T]> => core::slice::IterMut<'a, T>, &'a mut T, |this| this.iter_mut();
}
impl<T> FromIterator<T> for Box<[T]> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self { Vec::from_iter(items).into_boxed_slice() }
}

impl<Args: Tuple, F: FnOnce<Args> + ?Sized> FnOnce<Args> for Box<F> {
    type Output = <F as FnOnce<Args>>::Output;
    fn call_once(self, args: Args) -> <F as FnOnce<Args>>::Output { (*self).call_once(args) }
}
impl<Args: Tuple, F: FnMut<Args> + ?Sized> FnMut<Args> for Box<F> {
    fn call_mut(&mut self, args: Args) -> <F as FnOnce<Args>>::Output {
        <F as FnMut<Args>>::call_mut(&mut **self, args)
    }
}
impl<Args: Tuple, F: Fn<Args> + ?Sized> Fn<Args> for Box<F> {
    fn call(&self, args: Args) -> <F as FnOnce<Args>>::Output { <F as Fn<Args>>::call(&**self, args) }
}

impl<Args: Tuple, F: AsyncFnOnce<Args>> AsyncFnOnce<Args> for Box<F> {
    type Output = F::Output;
    type CallOnceFuture = F::CallOnceFuture;
    fn async_call_once(self, args: Args) -> F::CallOnceFuture { F::async_call_once(*self, args) }
}
impl<Args: Tuple, F: AsyncFnMut<Args>> AsyncFnMut<Args> for Box<F> {
    type CallRefFuture<'a> = F::CallRefFuture<'a> where Self: 'a;
    fn async_call_mut(&mut self, args: Args) -> F::CallRefFuture<'_> { F::async_call_mut(&mut **self, args) }
}
impl<Args: Tuple, F: AsyncFn<Args>> AsyncFn<Args> for Box<F> {
    fn async_call(&self, args: Args) -> F::CallRefFuture<'_> { F::async_call(&**self, args) }
}

impl<F: Future + Unpin + ?Sized> Future for Box<F> {
    type Output = F::Output;
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        F::poll(Pin::new(&mut **Pin::into_inner(self)), context)
    }
}

macro_rules! forward_writes {
    ($($method:ident $type:ty),*) => {$(fn $method(&mut self, value: $type) { H::$method(&mut **self, value) })*};
}
impl<H: Hasher + ?Sized> Hasher for Box<H> {
    fn finish(&self) -> u64 { H::finish(&**self) }
    forward_writes!(
        write &[u8], write_u8 u8, write_u16 u16, write_u32 u32, write_u64 u64, write_u128 u128, write_usize usize,
        write_i8 i8, write_i16 i16, write_i32 i32, write_i64 i64, write_i128 i128, write_isize isize
    );
}
