//! The iterators of `BTreeMap`.
use super::map::BTreeMap;
use super::node::{EMPTY_SPAN, Position, Span};
use super::tree::{Tree, drop_entries};
use crate::raw::Pair;
use core::fmt::Debug;
use core::intrinsics::read;
use core::iter::FusedIterator;
use core::marker::PhantomData;
use core::ops::{Bound, RangeBounds};
use core::panic::{RefUnwindSafe, UnwindSafe};

// An iterator over the field `span`, whose entries `$convert` turns into items.
macro_rules! walk_span {
    ([$($generics:tt)*] $type:ty => $item:ty, |$pair:ident: $stored:ty| $convert:expr $(, $exact:ident)?) => {
        impl<$($generics)*> Iterator for $type {
            type Item = $item;
            #[inline]
            fn next(&mut self) -> Option<$item> {
                let $pair = self.span.next() as *mut $stored;
                if $pair as usize == 0 { None } else { Some(unsafe { $convert }) }
            }
            fn last(mut self) -> Option<$item> { self.next_back() }
            $(walk_span!($exact);)?
        }
        impl<$($generics)*> DoubleEndedIterator for $type {
            #[inline]
            fn next_back(&mut self) -> Option<$item> {
                let $pair = self.span.next_back() as *mut $stored;
                if $pair as usize == 0 { None } else { Some(unsafe { $convert }) }
            }
        }
        impl<$($generics)*> FusedIterator for $type {}
    };
    (exact) => {
        #[inline]
        fn size_hint(&self) -> (usize, Option<usize>) { (self.span.remaining, Some(self.span.remaining)) }
    };
}
pub(super) use walk_span;

macro_rules! borrowing_iterator {
    (
        $name:ident, $marker:ty => $item:ty, |$pair:ident| $convert:expr,
        formatted as $view:ident where $($formatted:ident)* $(, $exact:ident)?
    ) => {
        pub struct $name<'a, K: 'a, V: 'a> { pub(super) span: Span, pub(super) marker: PhantomData<$marker> }

        walk_span!(['a, K, V] $name<'a, K, V> => $item, |$pair: Pair<K, V>| $convert $(, $exact)?);
        __impl_default! { [K, V] $name<'_, K, V> = $name { span: EMPTY_SPAN, marker: PhantomData }; }
        impl<K, V> Debug for $name<'_, K, V> where $($formatted: Debug),* {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                f.debug_list().entries($view::<K, V> { span: self.span, marker: PhantomData }).finish()
            }
        }
    };
}
borrowing_iterator!(
    Iter, &'a (K, V) => (&'a K, &'a V), |pair| (&(*pair).key, &(*pair).value), formatted as Iter where K V, exact
);
borrowing_iterator!(
    Range, &'a (K, V) => (&'a K, &'a V), |pair| (&(*pair).key, &(*pair).value), formatted as Iter where K V
);
borrowing_iterator!(Keys, &'a (K, V) => &'a K, |pair| &(*pair).key, formatted as Keys where K, exact);
borrowing_iterator!(Values, &'a (K, V) => &'a V, |pair| &(*pair).value, formatted as Values where V, exact);
borrowing_iterator!(
    ValuesMut, &'a mut (K, V) => &'a mut V, |pair| &mut (*pair).value, formatted as Values where V, exact
);
borrowing_iterator!(
    IterMut, &'a mut (K, V) => (&'a K, &'a mut V), |pair| (&(*pair).key, &mut (*pair).value),
    formatted as Iter where K V, exact
);
borrowing_iterator!(
    RangeMut, &'a mut (K, V) => (&'a K, &'a mut V), |pair| (&(*pair).key, &mut (*pair).value),
    formatted as Iter where K V
);

