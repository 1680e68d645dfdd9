//! String patterns and their searchers.

use super::utf8::{decode, decode_back};
use crate::intrinsics::compare_bytes;

unsafe extern "C" {
    fn memchr(haystack: *const u8, byte: i32, len: usize) -> *const u8;
    fn memrchr(haystack: *const u8, byte: i32, len: usize) -> *const u8;
    fn memmem(haystack: *const u8, len: usize, needle: *const u8, needle_len: usize) -> *const u8;
}

pub trait Pattern: Sized {
    type Searcher<'a>: Searcher<'a>;
    fn into_searcher(self, haystack: &str) -> Self::Searcher<'_>;
}

/// Finds matches as byte ranges, in the unsearched part of the haystack.
pub trait Searcher<'a> {
    fn haystack(&self) -> &'a str;
    fn next_match(&mut self) -> Option<(usize, usize)>;
    /// Consumes a match that starts at the front, and returns its end.
    fn match_at_front(&mut self) -> Option<usize>;
}

pub trait ReverseSearcher<'a>: Searcher<'a> {
    fn next_match_back(&mut self) -> Option<(usize, usize)>;
    /// Consumes a match that ends at the back, and returns its start.
    fn match_at_back(&mut self) -> Option<usize>;
}

/// A searcher that finds the same matches from either end.
pub trait DoubleEndedSearcher<'a>: ReverseSearcher<'a> {}

/// The unsearched part of a haystack. `front` exceeds `back` once an empty needle has matched at every position.
#[derive(Clone, Debug)]
struct Window<'a> { haystack: &'a str, front: usize, back: usize }

impl<'a> Window<'a> {
    #[inline] fn new(haystack: &'a str) -> Self { Window { haystack, front: 0, back: haystack.len() } }

    fn matches_at(&self, at: usize, needle: &[u8]) -> bool {
        unsafe { compare_bytes(self.haystack.as_ptr().add(at), needle.as_ptr(), needle.len()) == 0 }
    }

    fn find(&mut self, needle: &[u8]) -> Option<(usize, usize)> {
        let (base, front) = (self.haystack.as_ptr(), self.front);
        if front + needle.len() > self.back { return None; }
        let match_pointer = match needle {
            [] => {
                self.front = if front == self.back { front + 1 } else { unsafe { decode(self.haystack, front).1 } };
                return Some((front, front));
            }
            [byte] => unsafe { memchr(base.add(front), *byte as i32, self.back - front) },
            _ => unsafe { memmem(base.add(front), self.back - front, needle.as_ptr(), needle.len()) },
        };
        if match_pointer.is_null() {
            self.front = self.back;
            return None;
        }
        let start = match_pointer as usize - base as usize;
        self.front = start + needle.len();
        Some((start, self.front))
    }

    fn find_back(&mut self, needle: &[u8]) -> Option<(usize, usize)> {
        let (base, back) = (self.haystack.as_ptr(), self.back);
        if needle.is_empty() {
            if self.front > back { return None; }
            if self.front == back { self.front += 1 } else { self.back = unsafe { decode_back(self.haystack, back).1 } }
            return Some((back, back));
        }
        while self.front + needle.len() <= self.back {
            let match_pointer = unsafe {
                memrchr(base.add(self.front), needle[0] as i32, self.back - self.front - needle.len() + 1)
            };
            if match_pointer.is_null() { break; }
            let start = match_pointer as usize - base as usize;
            if self.matches_at(start, needle) {
                self.back = start;
                return Some((start, start + needle.len()));
            }
            self.back = start + needle.len() - 1;
        }
        self.back = self.front;
        None
    }

    fn take_front(&mut self, needle: &[u8]) -> Option<usize> {
        if self.front + needle.len() > self.back || !self.matches_at(self.front, needle) { return None; }
        self.front += needle.len();
        Some(self.front)
    }

    fn take_back(&mut self, needle: &[u8]) -> Option<usize> {
        if self.front + needle.len() > self.back || !self.matches_at(self.back - needle.len(), needle) { return None; }
        self.back -= needle.len();
        Some(self.back)
    }
}

#[derive(Clone, Debug)] pub struct StrSearcher<'a, 'b> { window: Window<'a>, needle: &'b str }
#[derive(Clone, Debug)] pub struct CharSearcher<'a> { window: Window<'a>, encoded: [u8; 4], len: usize }

