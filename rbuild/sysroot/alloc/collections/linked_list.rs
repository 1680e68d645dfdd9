//! `LinkedList`: a doubly linked list.
use crate::boxed::Box;
use core::fmt::Debug;
use core::iter::FusedIterator;
use core::marker::PhantomData;

struct Links { next: *mut Links, previous: *mut Links }

#[repr(C)]
struct Node<T> { links: Links, value: T }

const END: *mut Links = 0 as *mut Links;

/// A type-erased sequence of nodes. The outer links of a whole list are `END`.
#[derive(Clone, Copy)]
struct Chain { first: *mut Links, last: *mut Links, len: usize }

// The typed wrappers' markers decide their auto traits.
unsafe impl Send for Chain {}
unsafe impl Sync for Chain {}

const EMPTY: Chain = Chain { first: END, last: END, len: 0 };

impl Chain {
    /// Links two nodes; `END` denotes the list's head or tail.
    unsafe fn connect(&mut self, before: *mut Links, after: *mut Links) {
        unsafe {
            if before == END { self.first = after } else { (*before).next = after }
            if after == END { self.last = before } else { (*after).previous = before }
        }
    }
    unsafe fn insert(&mut self, before: *mut Links, node: *mut Links, after: *mut Links) {
        unsafe {
            self.connect(before, node);
            self.connect(node, after);
        }
        self.len += 1;
    }
    unsafe fn unlink(&mut self, node: *mut Links) {
        unsafe { self.connect((*node).previous, (*node).next) };
        self.len -= 1;
    }
    fn step(&mut self) -> *mut Links {
        if self.len == 0 { return END; }
        self.len -= 1;
        let node = self.first;
        self.first = unsafe { (*node).next };
        node
    }
    fn step_back(&mut self) -> *mut Links {
        if self.len == 0 { return END; }
        self.len -= 1;
        let node = self.last;
        self.last = unsafe { (*node).previous };
        node
    }
    fn split_off(&mut self, at: usize) -> Chain {
        if at == self.len { return EMPTY; }
        let mut tail = *self;
        if at < self.len - at {
            for _ in 0..at { tail.step(); }
        } else {
            let mut walker = *self;
            for _ in at..self.len { tail.first = walker.step_back(); }
        }
        (tail.len, self.len) = (self.len - at, at);
        unsafe {
            self.connect((*tail.first).previous, END);
            (*tail.first).previous = END;
        }
        tail
    }
}

#[inline]
fn value_of<'a, T>(node: *mut Links) -> Option<&'a mut T> {
    if node == END { None } else { Some(unsafe { &mut (*(node as *mut Node<T>)).value }) }
}

pub struct LinkedList<T> { chain: Chain, marker: PhantomData<Box<T>> }

impl<T> LinkedList<T> {
    pub const fn new() -> LinkedList<T> { LinkedList { chain: EMPTY, marker: PhantomData } }
    #[must_use] pub fn len(&self) -> usize { self.chain.len }
    #[must_use] pub fn is_empty(&self) -> bool { self.chain.len == 0 }
    pub fn clear(&mut self) { *self = LinkedList::new(); }
    pub fn iter(&self) -> Iter<'_, T> { Iter { chain: self.chain, marker: PhantomData } }
    pub fn iter_mut(&mut self) -> IterMut<'_, T> { IterMut { chain: self.chain, marker: PhantomData } }
    pub fn contains(&self, item: &T) -> bool where T: PartialEq { self.iter().any(|other| other == item) }
    #[must_use] pub fn front(&self) -> Option<&T> { self.iter().next() }
    #[must_use] pub fn back(&self) -> Option<&T> { self.iter().next_back() }
    #[must_use] pub fn front_mut(&mut self) -> Option<&mut T> { value_of(self.chain.first) }
    pub fn back_mut(&mut self) -> Option<&mut T> { value_of(self.chain.last) }

    fn insert(&mut self, before: *mut Links, value: T, after: *mut Links) -> &mut T {
        let node = Box::into_raw(Box::new(Node { links: Links { next: END, previous: END }, value }));
        unsafe {
            self.chain.insert(before, node as *mut Links, after);
            &mut (*node).value
        }
    }
    pub fn push_front(&mut self, value: T) { self.insert(END, value, self.chain.first); }
    pub fn push_back(&mut self, value: T) { self.insert(self.chain.last, value, END); }
    #[must_use] pub fn push_front_mut(&mut self, value: T) -> &mut T { self.insert(END, value, self.chain.first) }
    #[must_use] pub fn push_back_mut(&mut self, value: T) -> &mut T { self.insert(self.chain.last, value, END) }

