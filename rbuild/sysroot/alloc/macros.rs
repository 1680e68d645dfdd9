//! `vec!` and `format!`, and the macros that generate repetitive impls for the library itself.

#[macro_export]
macro_rules! vec {
    () => { $crate::vec::Vec::new() };
    ($element:expr; $count:expr) => { $crate::vec::from_elem($element, $count) };
    ($($element:expr),+ $(,)?) => { $crate::vec::from_array([$($element),+]) };
}

#[macro_export]
macro_rules! format {
    // The block ends the arguments' temporaries, which are not `Send`, before the rest of the statement can await.
    ($($argument:tt)*) => {{ $crate::fmt::format($crate::fmt::__format_args!($($argument)*)) }};
}

// Conversions, one a line: `[generics] Source => Target, |value| body;`.
#[doc(hidden)]
#[macro_export]
macro_rules! __impl_from {
    ($([$($generics:tt)*] $source:ty => $target:ty, |$value:pat_param| $body:expr;)*) => {$(
        impl<$($generics)*> From<$source> for $target {
            #[inline]
            fn from($value: $source) -> Self { $body }
        }
    )*};
}

// Formatting impls, one a line: `[generics] Trait for Type, |this, f| body;`.
#[doc(hidden)]
#[macro_export]
macro_rules! __impl_fmt {
    ($([$($generics:tt)*] $format:ident for $type:ty, |$this:pat_param, $f:ident| $body:expr;)*) => {$(
        impl<$($generics)*> core::fmt::$format for $type {
            fn fmt(&self, $f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result { let $this = self; $body }
        }
    )*};
}

// An exact-size iterator whose field `inner` yields raw items, which `$convert` maps to the public ones.
#[doc(hidden)]
#[macro_export]
macro_rules! __forward_iterator {
    ([$($generics:tt)*] $type:ty => $item:ty, |$raw:pat_param| $convert:expr) => {
        impl<$($generics)*> Iterator for $type {
            type Item = $item;
            #[inline]
            fn next(&mut self) -> Option<$item> {
                match self.inner.next() { Some($raw) => Some($convert), None => None }
            }
            #[inline]
            fn size_hint(&self) -> (usize, Option<usize>) { self.inner.size_hint() }
        }
        impl<$($generics)*> ExactSizeIterator for $type {}
        impl<$($generics)*> core::iter::FusedIterator for $type {}
    };
    (both_ends [$($generics:tt)*] $type:ty => $item:ty, |$raw:pat_param| $convert:expr) => {
        $crate::__forward_iterator!([$($generics)*] $type => $item, |$raw| $convert);
        impl<$($generics)*> DoubleEndedIterator for $type {
            #[inline]
            fn next_back(&mut self) -> Option<$item> {
                match self.inner.next_back() { Some($raw) => Some($convert), None => None }
            }
        }
    };
}

// `IntoIterator` impls, one a line: `[generics] Type => Iterator, Item, |this| body;`.
#[doc(hidden)]
#[macro_export]
macro_rules! __impl_into_iterator {
    ($([$($generics:tt)*] $type:ty => $iterator:ty, $item:ty, |$this:ident| $body:expr;)*) => {$(
        impl<$($generics)*> IntoIterator for $type {
            type Item = $item;
            type IntoIter = $iterator;
            #[inline]
            fn into_iter(self) -> $iterator { let $this = self; $body }
        }
    )*};
}

// `Default` impls, one a line: `[generics] Type = value;`.
#[doc(hidden)]
#[macro_export]
macro_rules! __impl_default {
    ($([$($generics:tt)*] $type:ty = $value:expr;)*) => {$(
        impl<$($generics)*> Default for $type {
            #[inline]
            fn default() -> Self { $value }
        }
    )*};
}

// `Clone` impls without bounds on the parameters, one a line: `[generics] Type, |this| body;`.
#[doc(hidden)]
#[macro_export]
macro_rules! __impl_clone {
    ($([$($generics:tt)*] $type:ty, |$this:ident| $body:expr;)*) => {$(
        impl<$($generics)*> Clone for $type {
            fn clone(&self) -> Self { let $this = self; $body }
        }
    )*};
}

// The traits that a smart pointer delegates to its target.
macro_rules! delegate_to_target {
    ($pointer:ident) => {
        impl<T: ?Sized + PartialEq> PartialEq for $pointer<T> {
            #[inline]
            fn eq(&self, other: &Self) -> bool { T::eq(&**self, &**other) }
        }
        impl<T: ?Sized + Eq> Eq for $pointer<T> {}
        impl<T: ?Sized + PartialOrd> PartialOrd for $pointer<T> {
            #[inline]
            fn partial_cmp(&self, other: &Self) -> Option<core::cmp::Ordering> { T::partial_cmp(&**self, &**other) }
        }
        impl<T: ?Sized + Ord> Ord for $pointer<T> {
            #[inline]
            fn cmp(&self, other: &Self) -> core::cmp::Ordering { T::cmp(&**self, &**other) }
        }
        impl<T: ?Sized + core::hash::Hash> core::hash::Hash for $pointer<T> {
            fn hash<H: core::hash::Hasher>(&self, state: &mut H) { T::hash(&**self, state) }
        }
        __impl_fmt! {
            [T: ?Sized + core::fmt::Display] Display for $pointer<T>, |this, f| T::fmt(&**this, f);
            [T: ?Sized + core::fmt::Debug] Debug for $pointer<T>, |this, f| T::fmt(&**this, f);
            [T: ?Sized] Pointer for $pointer<T>, |this, f| core::fmt::Pointer::fmt(&(&**this as *const T), f);
        }
        impl<T: ?Sized> core::borrow::Borrow<T> for $pointer<T> {
            #[inline]
            fn borrow(&self) -> &T { &**self }
        }
        impl<T: ?Sized> AsRef<T> for $pointer<T> {
            #[inline]
            fn as_ref(&self) -> &T { &**self }
        }
        impl<T: ?Sized> Unpin for $pointer<T> {}
    };
}

// Comparison and hashing of a collection, item by item in iteration order.
macro_rules! compare_by_items {
    ($name:ident<$($parameter:ident),*>) => {
        impl<$($parameter: PartialEq),*> PartialEq for $name<$($parameter),*> {
            fn eq(&self, other: &Self) -> bool { self.len() == other.len() && self.iter().eq(other.iter()) }
        }
        impl<$($parameter: Eq),*> Eq for $name<$($parameter),*> {}
        impl<$($parameter: PartialOrd),*> PartialOrd for $name<$($parameter),*> {
            fn partial_cmp(&self, other: &Self) -> Option<core::cmp::Ordering> { self.iter().partial_cmp(other.iter()) }
        }
        impl<$($parameter: Ord),*> Ord for $name<$($parameter),*> {
            fn cmp(&self, other: &Self) -> core::cmp::Ordering { self.iter().cmp(other.iter()) }
        }
        impl<$($parameter: core::hash::Hash),*> core::hash::Hash for $name<$($parameter),*> {
            fn hash<H: core::hash::Hasher>(&self, state: &mut H) {
                state.write_usize(self.len());
                for item in self.iter() { core::hash::Hash::hash(&item, state); }
            }
        }
    };
}

// Building a collection of `T` by adding one item at a time.
macro_rules! collect_with {
    ($name:ident<T $(: $bound:ident)?>, $add:ident $(, $from_buffer:ident)?) => {
        impl<T $(: $bound)?> Extend<T> for $name<T> {
            fn extend<I: IntoIterator<Item = T>>(&mut self, items: I) { for item in items { self.$add(item); } }
        }
        impl<'a, T: 'a + Copy $(+ $bound)?> Extend<&'a T> for $name<T> {
            fn extend<I: IntoIterator<Item = &'a T>>(&mut self, items: I) { for item in items { self.$add(*item); } }
        }
        impl<T $(: $bound)?> FromIterator<T> for $name<T> {
            fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
                let mut items = items.into_iter();
                $(if let Some(buffer) = Iterator::__take_buffer(&mut items) {
                    return unsafe { Self::$from_buffer(buffer) };
                })?
                let mut collection = $name::new();
                while let Some(item) = items.next() { collection.$add(item); }
                collection
            }
        }
        impl<T $(: $bound)?, const N: usize> From<[T; N]> for $name<T> {
            fn from(items: [T; N]) -> Self { Self::from_iter(items) }
        }
    };
}

