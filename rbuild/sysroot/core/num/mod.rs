//! Numbers.

mod big;
mod convert;
pub(crate) mod decimal;
mod float;
mod float_parsing;
mod generic;
mod integer;
pub(crate) mod modules;
mod nonzero;
mod wrappers;

use crate::convert::Infallible;
use crate::fmt;
pub use float::FpCategory;
pub use float_parsing::ParseFloatError;
pub(crate) use generic::{Integer, Unsigned};
pub use nonzero::{NonZero, NonZeroI8, NonZeroI16, NonZeroI32, NonZeroI64, NonZeroI128, NonZeroIsize};
pub use nonzero::{NonZeroU8, NonZeroU16, NonZeroU32, NonZeroU64, NonZeroU128, NonZeroUsize};
pub use wrappers::{Saturating, Wrapping};

#[derive(Debug, Copy, Clone, PartialEq, Eq)]
pub struct TryFromIntError(());
error_message!(TryFromIntError, "out of range integral type conversion attempted");

impl From<Infallible> for TryFromIntError { fn from(never: Infallible) -> Self { match never {} } }

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ParseIntError { kind: IntErrorKind }

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum IntErrorKind { Empty, InvalidDigit, PosOverflow, NegOverflow, Zero }

impl ParseIntError { #[must_use] pub const fn kind(&self) -> &IntErrorKind { &self.kind } }

impl fmt::Display for ParseIntError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self.kind {
            IntErrorKind::Empty => "cannot parse integer from empty string",
            IntErrorKind::InvalidDigit => "invalid digit found in string",
            IntErrorKind::PosOverflow => "number too large to fit in target type",
            IntErrorKind::NegOverflow => "number too small to fit in target type",
            IntErrorKind::Zero => "number would be zero for non-zero type",
        })
    }
}
impl crate::error::Error for ParseIntError {}
