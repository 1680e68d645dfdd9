//! The trait of error values.

use crate::any::TypeId;
use crate::fmt::{Debug, Display};

pub trait Error: Debug + Display {
    fn source(&self) -> Option<&(dyn Error + 'static)> { None }
    fn description(&self) -> &str { "description() is deprecated; use Display" }
    fn cause(&self) -> Option<&dyn Error> { self.source() }
    #[doc(hidden)] #[unstable] fn __type_id(&self) -> TypeId where Self: 'static { TypeId::of::<Self>() }
}

macro_rules! downcasts {
    ($($object:ty),*) => {$(
        impl $object {
            #[inline] pub fn is<T: Error + 'static>(&self) -> bool { Error::__type_id(self) == TypeId::of::<T>() }
            #[inline]
            pub fn downcast_ref<T: Error + 'static>(&self) -> Option<&T> {
                if self.is::<T>() { Some(unsafe { &*(self as *const Self as *const T) }) } else { None }
            }
            #[inline]
            pub fn downcast_mut<T: Error + 'static>(&mut self) -> Option<&mut T> {
                if self.is::<T>() { Some(unsafe { &mut *(self as *mut Self as *mut T) }) } else { None }
            }
        }
    )*};
}
downcasts!(dyn Error, dyn Error + Send, dyn Error + Send + Sync);

impl<T: Error + ?Sized> Error for &T {
    fn source(&self) -> Option<&(dyn Error + 'static)> { T::source(*self) }
    fn description(&self) -> &str { T::description(*self) }
    fn cause(&self) -> Option<&dyn Error> { T::cause(*self) }
}

impl Error for ! {}
