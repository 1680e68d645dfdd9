//! Trait impls for tuples of up to twelve elements.

use crate::cmp::Ordering::{self, Equal};
use crate::fmt::{self, Debug, Formatter};
use crate::hash::{Hash, Hasher};

macro_rules! replace_tokens { ($_ignored:tt $($replacement:tt)*) => { $($replacement)* }; }

macro_rules! tuple {
    ($len:literal: $($T:ident $E:ident $i:tt),+) => {
        impl<$($T: PartialEq),+> PartialEq for ($($T,)+) {
            #[inline] fn eq(&self, other: &Self) -> bool { $(self.$i == other.$i)&&+ }
        }
        impl<$($T: Eq),+> Eq for ($($T,)+) {}
        impl<$($T: PartialOrd),+> PartialOrd for ($($T,)+) {
            #[inline]
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                $(match $T::partial_cmp(&self.$i, &other.$i) { Some(Equal) => {} order => return order })+
                Some(Equal)
            }
        }
        impl<$($T: Ord),+> Ord for ($($T,)+) {
            #[inline]
            fn cmp(&self, other: &Self) -> Ordering {
                $(match $T::cmp(&self.$i, &other.$i) { Equal => {} order => return order })+
                Equal
            }
        }
        impl<$($T: Default),+> Default for ($($T,)+) { #[inline] fn default() -> Self { ($($T::default(),)+) } }
        impl<$($T: Hash),+> Hash for ($($T,)+) {
            #[inline] fn hash<S: Hasher>(&self, state: &mut S) { $($T::hash(&self.$i, state);)+ }
        }
        impl<$($T: Debug),+> Debug for ($($T,)+) {
            fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result { f.__debug_tuple("", &[$(&self.$i),+]) }
        }
        impl<T> From<[T; $len]> for ($(replace_tokens!($i T),)+) { fn from([$($E),+]: [T; $len]) -> Self { ($($E,)+) } }
        impl<T> From<($(replace_tokens!($i T),)+)> for [T; $len] {
            fn from(tuple: ($(replace_tokens!($i T),)+)) -> Self { [$(tuple.$i),+] }
        }
        impl<$($T, $E: Extend<$T>),+> Extend<($($T,)+)> for ($($E,)+) {
            fn extend<S: IntoIterator<Item = ($($T,)+)>>(&mut self, items: S) {
                for item in items { $(self.$i.extend(Some(item.$i));)+ }
            }
        }
        impl<$($T, $E: Default + Extend<$T>),+> FromIterator<($($T,)+)> for ($($E,)+) {
            fn from_iter<S: IntoIterator<Item = ($($T,)+)>>(items: S) -> Self {
                let mut collections = Self::default();
                collections.extend(items);
                collections
            }
        }
    };
}

tuple!(1: A EA 0);
tuple!(2: A EA 0, B EB 1);
tuple!(3: A EA 0, B EB 1, C EC 2);
tuple!(4: A EA 0, B EB 1, C EC 2, D ED 3);
tuple!(5: A EA 0, B EB 1, C EC 2, D ED 3, E EE 4);
tuple!(6: A EA 0, B EB 1, C EC 2, D ED 3, E EE 4, F EF 5);
tuple!(7: A EA 0, B EB 1, C EC 2, D ED 3, E EE 4, F EF 5, G EG 6);
tuple!(8: A EA 0, B EB 1, C EC 2, D ED 3, E EE 4, F EF 5, G EG 6, H EH 7);
tuple!(9: A EA 0, B EB 1, C EC 2, D ED 3, E EE 4, F EF 5, G EG 6, H EH 7, I EI 8);
tuple!(10: A EA 0, B EB 1, C EC 2, D ED 3, E EE 4, F EF 5, G EG 6, H EH 7, I EI 8, J EJ 9);
tuple!(11: A EA 0, B EB 1, C EC 2, D ED 3, E EE 4, F EF 5, G EG 6, H EH 7, I EI 8, J EJ 9, K EK 10);
tuple!(12: A EA 0, B EB 1, C EC 2, D ED 3, E EE 4, F EF 5, G EG 6, H EH 7, I EI 8, J EJ 9, K EK 10, L EL 11);

impl Extend<()> for () { fn extend<I: IntoIterator<Item = ()>>(&mut self, items: I) { for () in items {} } }
impl FromIterator<()> for () { fn from_iter<I: IntoIterator<Item = ()>>(items: I) { for () in items {} } }
