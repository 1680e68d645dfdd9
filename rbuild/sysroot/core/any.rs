//! Types at run time.

use crate::fmt::{self, Formatter};
use crate::hash::{Hash, Hasher};
use crate::intrinsics;

pub trait Any: 'static { fn type_id(&self) -> TypeId; }

impl<T: 'static + ?Sized> Any for T { fn type_id(&self) -> TypeId { TypeId::of::<T>() } }

macro_rules! downcasts {
    ($($object:ty),*) => {$(
        impl $object {
            #[inline] pub fn is<T: Any>(&self) -> bool { Any::type_id(self) == TypeId::of::<T>() }
            #[inline]
            pub fn downcast_ref<T: Any>(&self) -> Option<&T> {
                if self.is::<T>() { Some(unsafe { &*(self as *const Self as *const T) }) } else { None }
            }
            #[inline]
            pub fn downcast_mut<T: Any>(&mut self) -> Option<&mut T> {
                if self.is::<T>() { Some(unsafe { &mut *(self as *mut Self as *mut T) }) } else { None }
            }
        }
        impl fmt::Debug for $object {
            fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result { f.debug_struct("Any").finish_non_exhaustive() }
        }
    )*};
}
downcasts!(dyn Any, dyn Any + Send, dyn Any + Send + Sync);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct TypeId { high: u64, low: u64 }

impl TypeId {
    #[inline]
    #[must_use] pub const fn of<T: ?Sized + 'static>() -> TypeId {
        let id = intrinsics::type_id::<T>();
        TypeId { high: (id >> 64) as u64, low: id as u64 }
    }
}

impl Hash for TypeId { #[inline] fn hash<H: Hasher>(&self, state: &mut H) { state.write_u64(self.low) } }
impl fmt::Debug for TypeId {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result { write!(f, "TypeId(0x{:016x}{:016x})", self.high, self.low) }
}

#[inline] #[must_use] pub fn type_name<T: ?Sized>() -> &'static str { intrinsics::type_name::<T>() }
#[inline] #[must_use] pub fn type_name_of_val<T: ?Sized>(_value: &T) -> &'static str { intrinsics::type_name::<T>() }