impl<K, V> ExactSizeIterator for Iter<'_, K, V> {}
impl<K, V> ExactSizeIterator for IterMut<'_, K, V> {}
impl<K, V> ExactSizeIterator for Keys<'_, K, V> {}
impl<K, V> ExactSizeIterator for Values<'_, K, V> {}
impl<K, V> ExactSizeIterator for ValuesMut<'_, K, V> {}
impl<K, V> ExactSizeIterator for IntoIter<K, V> {}
__impl_clone! {
    [K, V] Iter<'_, K, V>, |this| Iter { span: this.span, marker: PhantomData };
    [K, V] Range<'_, K, V>, |this| Range { span: this.span, marker: PhantomData };
    [K, V] Keys<'_, K, V>, |this| Keys { span: this.span, marker: PhantomData };
    [K, V] Values<'_, K, V>, |this| Values { span: this.span, marker: PhantomData };
}

pub struct IntoIter<K, V> { pub(super) span: Span, pub(super) _nodes: Tree, pub(super) marker: PhantomData<(K, V)> }

walk_span!(
    [K, V] IntoIter<K, V> => (K, V), |pair: Pair<K, V>| (read(&raw const (*pair).key), read(&raw const (*pair).value)),
    exact
);

impl<K, V> Unpin for IntoIter<K, V> {}
impl<K: RefUnwindSafe, V: RefUnwindSafe> UnwindSafe for IntoIter<K, V> {}

impl<K, V> Drop for IntoIter<K, V> {
    fn drop(&mut self) { unsafe { drop_entries(self.span, __dropper!(Pair<K, V>)) } }
}

pub struct IntoKeys<K, V> { pub(super) inner: IntoIter<K, V> }
pub struct IntoValues<K, V> { pub(super) inner: IntoIter<K, V> }

__forward_iterator!(both_ends [K, V] IntoKeys<K, V> => K, |(key, _)| key);
__forward_iterator!(both_ends [K, V] IntoValues<K, V> => V, |(_, value)| value);
__impl_default! {
    [K, V] IntoIter<K, V> = BTreeMap::new().into_iter();
    [K, V] IntoKeys<K, V> = BTreeMap::new().into_keys();
    [K, V] IntoValues<K, V> = BTreeMap::new().into_values();
}

pub struct ExtractIf<'a, K, V, R, F> {
    pub(super) map: &'a mut BTreeMap<K, V>,
    pub(super) gap: Position,
    pub(super) range: R,
    pub(super) pred: F,
}

pub(super) fn is_before_end<K: PartialOrd>(key: &K, end: Bound<&K>) -> bool {
    match end { Bound::Included(end) => key <= end, Bound::Excluded(end) => key < end, Bound::Unbounded => true }
}

impl<K: PartialOrd, V, R: RangeBounds<K>, F: FnMut(&K, &mut V) -> bool> Iterator for ExtractIf<'_, K, V, R, F> {
    type Item = (K, V);
    fn next(&mut self) -> Option<(K, V)> {
        let (end, pred) = (self.range.end_bound(), &mut self.pred);
        self.map.extract_next(
            &mut self.gap, |key, value| if is_before_end(key, end) { Some(pred(key, value)) } else { None },
        )
    }
    fn size_hint(&self) -> (usize, Option<usize>) { (0, Some(self.map.len())) }
}
impl<K: PartialOrd, V, R: RangeBounds<K>, F: FnMut(&K, &mut V) -> bool> FusedIterator for ExtractIf<'_, K, V, R, F> {}

__impl_fmt! {
    [K: Debug, V: Debug] Debug for IntoIter<K, V>, |this, f| {
        Iter::<K, V> { span: this.span, marker: PhantomData }.fmt(f)
    };
    [K: Debug, V] Debug for IntoKeys<K, V>, |this, f| {
        Keys::<K, V> { span: this.inner.span, marker: PhantomData }.fmt(f)
    };
    [K, V: Debug] Debug for IntoValues<K, V>, |this, f| {
        Values::<K, V> { span: this.inner.span, marker: PhantomData }.fmt(f)
    };
    [K: Debug, V: Debug, R, F] Debug for ExtractIf<'_, K, V, R, F>, |_, f| {
        f.debug_struct("ExtractIf").finish_non_exhaustive()
    };
}