// The capacity methods of a type that keeps its contents in a `Vec`.
#[doc(hidden)]
#[macro_export]
macro_rules! __forward_capacity {
    ($field:tt) => {
        pub fn reserve(&mut self, additional: usize) { self.$field.reserve(additional) }
        pub fn reserve_exact(&mut self, additional: usize) { self.$field.reserve_exact(additional) }
        pub fn try_reserve(&mut self, additional: usize) -> Result<(), $crate::collections::TryReserveError> {
            self.$field.try_reserve(additional)
        }
        pub fn try_reserve_exact(&mut self, additional: usize) -> Result<(), $crate::collections::TryReserveError> {
            self.$field.try_reserve_exact(additional)
        }
        pub fn shrink_to_fit(&mut self) { self.$field.shrink_to(0) }
        pub fn shrink_to(&mut self, min_capacity: usize) { self.$field.shrink_to(min_capacity) }
        #[inline]
        pub fn clear(&mut self) { self.$field.clear() }
    };
}

// The slice of `$len` elements at `$pointer`, as a raw pointer, without instantiating a function.
macro_rules! raw_slice {
    ($element:ty, $pointer:expr, $len:expr) => {
        core::intrinsics::ptr_from_parts::<[$element]>($pointer as *const (), $len)
    };
}