    fn take(&mut self, node: *mut Links) -> Option<T> {
        if node == END { return None; }
        unsafe {
            self.chain.unlink(node);
            Some(Box::from_raw(node as *mut Node<T>).value)
        }
    }
    pub fn pop_front(&mut self) -> Option<T> { self.take(self.chain.first) }
    pub fn pop_back(&mut self) -> Option<T> { self.take(self.chain.last) }
    pub fn append(&mut self, other: &mut Self) {
        if other.is_empty() { return; }
        let added = core::mem::replace(&mut other.chain, EMPTY);
        unsafe { self.chain.connect(self.chain.last, added.first) };
        self.chain.last = added.last;
        self.chain.len += added.len;
    }
    #[track_caller]
    pub fn split_off(&mut self, at: usize) -> LinkedList<T> {
        assert!(at <= self.len(), "Cannot split off at a nonexistent index");
        LinkedList { chain: self.chain.split_off(at), marker: PhantomData }
    }
    pub fn extract_if<F: FnMut(&mut T) -> bool>(&mut self, filter: F) -> ExtractIf<'_, T, F> {
        ExtractIf { unvisited: self.chain, list: self, filter }
    }
}

unsafe impl<#[may_dangle] T> Drop for LinkedList<T> {
    fn drop(&mut self) {
        if self.chain.len == 0 { return; }
        // If an element's destructor panics, dropping `rest` drops the remaining elements.
        let mut rest = core::mem::replace(self, LinkedList::new());
        while rest.pop_front().is_some() {}
    }
}

pub struct Iter<'a, T: 'a> { chain: Chain, marker: PhantomData<&'a T> }
pub struct IterMut<'a, T: 'a> { chain: Chain, marker: PhantomData<&'a mut T> }
#[derive(Clone)]
pub struct IntoIter<T> { list: LinkedList<T> }

macro_rules! list_iterator {
    ($([$($generics:tt)*] $type:ty => $item:ty, |$this:ident| $len:expr, $next:expr, $next_back:expr;)*) => {$(
        impl<$($generics)*> Iterator for $type {
            type Item = $item;
            fn next(&mut self) -> Option<$item> { let $this = self; $next }
            fn size_hint(&self) -> (usize, Option<usize>) { let $this = self; ($len, Some($len)) }
        }
        impl<$($generics)*> DoubleEndedIterator for $type {
            fn next_back(&mut self) -> Option<$item> { let $this = self; $next_back }
        }
        impl<$($generics)*> ExactSizeIterator for $type {}
        impl<$($generics)*> FusedIterator for $type {}
    )*};
}
list_iterator! {
    ['a, T] Iter<'a, T> => &'a T,
        |this| this.chain.len, Some(&*value_of(this.chain.step())?), Some(&*value_of(this.chain.step_back())?);
    ['a, T] IterMut<'a, T> => &'a mut T,
        |this| this.chain.len, value_of(this.chain.step()), value_of(this.chain.step_back());
    [T] IntoIter<T> => T, |this| this.list.len(), this.list.pop_front(), this.list.pop_back();
}

pub struct ExtractIf<'a, T: 'a, F: 'a> { list: &'a mut LinkedList<T>, unvisited: Chain, filter: F }

impl<T, F: FnMut(&mut T) -> bool> Iterator for ExtractIf<'_, T, F> {
    type Item = T;
    fn next(&mut self) -> Option<T> {
        loop {
            let node = self.unvisited.step();
            if (self.filter)(value_of(node)?) { return self.list.take(node); }
        }
    }
    fn size_hint(&self) -> (usize, Option<usize>) { (0, Some(self.unvisited.len)) }
}

compare_by_items!(LinkedList<T>);
collect_with!(LinkedList<T>, push_back);
__impl_into_iterator! {
    [T] LinkedList<T> => IntoIter<T>, T, |this| IntoIter { list: this };
    ['a, T] &'a LinkedList<T> => Iter<'a, T>, &'a T, |this| this.iter();
    ['a, T] &'a mut LinkedList<T> => IterMut<'a, T>, &'a mut T, |this| this.iter_mut();
}
__impl_clone! {
    [T: Clone] LinkedList<T>, |this| this.iter().cloned().collect();
    [T] Iter<'_, T>, |this| Iter { chain: this.chain, marker: PhantomData };
}
__impl_default! {
    [T] LinkedList<T> = LinkedList::new();
    [T] Iter<'_, T> = Iter { chain: EMPTY, marker: PhantomData };
    [T] IterMut<'_, T> = IterMut { chain: EMPTY, marker: PhantomData };
    [T] IntoIter<T> = LinkedList::new().into_iter();
}
__impl_fmt! {
    [T: Debug] Debug for LinkedList<T>, |this, f| f.debug_list().entries(this.iter()).finish();
    [T: Debug] Debug for Iter<'_, T>, |this, f| format_chain::<T>("Iter", this.chain, f);
    [T: Debug] Debug for IterMut<'_, T>, |this, f| format_chain::<T>("IterMut", this.chain, f);
    [T: Debug] Debug for IntoIter<T>, |this, f| f.debug_tuple("IntoIter").field(&this.list).finish();
    [T: Debug, F] Debug for ExtractIf<'_, T, F>, |_, f| f.debug_struct("ExtractIf").finish_non_exhaustive();
}

fn format_chain<T: Debug>(name: &str, chain: Chain, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
    let view = core::mem::ManuallyDrop::new(LinkedList::<T> { chain, marker: PhantomData });
    f.debug_tuple(name).field(&*view).field(&chain.len).finish()
}
