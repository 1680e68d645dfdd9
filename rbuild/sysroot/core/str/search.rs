//! The string methods that take a pattern, and their iterators.

use super::pattern::{DoubleEndedSearcher, Pattern, ReverseSearcher, Searcher};
use crate::fmt::{self, Debug};
use crate::iter::FusedIterator;

impl str {
    #[inline]
    pub fn contains<P: Pattern>(&self, pattern: P) -> bool {
        matches!(pattern.into_searcher(self).next_match(), Some(_))
    }
    #[inline]
    pub fn starts_with<P: Pattern>(&self, pattern: P) -> bool {
        matches!(pattern.into_searcher(self).match_at_front(), Some(_))
    }
    #[inline]
    pub fn ends_with<P: Pattern>(&self, pattern: P) -> bool where for<'a> P::Searcher<'a>: ReverseSearcher<'a> {
        matches!(pattern.into_searcher(self).match_at_back(), Some(_))
    }
    #[inline]
    pub fn find<P: Pattern>(&self, pattern: P) -> Option<usize> {
        Some(some!(pattern.into_searcher(self).next_match()).0)
    }
    #[inline]
    pub fn rfind<P: Pattern>(&self, pattern: P) -> Option<usize> where for<'a> P::Searcher<'a>: ReverseSearcher<'a> {
        Some(some!(pattern.into_searcher(self).next_match_back()).0)
    }
    pub fn split_once<P: Pattern>(&self, pattern: P) -> Option<(&str, &str)> {
        Some(split_around(self, some!(pattern.into_searcher(self).next_match())))
    }
    pub fn rsplit_once<P: Pattern>(&self, pattern: P) -> Option<(&str, &str)>
    where for<'a> P::Searcher<'a>: ReverseSearcher<'a> {
        Some(split_around(self, some!(pattern.into_searcher(self).next_match_back())))
    }
    #[must_use]
    pub fn strip_prefix<P: Pattern>(&self, pattern: P) -> Option<&str> {
        Some(unsafe { self.slice_unchecked(some!(pattern.into_searcher(self).match_at_front()), self.len()) })
    }
    #[must_use]
    pub fn strip_suffix<P: Pattern>(&self, pattern: P) -> Option<&str>
    where for<'a> P::Searcher<'a>: ReverseSearcher<'a> {
        Some(unsafe { self.slice_unchecked(0, some!(pattern.into_searcher(self).match_at_back())) })
    }
    #[must_use]
    pub fn trim_matches<P: Pattern>(&self, pattern: P) -> &str where for<'a> P::Searcher<'a>: DoubleEndedSearcher<'a> {
        let mut searcher = pattern.into_searcher(self);
        unsafe { self.slice_unchecked(skip_front_matches(&mut searcher), skip_back_matches(&mut searcher)) }
    }
    #[must_use]
    pub fn trim_start_matches<P: Pattern>(&self, pattern: P) -> &str {
        unsafe { self.slice_unchecked(skip_front_matches(&mut pattern.into_searcher(self)), self.len()) }
    }
    #[must_use]
    pub fn trim_end_matches<P: Pattern>(&self, pattern: P) -> &str where for<'a> P::Searcher<'a>: ReverseSearcher<'a> {
        unsafe { self.slice_unchecked(0, skip_back_matches(&mut pattern.into_searcher(self))) }
    }
    pub fn trim_left_matches<P: Pattern>(&self, pattern: P) -> &str { self.trim_start_matches(pattern) }
    pub fn trim_right_matches<P: Pattern>(&self, pattern: P) -> &str
    where for<'a> P::Searcher<'a>: ReverseSearcher<'a> {
        self.trim_end_matches(pattern)
    }

    #[inline]
    pub fn split<P: Pattern>(&self, pattern: P) -> Split<'_, P> {
        Split(SplitState::new(pattern.into_searcher(self), true, usize::MAX))
    }
    #[inline]
    pub fn split_inclusive<P: Pattern>(&self, pattern: P) -> SplitInclusive<'_, P> {
        SplitInclusive(SplitState::new(pattern.into_searcher(self), false, usize::MAX))
    }
    #[inline]
    pub fn split_terminator<P: Pattern>(&self, pattern: P) -> SplitTerminator<'_, P> {
        SplitTerminator(SplitState::new(pattern.into_searcher(self), false, usize::MAX))
    }
    #[inline]
    pub fn splitn<P: Pattern>(&self, n: usize, pattern: P) -> SplitN<'_, P> {
        SplitN(SplitState::new(pattern.into_searcher(self), true, n))
    }
    #[inline]
    pub fn matches<P: Pattern>(&self, pattern: P) -> Matches<'_, P> {
        Matches(MatchState(pattern.into_searcher(self)))
    }
    #[inline]
    pub fn match_indices<P: Pattern>(&self, pattern: P) -> MatchIndices<'_, P> {
        MatchIndices(MatchState(pattern.into_searcher(self)))
    }
    #[inline]
    pub fn rsplit<P: Pattern>(&self, pattern: P) -> RSplit<'_, P> where for<'a> P::Searcher<'a>: ReverseSearcher<'a> {
        RSplit(self.split(pattern).0)
    }
    #[inline]
    pub fn rsplit_terminator<P: Pattern>(&self, pattern: P) -> RSplitTerminator<'_, P>
    where for<'a> P::Searcher<'a>: ReverseSearcher<'a> {
        RSplitTerminator(self.split_terminator(pattern).0)
    }
    #[inline]
    pub fn rsplitn<P: Pattern>(&self, n: usize, pattern: P) -> RSplitN<'_, P>
    where for<'a> P::Searcher<'a>: ReverseSearcher<'a> {
        RSplitN(self.splitn(n, pattern).0)
    }
    #[inline]
    pub fn rmatches<P: Pattern>(&self, pattern: P) -> RMatches<'_, P>
    where for<'a> P::Searcher<'a>: ReverseSearcher<'a> {
        RMatches(self.matches(pattern).0)
    }
    #[inline]
    pub fn rmatch_indices<P: Pattern>(&self, pattern: P) -> RMatchIndices<'_, P>
    where for<'a> P::Searcher<'a>: ReverseSearcher<'a> {
        RMatchIndices(self.matches(pattern).0)
    }
}

