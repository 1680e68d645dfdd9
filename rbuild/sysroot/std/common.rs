//! The names that most of this crate's modules use.
pub use alloc_crate::borrow::{Borrow, Cow, ToOwned};
pub use alloc_crate::boxed::Box;
pub use alloc_crate::string::String;
pub use alloc_crate::sync::Arc;
pub use alloc_crate::vec::Vec;
pub use alloc_crate::{__forward_iterator, __impl_clone, __impl_default, __impl_fmt, __impl_from, __impl_into_iterator};
pub use core::fmt::{self, Debug, Display, Formatter};
pub use core::marker::PhantomData;
pub use core::time::Duration;