// The erased destructor of a type, if it has one.
#[doc(hidden)]
#[macro_export]
macro_rules! __dropper {
    ($type:ty) => {
        if core::intrinsics::needs_drop::<$type>() {
            Some($crate::raw::drop_erased::<$type> as unsafe fn(*mut u8))
        } else {
            None
        }
    };
}

// The part of a map's entry API that does not depend on how entries are stored.
// Expects `OccupiedEntry::pair` and `VacantEntry::insert_entry`.
#[doc(hidden)]
#[macro_export]
macro_rules! __entry_api {
    ($($bound:ident)?) => {
        impl<'a, K $(: $bound)?, V> Entry<'a, K, V> {
            pub fn or_insert(self, default: V) -> &'a mut V {
                match self {
                    Entry::Occupied(entry) => unsafe { &mut (*entry.pair()).value },
                    Entry::Vacant(entry) => unsafe { &mut (*entry.insert_entry(default).pair()).value },
                }
            }
            pub fn or_insert_with<F: FnOnce() -> V>(self, default: F) -> &'a mut V {
                match self {
                    Entry::Occupied(entry) => entry.into_mut(),
                    Entry::Vacant(entry) => entry.insert(default()),
                }
            }
            pub fn or_insert_with_key<F: FnOnce(&K) -> V>(self, default: F) -> &'a mut V {
                match self {
                    Entry::Occupied(entry) => entry.into_mut(),
                    Entry::Vacant(entry) => {
                        let value = default(&entry.key);
                        entry.insert(value)
                    }
                }
            }
            pub fn or_default(self) -> &'a mut V where V: Default {
                match self {
                    Entry::Occupied(entry) => entry.into_mut(),
                    Entry::Vacant(entry) => entry.insert(V::default()),
                }
            }
            pub fn key(&self) -> &K {
                match self { Entry::Occupied(entry) => entry.key(), Entry::Vacant(entry) => &entry.key }
            }
            pub fn and_modify<F: FnOnce(&mut V)>(mut self, modify: F) -> Self {
                if let Entry::Occupied(entry) = &mut self { modify(entry.get_mut()); }
                self
            }
            pub fn insert_entry(self, value: V) -> OccupiedEntry<'a, K, V> {
                match self {
                    Entry::Occupied(mut entry) => {
                        entry.insert(value);
                        entry
                    }
                    Entry::Vacant(entry) => entry.insert_entry(value),
                }
            }
        }
        impl<'a, K $(: $bound)?, V> OccupiedEntry<'a, K, V> {
            pub fn key(&self) -> &K { unsafe { &(*self.pair()).key } }
            #[inline]
            pub fn get(&self) -> &V { unsafe { &(*self.pair()).value } }
            #[inline]
            pub fn get_mut(&mut self) -> &mut V { unsafe { &mut (*self.pair()).value } }
            #[inline]
            pub fn into_mut(self) -> &'a mut V { unsafe { &mut (*self.pair()).value } }
            pub fn insert(&mut self, value: V) -> V { core::mem::replace(self.get_mut(), value) }
            pub fn remove(self) -> V { self.remove_entry().1 }
        }
        impl<'a, K $(: $bound)?, V> VacantEntry<'a, K, V> {
            pub fn key(&self) -> &K { &self.key }
            pub fn into_key(self) -> K { self.key }
            #[inline]
            pub fn insert(self, value: V) -> &'a mut V { unsafe { &mut (*self.insert_entry(value).pair()).value } }
        }
        $crate::__impl_fmt! {
            [K: core::fmt::Debug $(+ $bound)?, V: core::fmt::Debug] Debug for Entry<'_, K, V>, |this, f| match this {
                Entry::Occupied(entry) => f.debug_tuple("Entry").field(entry).finish(),
                Entry::Vacant(entry) => f.debug_tuple("Entry").field(entry).finish(),
            };
            [K: core::fmt::Debug $(+ $bound)?, V] Debug for VacantEntry<'_, K, V>,
                |this, f| f.debug_tuple("VacantEntry").field(&this.key).finish();
        }
    };
}

// `&a | &b` and the like, for a set type.
#[doc(hidden)]
#[macro_export]
macro_rules! __set_operators {
    ($generics:tt $set:ty) => {
        $crate::__set_operators!($generics $set, BitOr bitor union);
        $crate::__set_operators!($generics $set, BitAnd bitand intersection);
        $crate::__set_operators!($generics $set, BitXor bitxor symmetric_difference);
        $crate::__set_operators!($generics $set, Sub sub difference);
    };
    ([$($generics:tt)*] $set:ty, $operator:ident $method:ident $items:ident) => {
        impl<$($generics)*> core::ops::$operator<&$set> for &$set {
            type Output = $set;
            fn $method(self, other: &$set) -> $set { self.$items(other).cloned().collect() }
        }
    };
}