macro_rules! byte_searcher {
    ($Searcher:ty, $this:ident => $needle:expr) => {
        impl<'a> Searcher<'a> for $Searcher {
            #[inline] fn haystack(&self) -> &'a str { self.window.haystack }
            #[inline]
            fn next_match(&mut self) -> Option<(usize, usize)> {
                let $this = self;
                $this.window.find($needle)
            }
            #[inline]
            fn match_at_front(&mut self) -> Option<usize> {
                let $this = self;
                $this.window.take_front($needle)
            }
        }
        impl<'a> ReverseSearcher<'a> for $Searcher {
            #[inline]
            fn next_match_back(&mut self) -> Option<(usize, usize)> {
                let $this = self;
                $this.window.find_back($needle)
            }
            #[inline] fn match_at_back(&mut self) -> Option<usize> { let $this = self; $this.window.take_back($needle) }
        }
    };
}
byte_searcher!(StrSearcher<'a, '_>, this => this.needle.as_bytes());
byte_searcher!(
    CharSearcher<'a>, this => unsafe { crate::slice::from_raw_parts(&raw const this.encoded as *const u8, this.len) }
);
impl<'a> DoubleEndedSearcher<'a> for CharSearcher<'a> {}

impl<'b> Pattern for &'b str {
    type Searcher<'a> = StrSearcher<'a, 'b>;
    #[inline]
    fn into_searcher(self, haystack: &str) -> StrSearcher<'_, 'b> {
        StrSearcher { window: Window::new(haystack), needle: self }
    }
}

impl<'c> Pattern for &&'c str {
    type Searcher<'a> = StrSearcher<'a, 'c>;
    #[inline]
    fn into_searcher(self, haystack: &str) -> StrSearcher<'_, 'c> {
        StrSearcher { window: Window::new(haystack), needle: *self }
    }
}

impl Pattern for char {
    type Searcher<'a> = CharSearcher<'a>;
    #[inline]
    fn into_searcher(self, haystack: &str) -> CharSearcher<'_> {
        let mut encoded = [0; 4];
        let len = self.encode_utf8(&mut encoded).len();
        CharSearcher { window: Window::new(haystack), encoded, len }
    }
}

pub trait CharSet { fn has(&mut self, c: char) -> bool; }

#[derive(Clone)] pub struct Predicate<F>(F);
#[derive(Clone)] pub struct AnyOf<S>(S);

impl<F: FnMut(char) -> bool> CharSet for Predicate<F> { #[inline] fn has(&mut self, c: char) -> bool { (self.0)(c) } }
impl<S: AsRef<[char]>> CharSet for AnyOf<S> {
    #[inline] fn has(&mut self, c: char) -> bool { self.0.as_ref().contains(&c) }
}

#[derive(Clone)] pub struct SetSearcher<'a, S> { window: Window<'a>, set: S }
debug_fields!([S] SetSearcher<'_, S> { window });

impl<'a, S: CharSet> Searcher<'a> for SetSearcher<'a, S> {
    #[inline] fn haystack(&self) -> &'a str { self.window.haystack }
    fn next_match(&mut self) -> Option<(usize, usize)> {
        while self.window.front < self.window.back {
            let start = self.window.front;
            let (c, end) = unsafe { decode(self.window.haystack, start) };
            self.window.front = end;
            if self.set.has(c) { return Some((start, end)); }
        }
        None
    }
    fn match_at_front(&mut self) -> Option<usize> {
        if self.window.front == self.window.back { return None; }
        let (c, end) = unsafe { decode(self.window.haystack, self.window.front) };
        if !self.set.has(c) { return None; }
        self.window.front = end;
        Some(end)
    }
}

impl<'a, S: CharSet> ReverseSearcher<'a> for SetSearcher<'a, S> {
    fn next_match_back(&mut self) -> Option<(usize, usize)> {
        while self.window.front < self.window.back {
            let end = self.window.back;
            let (c, start) = unsafe { decode_back(self.window.haystack, end) };
            self.window.back = start;
            if self.set.has(c) { return Some((start, end)); }
        }
        None
    }
    fn match_at_back(&mut self) -> Option<usize> {
        if self.window.front == self.window.back { return None; }
        let (c, start) = unsafe { decode_back(self.window.haystack, self.window.back) };
        if !self.set.has(c) { return None; }
        self.window.back = start;
        Some(start)
    }
}
impl<'a, S: CharSet> DoubleEndedSearcher<'a> for SetSearcher<'a, S> {}

macro_rules! set_patterns {
    ($([$($generics:tt)*] $Pattern:ty => $Set:ident;)*) => {$(
        impl<$($generics)*> Pattern for $Pattern {
            type Searcher<'a> = SetSearcher<'a, $Set<$Pattern>>;
            #[inline]
            fn into_searcher(self, haystack: &str) -> SetSearcher<'_, $Set<$Pattern>> {
                SetSearcher { window: Window::new(haystack), set: $Set(self) }
            }
        }
    )*};
}
set_patterns! {
    [F: FnMut(char) -> bool] F => Predicate;
    ['b] &'b [char] => AnyOf;
    [const N: usize] [char; N] => AnyOf;
    ['b, const N: usize] &'b [char; N] => AnyOf;
}
