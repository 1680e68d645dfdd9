//! Shorthands for this crate's own code.

/// `?` on an `Option`, without the `Try` instances and usable in a `const fn`.
macro_rules! some { ($option:expr) => { match $option { Some(value) => value, None => return None } }; }

/// `?` on a `Result` whose error needs no conversion.
macro_rules! ok { ($result:expr) => { match $result { Ok(value) => value, Err(error) => return Err(error) } }; }

/// `Display` and `Error` for an error type with one message.
macro_rules! error_message {
    ($type:ty, $message:literal) => {
        impl crate::fmt::Display for $type {
            fn fmt(&self, f: &mut crate::fmt::Formatter<'_>) -> crate::fmt::Result { f.pad($message) }
        }
        impl crate::error::Error for $type {}
    };
}

/// `Debug` that formats the listed fields only.
macro_rules! debug_fields {
    ([$($generics:tt)*] $name:ident $(<$($argument:tt),*>)? { $($field:ident)* }) => {
        impl<$($generics)*> crate::fmt::Debug for $name $(<$($argument),*>)? {
            fn fmt(&self, f: &mut crate::fmt::Formatter<'_>) -> crate::fmt::Result {
                f.__debug_struct(stringify!($name), stringify!($($field)*), &[$(&self.$field),*])
            }
        }
    };
}

/// `Clone` with exactly the given bounds, where a derive would add more.
macro_rules! clone_fields {
    ([$($generics:tt)*] $type:ty { $($field:tt)* }) => {
        impl<$($generics)*> Clone for $type {
            fn clone(&self) -> Self { Self { $($field: Clone::clone(&self.$field)),* } }
        }
    };
}

macro_rules! into_iterator {
    ([$($generics:tt)*] $type:ty, $Item:ty, $Iter:ty, $value:ident => $iter:expr) => {
        impl<$($generics)*> IntoIterator for $type {
            type Item = $Item;
            type IntoIter = $Iter;
            #[inline] fn into_iter(self) -> $Iter { let $value = self; $iter }
        }
    };
}

/// The iterator traits for a struct that holds an `Option` named `item`.
macro_rules! at_most_one {
    ([$($generics:tt)*] $type:ty, $Item:ty) => {
        impl<$($generics)*> Iterator for $type {
            type Item = $Item;
            #[inline] fn next(&mut self) -> Option<$Item> { self.item.take() }
            #[inline]
            fn size_hint(&self) -> (usize, Option<usize>) {
                let len = self.item.is_some() as usize;
                (len, Some(len))
            }
        }
        impl<$($generics)*> DoubleEndedIterator for $type {
            #[inline] fn next_back(&mut self) -> Option<$Item> { self.item.take() }
        }
        impl<$($generics)*> ExactSizeIterator for $type {}
        impl<$($generics)*> FusedIterator for $type {}
    };
}
