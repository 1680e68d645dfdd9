//! The arithmetic and bitwise operator traits, and their impls for primitives.

pub trait Add<Rhs = Self> { type Output; #[must_use] fn add(self, rhs: Rhs) -> Self::Output; }
pub trait Sub<Rhs = Self> { type Output; #[must_use] fn sub(self, rhs: Rhs) -> Self::Output; }
pub trait Mul<Rhs = Self> { type Output; #[must_use] fn mul(self, rhs: Rhs) -> Self::Output; }
pub trait Div<Rhs = Self> { type Output; #[must_use] fn div(self, rhs: Rhs) -> Self::Output; }
pub trait Rem<Rhs = Self> { type Output; #[must_use] fn rem(self, rhs: Rhs) -> Self::Output; }
pub trait BitAnd<Rhs = Self> { type Output; #[must_use] fn bitand(self, rhs: Rhs) -> Self::Output; }
pub trait BitOr<Rhs = Self> { type Output; #[must_use] fn bitor(self, rhs: Rhs) -> Self::Output; }
pub trait BitXor<Rhs = Self> { type Output; #[must_use] fn bitxor(self, rhs: Rhs) -> Self::Output; }
pub trait Shl<Rhs = Self> { type Output; #[must_use] fn shl(self, rhs: Rhs) -> Self::Output; }
pub trait Shr<Rhs = Self> { type Output; #[must_use] fn shr(self, rhs: Rhs) -> Self::Output; }
pub trait Neg { type Output; #[must_use] fn neg(self) -> Self::Output; }
pub trait Not { type Output; #[must_use] fn not(self) -> Self::Output; }

pub trait AddAssign<Rhs = Self> { fn add_assign(&mut self, rhs: Rhs); }
pub trait SubAssign<Rhs = Self> { fn sub_assign(&mut self, rhs: Rhs); }
pub trait MulAssign<Rhs = Self> { fn mul_assign(&mut self, rhs: Rhs); }
pub trait DivAssign<Rhs = Self> { fn div_assign(&mut self, rhs: Rhs); }
pub trait RemAssign<Rhs = Self> { fn rem_assign(&mut self, rhs: Rhs); }
pub trait BitAndAssign<Rhs = Self> { fn bitand_assign(&mut self, rhs: Rhs); }
pub trait BitOrAssign<Rhs = Self> { fn bitor_assign(&mut self, rhs: Rhs); }
pub trait BitXorAssign<Rhs = Self> { fn bitxor_assign(&mut self, rhs: Rhs); }
pub trait ShlAssign<Rhs = Self> { fn shl_assign(&mut self, rhs: Rhs); }
pub trait ShrAssign<Rhs = Self> { fn shr_assign(&mut self, rhs: Rhs); }

macro_rules! binary {
    ($Op:ident $op:ident $Assign:ident $assign:ident $sign:tt $(#$mark:tt)*: $T:ident) => {
        impl $Op for $T { type Output = $T; $(#$mark)* fn $op(self, rhs: $T) -> $T { self $sign rhs } }
        impl $Op<&$T> for $T { type Output = $T; $(#$mark)* fn $op(self, rhs: &$T) -> $T { self $sign *rhs } }
        impl $Op<$T> for &$T { type Output = $T; $(#$mark)* fn $op(self, rhs: $T) -> $T { *self $sign rhs } }
        impl $Op<&$T> for &$T { type Output = $T; $(#$mark)* fn $op(self, rhs: &$T) -> $T { *self $sign *rhs } }
        impl $Assign for $T { $(#$mark)* fn $assign(&mut self, rhs: $T) { *self = *self $sign rhs } }
        impl $Assign<&$T> for $T { $(#$mark)* fn $assign(&mut self, rhs: &$T) { *self = *self $sign *rhs } }
    };
}

macro_rules! arithmetic {
    ($($T:ident)*) => {$(
        binary!(Add add AddAssign add_assign + #[inline] #[track_caller] #[inherit_overflow_checks]: $T);
        binary!(Sub sub SubAssign sub_assign - #[inline] #[track_caller] #[inherit_overflow_checks]: $T);
        binary!(Mul mul MulAssign mul_assign * #[inline] #[track_caller] #[inherit_overflow_checks]: $T);
        binary!(Div div DivAssign div_assign / #[inline] #[track_caller]: $T);
        binary!(Rem rem RemAssign rem_assign % #[inline] #[track_caller]: $T);
    )*};
}
arithmetic!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f32 f64);

macro_rules! bitwise {
    ($($T:ident)*) => {$(
        binary!(BitAnd bitand BitAndAssign bitand_assign & #[inline]: $T);
        binary!(BitOr bitor BitOrAssign bitor_assign | #[inline]: $T);
        binary!(BitXor bitxor BitXorAssign bitxor_assign ^ #[inline]: $T);
        impl Not for $T { type Output = $T; #[inline] fn not(self) -> $T { !self } }
        impl Not for &$T { type Output = $T; #[inline] fn not(self) -> $T { !*self } }
    )*};
}
bitwise!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize bool);

impl Not for ! { type Output = !; fn not(self) -> ! { self } }

macro_rules! negation {
    ($($T:ident)*) => {$(
        impl Neg for $T { type Output = $T; #[inline] #[inherit_overflow_checks] fn neg(self) -> $T { -self } }
        impl Neg for &$T { type Output = $T; #[inline] #[inherit_overflow_checks] fn neg(self) -> $T { -*self } }
    )*};
}
negation!(i8 i16 i32 i64 i128 isize f32 f64);

/// An integer, or a reference to one, as the right operand of a shift. It replaces 1,728 impls for pairs of types.
pub trait ShiftCount: Sized {
    /// A count with the same low bits that is out of range for the same types.
    fn shift_count(self) -> u32;
}

macro_rules! shift {
    ($Op:ident $op:ident $Assign:ident $assign:ident $sign:tt $T:ident) => {
        impl<R: ShiftCount> $Op<R> for $T {
            type Output = $T;
            #[inline] #[inherit_overflow_checks] fn $op(self, rhs: R) -> $T { self $sign rhs.shift_count() }
        }
        impl<R: ShiftCount> $Op<R> for &$T {
            type Output = $T;
            #[inline] #[inherit_overflow_checks] fn $op(self, rhs: R) -> $T { *self $sign rhs.shift_count() }
        }
        impl<R: ShiftCount> $Assign<R> for $T {
            #[inline] #[inherit_overflow_checks] fn $assign(&mut self, rhs: R) { *self = *self $sign rhs.shift_count() }
        }
    };
}

macro_rules! shifts {
    ($($T:ident)*) => {$(
        impl ShiftCount for $T {
            #[inline] fn shift_count(self) -> u32 { if self & !127 == 0 { self as u32 } else { self as u32 | 128 } }
        }
        impl ShiftCount for &$T { #[inline] fn shift_count(self) -> u32 { <$T as ShiftCount>::shift_count(*self) } }
        shift!(Shl shl ShlAssign shl_assign << $T);
        shift!(Shr shr ShrAssign shr_assign >> $T);
    )*};
}
shifts!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);