fn split_around(text: &str, (start, end): (usize, usize)) -> (&str, &str) {
    unsafe { (text.slice_unchecked(0, start), text.slice_unchecked(end, text.len())) }
}

fn skip_front_matches<'a, S: Searcher<'a>>(searcher: &mut S) -> usize {
    let mut start = 0;
    loop { match searcher.match_at_front() { Some(end) if end != start => start = end, _ => return start } }
}

fn skip_back_matches<'a, S: ReverseSearcher<'a>>(searcher: &mut S) -> usize {
    let mut end = searcher.haystack().len();
    loop { match searcher.match_at_back() { Some(start) if start != end => end = start, _ => return end } }
}

/// The text between matches. `start..end` is not yet yielded, and at most `remaining` substrings are left.
#[derive(Clone, Debug)]
struct SplitState<S> { searcher: S, start: usize, end: usize, keeps_empty_tail: bool, remaining: usize }

impl<'a, S: Searcher<'a>> SplitState<S> {
    #[inline]
    fn new(searcher: S, keeps_empty_tail: bool, remaining: usize) -> Self {
        SplitState { start: 0, end: searcher.haystack().len(), searcher, keeps_empty_tail, remaining }
    }

    fn front(&mut self, with_match: bool) -> Option<&'a str> {
        if self.remaining == 0 { return None; }
        self.remaining -= 1;
        let (text, start) = (self.searcher.haystack(), self.start);
        if self.remaining != 0 && let Some((first, after)) = self.searcher.next_match() {
            self.start = after;
            return Some(unsafe { text.slice_unchecked(start, if with_match { after } else { first }) });
        }
        self.remaining = 0;
        if self.keeps_empty_tail || start != self.end {
            Some(unsafe { text.slice_unchecked(start, self.end) })
        } else {
            None
        }
    }

    fn back(&mut self, with_match: bool) -> Option<&'a str> where S: ReverseSearcher<'a> {
        while self.remaining != 0 {
            self.remaining -= 1;
            let (mut start, end) = (self.start, self.end);
            match if self.remaining == 0 { None } else { self.searcher.next_match_back() } {
                Some((first, after)) => (start, self.end) = (after, if with_match { after } else { first }),
                None => self.remaining = 0,
            }
            if crate::mem::replace(&mut self.keeps_empty_tail, true) || start != end {
                return Some(unsafe { self.searcher.haystack().slice_unchecked(start, end) });
            }
        }
        None
    }
}

