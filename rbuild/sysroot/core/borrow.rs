//! Borrowing a value as another type that compares and hashes alike.

pub trait Borrow<Borrowed: ?Sized> { fn borrow(&self) -> &Borrowed; }
pub trait BorrowMut<Borrowed: ?Sized>: Borrow<Borrowed> { fn borrow_mut(&mut self) -> &mut Borrowed; }

impl<T: ?Sized> Borrow<T> for T { #[inline] fn borrow(&self) -> &T { self } }
impl<T: ?Sized> Borrow<T> for &T { #[inline] fn borrow(&self) -> &T { &**self } }
impl<T: ?Sized> Borrow<T> for &mut T { #[inline] fn borrow(&self) -> &T { &**self } }
impl<T: ?Sized> BorrowMut<T> for T { #[inline] fn borrow_mut(&mut self) -> &mut T { self } }
impl<T: ?Sized> BorrowMut<T> for &mut T { #[inline] fn borrow_mut(&mut self) -> &mut T { &mut **self } }
