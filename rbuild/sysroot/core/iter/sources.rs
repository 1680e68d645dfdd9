//! Iterators made from values and functions.

use super::{FusedIterator, SizeHint, Take};
use crate::fmt::Debug;
use crate::marker::PhantomData;

pub struct Empty<T>(PhantomData<fn() -> T>);
debug_fields!([T] Empty<T> {});

#[inline] pub const fn empty<T>() -> Empty<T> { Empty(PhantomData) }

impl<T> Iterator for Empty<T> {
    type Item = T;
    #[inline] fn next(&mut self) -> Option<T> { None }
    #[inline] fn size_hint(&self) -> SizeHint { (0, Some(0)) }
}
impl<T> DoubleEndedIterator for Empty<T> { #[inline] fn next_back(&mut self) -> Option<T> { None } }
impl<T> ExactSizeIterator for Empty<T> {}
impl<T> FusedIterator for Empty<T> {}
impl<T> Clone for Empty<T> { fn clone(&self) -> Self { empty() } }
impl<T> Default for Empty<T> { fn default() -> Self { empty() } }

#[derive(Clone, Debug)] pub struct Once<T> { item: Option<T> }
at_most_one!([T] Once<T>, T);

#[inline] pub fn once<T>(value: T) -> Once<T> { Once { item: Some(value) } }

#[derive(Clone)] pub struct OnceWith<F> { make: Option<F> }
debug_fields!([F] OnceWith<F> {});

#[inline] pub fn once_with<A, F: FnOnce() -> A>(make: F) -> OnceWith<F> { OnceWith { make: Some(make) } }

impl<A, F: FnOnce() -> A> Iterator for OnceWith<F> {
    type Item = A;
    fn next(&mut self) -> Option<A> { Some(some!(self.make.take())()) }
    fn size_hint(&self) -> SizeHint { self.make.iter().size_hint() }
}
impl<A, F: FnOnce() -> A> DoubleEndedIterator for OnceWith<F> { fn next_back(&mut self) -> Option<A> { self.next() } }
impl<A, F: FnOnce() -> A> ExactSizeIterator for OnceWith<F> {}
impl<A, F: FnOnce() -> A> FusedIterator for OnceWith<F> {}

#[derive(Clone, Debug)] pub struct Repeat<A> { element: A }

#[inline] pub fn repeat<T: Clone>(element: T) -> Repeat<T> { Repeat { element } }

impl<A: Clone> Iterator for Repeat<A> {
    type Item = A;
    #[inline] fn next(&mut self) -> Option<A> { Some(self.element.clone()) }
    #[inline] fn size_hint(&self) -> SizeHint { (usize::MAX, None) }
    #[inline] fn nth(&mut self, _: usize) -> Option<A> { self.next() }
    #[track_caller] fn last(self) -> Option<A> { panic!("iterator is infinite") }
    #[track_caller] fn count(self) -> usize { panic!("iterator is infinite") }
}
impl<A: Clone> DoubleEndedIterator for Repeat<A> { #[inline] fn next_back(&mut self) -> Option<A> { self.next() } }
impl<A: Clone> FusedIterator for Repeat<A> {}

#[derive(Clone, Copy)] pub struct RepeatWith<F> { make: F }
debug_fields!([F] RepeatWith<F> {});

#[inline] pub fn repeat_with<A, F: FnMut() -> A>(make: F) -> RepeatWith<F> { RepeatWith { make } }

impl<A, F: FnMut() -> A> Iterator for RepeatWith<F> {
    type Item = A;
    #[inline] fn next(&mut self) -> Option<A> { Some((self.make)()) }
    #[inline] fn size_hint(&self) -> SizeHint { (usize::MAX, None) }
}
impl<A, F: FnMut() -> A> FusedIterator for RepeatWith<F> {}

impl<A: Clone> DoubleEndedIterator for Take<Repeat<A>> { fn next_back(&mut self) -> Option<A> { self.next() } }
impl<A: Clone> ExactSizeIterator for Take<Repeat<A>> {}
impl<A, F: FnMut() -> A> ExactSizeIterator for Take<RepeatWith<F>> {}

#[derive(Clone, Debug)] pub struct RepeatN<A> { count: usize, element: Option<A> }

#[inline]
pub fn repeat_n<T: Clone>(element: T, count: usize) -> RepeatN<T> {
    RepeatN { count, element: (count != 0).then_some(element) }
}

impl<A: Clone> Iterator for RepeatN<A> {
    type Item = A;
    #[inline]
    fn next(&mut self) -> Option<A> {
        if self.count == 0 { return None; }
        self.count -= 1;
        if self.count == 0 { self.element.take() } else { self.element.clone() }
    }
    #[inline] fn size_hint(&self) -> SizeHint { (self.count, Some(self.count)) }
    fn count(self) -> usize { self.count }
    fn last(self) -> Option<A> { self.element }
}
impl<A: Clone> DoubleEndedIterator for RepeatN<A> { fn next_back(&mut self) -> Option<A> { self.next() } }
impl<A: Clone> ExactSizeIterator for RepeatN<A> {}
impl<A: Clone> FusedIterator for RepeatN<A> {}

#[derive(Clone)] pub struct FromFn<F>(F);
debug_fields!([F] FromFn<F> {});

#[inline] pub fn from_fn<T, F: FnMut() -> Option<T>>(f: F) -> FromFn<F> { FromFn(f) }

impl<T, F: FnMut() -> Option<T>> Iterator for FromFn<F> {
    type Item = T;
    #[inline] fn next(&mut self) -> Option<T> { (self.0)() }
}

#[derive(Clone)] pub struct Successors<T, F> { next: Option<T>, advance: F }
debug_fields!([T: Debug, F] Successors<T, F> { next });

#[inline]
pub fn successors<T, F: FnMut(&T) -> Option<T>>(first: Option<T>, advance: F) -> Successors<T, F> {
    Successors { next: first, advance }
}

impl<T, F: FnMut(&T) -> Option<T>> Iterator for Successors<T, F> {
    type Item = T;
    fn next(&mut self) -> Option<T> {
        let item = some!(self.next.take());
        self.next = (self.advance)(&item);
        Some(item)
    }
    fn size_hint(&self) -> SizeHint { if self.next.is_some() { (1, None) } else { (0, Some(0)) } }
}
impl<T, F: FnMut(&T) -> Option<T>> FusedIterator for Successors<T, F> {}