#[derive(Clone, Debug)]
struct MatchState<S>(S);

impl<'a, S: Searcher<'a>> MatchState<S> {
    fn front(&mut self) -> Option<(usize, &'a str)> {
        let (start, end) = some!(self.0.next_match());
        Some((start, unsafe { self.0.haystack().slice_unchecked(start, end) }))
    }
    fn back(&mut self) -> Option<(usize, &'a str)> where S: ReverseSearcher<'a> {
        let (start, end) = some!(self.0.next_match_back());
        Some((start, unsafe { self.0.haystack().slice_unchecked(start, end) }))
    }
}

macro_rules! iterators {
    ($($Name:ident($State:ident, $Bound:ident) -> $Item:ty, $state:ident => $next:expr $(, $next_back:expr)?;)*) => {$(
        pub struct $Name<'a, P: Pattern>($State<P::Searcher<'a>>);
        impl<'a, P: Pattern> Iterator for $Name<'a, P> where P::Searcher<'a>: $Bound<'a> {
            type Item = $Item;
            #[inline] fn next(&mut self) -> Option<$Item> { let $state = &mut self.0; $next }
        }
        $(impl<'a, P: Pattern> DoubleEndedIterator for $Name<'a, P> where P::Searcher<'a>: DoubleEndedSearcher<'a> {
            #[inline] fn next_back(&mut self) -> Option<$Item> { let $state = &mut self.0; $next_back }
        })?
        impl<'a, P: Pattern> FusedIterator for $Name<'a, P> where P::Searcher<'a>: $Bound<'a> {}
        impl<'a, P: Pattern> Clone for $Name<'a, P> where P::Searcher<'a>: Clone {
            fn clone(&self) -> Self { $Name(self.0.clone()) }
        }
        impl<'a, P: Pattern> Debug for $Name<'a, P> where P::Searcher<'a>: Debug {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result { f.__debug_tuple(stringify!($Name), &[&self.0]) }
        }
    )*};
}
iterators! {
    Split(SplitState, Searcher) -> &'a str, pieces => pieces.front(false), pieces.back(false);
    RSplit(SplitState, ReverseSearcher) -> &'a str, pieces => pieces.back(false), pieces.front(false);
    SplitTerminator(SplitState, Searcher) -> &'a str, pieces => pieces.front(false), pieces.back(false);
    RSplitTerminator(SplitState, ReverseSearcher) -> &'a str, pieces => pieces.back(false), pieces.front(false);
    SplitInclusive(SplitState, Searcher) -> &'a str, pieces => pieces.front(true), pieces.back(true);
    SplitN(SplitState, Searcher) -> &'a str, pieces => pieces.front(false);
    RSplitN(SplitState, ReverseSearcher) -> &'a str, pieces => pieces.back(false);
    Matches(MatchState, Searcher) -> &'a str, state => Some(some!(state.front()).1), Some(some!(state.back()).1);
    RMatches(MatchState, ReverseSearcher) -> &'a str,
        state => Some(some!(state.back()).1), Some(some!(state.front()).1);
    MatchIndices(MatchState, Searcher) -> (usize, &'a str), state => state.front(), state.back();
    RMatchIndices(MatchState, ReverseSearcher) -> (usize, &'a str), state => state.back(), state.front();
}
