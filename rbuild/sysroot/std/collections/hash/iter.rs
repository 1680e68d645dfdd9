//! The iterators of `HashMap`.
use super::table::{EMPTY_WALK, Table, Walk};
use crate::common::*;
use alloc_crate::__dropper;
use alloc_crate::raw::Pair;
use core::intrinsics::read;
use core::panic::{RefUnwindSafe, UnwindSafe};

// An iterator over the field `walk`, whose entries `$convert` turns into items.
macro_rules! walk_table {
    ([$($generics:tt)*] $type:ty => $item:ty, |$pair:ident: $stored:ty| $convert:expr) => {
        impl<$($generics)*> Iterator for $type {
            type Item = $item;
            #[inline]
            fn next(&mut self) -> Option<$item> {
                let $pair = self.walk.next() as *mut $stored;
                if $pair as usize == 0 { None } else { Some(unsafe { $convert }) }
            }
            #[inline]
            fn size_hint(&self) -> (usize, Option<usize>) { (self.walk.remaining, Some(self.walk.remaining)) }
        }
        impl<$($generics)*> ExactSizeIterator for $type {}
        impl<$($generics)*> core::iter::FusedIterator for $type {}
    };
}
pub(super) use walk_table;

macro_rules! borrowing_iterator {
    (
        $name:ident, $marker:ty => $item:ty, |$pair:ident| $convert:expr,
        formatted as $view:ident where $($formatted:ident)*
    ) => {
        pub struct $name<'a, K: 'a, V: 'a> { pub(super) walk: Walk, pub(super) marker: PhantomData<$marker> }

        walk_table!(['a, K, V] $name<'a, K, V> => $item, |$pair: Pair<K, V>| $convert);
        __impl_default! { [K, V] $name<'_, K, V> = $name { walk: EMPTY_WALK, marker: PhantomData }; }
        impl<K, V> Debug for $name<'_, K, V> where $($formatted: Debug),* {
            fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
                f.debug_list().entries($view::<K, V> { walk: self.walk, marker: PhantomData }).finish()
            }
        }
    };
}
borrowing_iterator!(
    Iter, &'a (K, V) => (&'a K, &'a V), |pair| (&(*pair).key, &(*pair).value), formatted as Iter where K V
);
borrowing_iterator!(Keys, &'a (K, V) => &'a K, |pair| &(*pair).key, formatted as Keys where K);
borrowing_iterator!(Values, &'a (K, V) => &'a V, |pair| &(*pair).value, formatted as Values where V);
borrowing_iterator!(ValuesMut, &'a mut (K, V) => &'a mut V, |pair| &mut (*pair).value, formatted as Values where V);
borrowing_iterator!(
    IterMut, &'a mut (K, V) => (&'a K, &'a mut V), |pair| (&(*pair).key, &mut (*pair).value),
    formatted as Iter where K V
);
__impl_clone! {
    [K, V] Iter<'_, K, V>, |this| Iter { walk: this.walk, marker: PhantomData };
    [K, V] Keys<'_, K, V>, |this| Keys { walk: this.walk, marker: PhantomData };
    [K, V] Values<'_, K, V>, |this| Values { walk: this.walk, marker: PhantomData };
}

pub struct IntoIter<K, V> { pub(super) walk: Walk, pub(super) table: Table, pub(super) marker: PhantomData<(K, V)> }

walk_table!(
    [K, V] IntoIter<K, V> => (K, V), |pair: Pair<K, V>| (read(&raw const (*pair).key), read(&raw const (*pair).value))
);

unsafe impl<#[may_dangle] K, #[may_dangle] V> Drop for IntoIter<K, V> {
    fn drop(&mut self) { unsafe { self.walk.drop_entries(__dropper!(Pair<K, V>)) } }
}

pub struct IntoKeys<K, V> { pub(super) inner: IntoIter<K, V> }
pub struct IntoValues<K, V> { pub(super) inner: IntoIter<K, V> }
/// Owns the map's table until dropped, so that leaking it leaves the map empty.
pub struct Drain<'a, K: 'a, V: 'a> { pub(super) inner: IntoIter<K, V>, pub(super) source_table: &'a mut Table }

__forward_iterator!([K, V] IntoKeys<K, V> => K, |(key, _)| key);
__forward_iterator!([K, V] IntoValues<K, V> => V, |(_, value)| value);
__forward_iterator!([K, V] Drain<'_, K, V> => (K, V), |pair| pair);

impl<K, V> Unpin for Drain<'_, K, V> {}
impl<K: RefUnwindSafe, V: RefUnwindSafe> UnwindSafe for Drain<'_, K, V> {}

impl<K, V> Drop for Drain<'_, K, V> {
    fn drop(&mut self) {
        unsafe { core::mem::replace(&mut self.inner.walk, EMPTY_WALK).drop_entries(__dropper!(Pair<K, V>)) };
        *self.source_table = self.inner.table.take();
        self.source_table.forget_entries();
    }
}

pub struct ExtractIf<'a, K, V, F> {
    pub(super) walk: Walk,
    pub(super) table: &'a mut Table,
    pub(super) pred: F,
    pub(super) marker: PhantomData<&'a mut (K, V)>,
}

pub(super) fn extract_next<K, V>(
    table: &mut Table, walk: &mut Walk, mut pred: impl FnMut(&K, &mut V) -> bool,
) -> Option<(K, V)> {
    while walk.remaining > 0 {
        let pair = unsafe { &mut *(walk.next() as *mut Pair<K, V>) };
        if pred(&pair.key, &mut pair.value) {
            let Pair { key, value } = unsafe { read(table.close(table.bucket_of(walk)) as *const Pair<K, V>) };
            return Some((key, value));
        }
    }
    None
}

impl<K, V, F: FnMut(&K, &mut V) -> bool> Iterator for ExtractIf<'_, K, V, F> {
    type Item = (K, V);
    fn next(&mut self) -> Option<(K, V)> { extract_next(self.table, &mut self.walk, &mut self.pred) }
    fn size_hint(&self) -> (usize, Option<usize>) { (0, Some(self.walk.remaining)) }
}
impl<K, V, F: FnMut(&K, &mut V) -> bool> core::iter::FusedIterator for ExtractIf<'_, K, V, F> {}

__impl_default! {
    [K, V] IntoIter<K, V> = IntoIter { walk: EMPTY_WALK, table: Table::new(0, 1), marker: PhantomData };
    [K, V] IntoKeys<K, V> = IntoKeys { inner: IntoIter::default() };
    [K, V] IntoValues<K, V> = IntoValues { inner: IntoIter::default() };
}
__impl_fmt! {
    [K: Debug, V: Debug] Debug for IntoIter<K, V>, |this, f| {
        Iter::<K, V> { walk: this.walk, marker: PhantomData }.fmt(f)
    };
    [K: Debug, V] Debug for IntoKeys<K, V>, |this, f| {
        Keys::<K, V> { walk: this.inner.walk, marker: PhantomData }.fmt(f)
    };
    [K, V: Debug] Debug for IntoValues<K, V>, |this, f| {
        Values::<K, V> { walk: this.inner.walk, marker: PhantomData }.fmt(f)
    };
    [K: Debug, V: Debug] Debug for Drain<'_, K, V>, |this, f| this.inner.fmt(f);
    [K: Debug, V: Debug, F] Debug for ExtractIf<'_, K, V, F>, |_, f| {
        f.debug_struct("ExtractIf").finish_non_exhaustive()
    };
}
