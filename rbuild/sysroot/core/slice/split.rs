//! Iterators over the subslices between elements that match a predicate.

use crate::fmt::Debug;
use crate::iter::{FusedIterator, SizeHint};
use crate::mem::take;

macro_rules! splitters {
    (
        [$($mut:tt)?] $split_at:ident $Split:ident $split:ident $Inclusive:ident $inclusive:ident
        $RSplit:ident $rsplit:ident $SplitN:ident $splitn:ident
        $RSplitN:ident $rsplitn:ident $ChunkBy:ident $chunk_by:ident
    ) => {
        pub struct $Split<'a, T: 'a, P: FnMut(&T) -> bool> { v: &'a $($mut)? [T], predicate: P, finished: bool }
        pub struct $Inclusive<'a, T: 'a, P: FnMut(&T) -> bool> { v: &'a $($mut)? [T], predicate: P }
        pub struct $RSplit<'a, T: 'a, P: FnMut(&T) -> bool> { inner: $Split<'a, T, P> }
        pub struct $SplitN<'a, T: 'a, P: FnMut(&T) -> bool> { inner: $Split<'a, T, P>, count: usize }
        pub struct $RSplitN<'a, T: 'a, P: FnMut(&T) -> bool> { inner: $Split<'a, T, P>, count: usize }
        pub struct $ChunkBy<'a, T: 'a, P> { slice: &'a $($mut)? [T], predicate: P }
        debug_fields!([T: Debug, P: FnMut(&T) -> bool] $Split<'_, T, P> { v finished });
        debug_fields!([T: Debug, P: FnMut(&T) -> bool] $Inclusive<'_, T, P> { v });
        debug_fields!([T: Debug, P: FnMut(&T) -> bool] $RSplit<'_, T, P> { inner });
        debug_fields!([T: Debug, P] $ChunkBy<'_, T, P> { slice });

        impl<T> [T] {
            #[inline]
            pub fn $split<F: FnMut(&T) -> bool>(&$($mut)? self, predicate: F) -> $Split<'_, T, F> {
                $Split { v: self, predicate, finished: false }
            }
            #[inline]
            pub fn $inclusive<F: FnMut(&T) -> bool>(&$($mut)? self, predicate: F) -> $Inclusive<'_, T, F> {
                $Inclusive { v: self, predicate }
            }
            #[inline]
            pub fn $rsplit<F: FnMut(&T) -> bool>(&$($mut)? self, predicate: F) -> $RSplit<'_, T, F> {
                $RSplit { inner: self.$split(predicate) }
            }
            #[inline]
            pub fn $splitn<F: FnMut(&T) -> bool>(&$($mut)? self, count: usize, predicate: F) -> $SplitN<'_, T, F> {
                $SplitN { inner: self.$split(predicate), count }
            }
            #[inline]
            pub fn $rsplitn<F: FnMut(&T) -> bool>(&$($mut)? self, count: usize, predicate: F) -> $RSplitN<'_, T, F> {
                $RSplitN { inner: self.$split(predicate), count }
            }
            #[inline]
            pub const fn $chunk_by<F: FnMut(&T, &T) -> bool>(&$($mut)? self, predicate: F) -> $ChunkBy<'_, T, F> {
                $ChunkBy { slice: self, predicate }
            }
        }

        impl<'a, T, P: FnMut(&T) -> bool> $Split<'a, T, P> {
            fn finish(&mut self) -> Option<&'a $($mut)? [T]> {
                if crate::mem::replace(&mut self.finished, true) { None } else { Some(take(&mut self.v)) }
            }
        }
        impl<'a, T, P: FnMut(&T) -> bool> Iterator for $Split<'a, T, P> {
            type Item = &'a $($mut)? [T];
            fn next(&mut self) -> Option<Self::Item> {
                let mut at = 0;
                while at < self.v.len() && !(self.predicate)(&self.v[at]) { at += 1; }
                if at == self.v.len() { return self.finish(); }
                let (run, rest) = take(&mut self.v).$split_at(at);
                self.v = rest.$split_at(1).1;
                Some(run)
            }
            fn size_hint(&self) -> SizeHint { if self.finished { (0, Some(0)) } else { (1, Some(self.v.len() + 1)) } }
        }
        impl<'a, T, P: FnMut(&T) -> bool> DoubleEndedIterator for $Split<'a, T, P> {
            fn next_back(&mut self) -> Option<Self::Item> {
                let mut at = self.v.len();
                while at > 0 && !(self.predicate)(&self.v[at - 1]) { at -= 1; }
                if at == 0 { return self.finish(); }
                let (rest, run) = take(&mut self.v).$split_at(at);
                self.v = rest.$split_at(at - 1).0;
                Some(run)
            }
        }
        impl<T, P: FnMut(&T) -> bool> FusedIterator for $Split<'_, T, P> {}

        impl<'a, T, P: FnMut(&T) -> bool> Iterator for $RSplit<'a, T, P> {
            type Item = &'a $($mut)? [T];
            fn next(&mut self) -> Option<Self::Item> { self.inner.next_back() }
            fn size_hint(&self) -> SizeHint { self.inner.size_hint() }
        }
        impl<T, P: FnMut(&T) -> bool> DoubleEndedIterator for $RSplit<'_, T, P> {
            fn next_back(&mut self) -> Option<Self::Item> { self.inner.next() }
        }
        impl<T, P: FnMut(&T) -> bool> FusedIterator for $RSplit<'_, T, P> {}

        limited!($SplitN next $($mut)?);
        limited!($RSplitN next_back $($mut)?);
        runs!($Inclusive v $split_at [$($mut)?] [&T], elements predicate at => predicate(&elements[at - 1]));
        runs!(
            $ChunkBy slice $split_at [$($mut)?] [&T, &T],
            elements predicate at => !predicate(&elements[at - 1], &elements[at])
        );
    };
}

macro_rules! limited {
    ($Name:ident $next:ident $($mut:tt)?) => {
        debug_fields!([T: Debug, P: FnMut(&T) -> bool] $Name<'_, T, P> { inner count });
        impl<'a, T, P: FnMut(&T) -> bool> Iterator for $Name<'a, T, P> {
            type Item = &'a $($mut)? [T];
            fn next(&mut self) -> Option<Self::Item> {
                self.count = some!(self.count.checked_sub(1));
                if self.count == 0 { self.inner.finish() } else { self.inner.$next() }
            }
            fn size_hint(&self) -> SizeHint {
                crate::iter::min_hint(self.inner.size_hint(), (self.count, Some(self.count)))
            }
        }
        impl<T, P: FnMut(&T) -> bool> FusedIterator for $Name<'_, T, P> {}
    };
}

/// An iterator that covers the whole slice, splitting before each position `$at` where `$is_boundary` is true.
macro_rules! runs {
    (
        $Name:ident $field:ident $split_at:ident [$($mut:tt)?] [$($input:tt)*],
        $elements:ident $predicate:ident $at:ident => $is_boundary:expr
    ) => {
        impl<'a, T, P: FnMut($($input)*) -> bool> Iterator for $Name<'a, T, P> {
            type Item = &'a $($mut)? [T];
            fn next(&mut self) -> Option<Self::Item> {
                let ($elements, $predicate, mut $at) = (take(&mut self.$field), &mut self.predicate, 1);
                if $elements.is_empty() { return None; }
                while $at < $elements.len() && !$is_boundary { $at += 1; }
                let (run, rest) = $elements.$split_at($at);
                self.$field = rest;
                Some(run)
            }
            fn size_hint(&self) -> SizeHint { (!self.$field.is_empty() as usize, Some(self.$field.len())) }
        }
        impl<'a, T, P: FnMut($($input)*) -> bool> DoubleEndedIterator for $Name<'a, T, P> {
            fn next_back(&mut self) -> Option<Self::Item> {
                let ($elements, $predicate) = (take(&mut self.$field), &mut self.predicate);
                let mut $at = some!($elements.len().checked_sub(1));
                while $at > 0 && !$is_boundary { $at -= 1; }
                let (rest, run) = $elements.$split_at($at);
                self.$field = rest;
                Some(run)
            }
        }
        impl<T, P: FnMut($($input)*) -> bool> FusedIterator for $Name<'_, T, P> {}
    };
}

splitters! {
    [] split_at Split split SplitInclusive split_inclusive RSplit rsplit SplitN splitn RSplitN rsplitn ChunkBy chunk_by
}
splitters! {
    [mut] split_at_mut SplitMut split_mut SplitInclusiveMut split_inclusive_mut RSplitMut rsplit_mut
    SplitNMut splitn_mut RSplitNMut rsplitn_mut ChunkByMut chunk_by_mut
}
clone_fields!([T, P: Clone + FnMut(&T) -> bool] Split<'_, T, P> { v predicate finished });
clone_fields!([T, P: Clone + FnMut(&T) -> bool] SplitInclusive<'_, T, P> { v predicate });
clone_fields!([T, P: Clone + FnMut(&T) -> bool] RSplit<'_, T, P> { inner });
clone_fields!([T, P: Clone] ChunkBy<'_, T, P> { slice predicate });
