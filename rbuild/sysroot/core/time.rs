//! Spans of time.

use crate::fmt::{self, Alignment, Formatter, ShortText};
use crate::iter::Sum;
use crate::num::decimal::BINARY64;
use crate::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Sub, SubAssign};

const BILLION: u32 = 1_000_000_000;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Default)]
#[valid_range(0, 999_999_999)]
struct Nanos(u32);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Default)]
pub struct Duration { secs: u64, nanos: Nanos }

impl Duration {
    pub const ZERO: Duration = Duration::from_secs(0);
    pub const MAX: Duration = Duration { secs: u64::MAX, nanos: Nanos(BILLION - 1) };

    #[must_use]
    pub const fn new(secs: u64, nanos: u32) -> Duration {
        Duration {
            secs: secs.checked_add((nanos / BILLION) as u64).expect("overflow in Duration::new"),
            nanos: Nanos(nanos % BILLION),
        }
    }
    #[must_use] #[inline] pub const fn from_secs(secs: u64) -> Duration { Duration { secs, nanos: Nanos(0) } }
    #[inline]
    #[must_use]
    pub const fn from_millis(millis: u64) -> Duration {
        Duration { secs: millis / 1000, nanos: Nanos((millis % 1000) as u32 * 1_000_000) }
    }
    #[inline]
    #[must_use]
    pub const fn from_micros(micros: u64) -> Duration {
        Duration { secs: micros / 1_000_000, nanos: Nanos((micros % 1_000_000) as u32 * 1000) }
    }
    #[inline]
    #[must_use]
    pub const fn from_nanos(nanos: u64) -> Duration {
        Duration { secs: nanos / BILLION as u64, nanos: Nanos((nanos % BILLION as u64) as u32) }
    }
    #[track_caller]
    #[must_use]
    pub const fn from_nanos_u128(nanos: u128) -> Duration {
        Duration::checked_from_nanos(nanos).expect("overflow in `Duration::from_nanos_u128`")
    }
    #[must_use]
    pub const fn from_hours(hours: u64) -> Duration {
        Duration::from_secs(hours.checked_mul(3600).expect("overflow in Duration::from_hours"))
    }
    #[must_use]
    pub const fn from_mins(mins: u64) -> Duration {
        Duration::from_secs(mins.checked_mul(60).expect("overflow in Duration::from_mins"))
    }
    const fn checked_from_nanos(nanos: u128) -> Option<Duration> {
        let secs = nanos / BILLION as u128;
        if secs >> 64 == 0 {
            Some(Duration { secs: secs as u64, nanos: Nanos((nanos - secs * BILLION as u128) as u32) })
        } else {
            None
        }
    }

    #[must_use] #[inline] pub const fn is_zero(&self) -> bool { self.secs == 0 && self.nanos.0 == 0 }
    #[must_use] #[inline] pub const fn as_secs(&self) -> u64 { self.secs }
    #[must_use] #[inline] pub const fn subsec_millis(&self) -> u32 { self.nanos.0 / 1_000_000 }
    #[must_use] #[inline] pub const fn subsec_micros(&self) -> u32 { self.nanos.0 / 1000 }
    #[must_use] #[inline] pub const fn subsec_nanos(&self) -> u32 { self.nanos.0 }
    #[must_use] pub const fn as_millis(&self) -> u128 { self.secs as u128 * 1000 + self.subsec_millis() as u128 }
    #[must_use] pub const fn as_micros(&self) -> u128 { self.secs as u128 * 1_000_000 + self.subsec_micros() as u128 }
    #[must_use] pub const fn as_nanos(&self) -> u128 { self.secs as u128 * BILLION as u128 + self.nanos.0 as u128 }

    #[must_use]
    pub const fn abs_diff(self, other: Duration) -> Duration {
        match self.checked_sub(other) { Some(gap) => gap, None => other.saturating_sub(self) }
    }
    #[must_use]
    pub const fn checked_add(self, rhs: Duration) -> Option<Duration> {
        let nanos = self.nanos.0 + rhs.nanos.0;
        let secs = some!(some!(self.secs.checked_add(rhs.secs)).checked_add((nanos >= BILLION) as u64));
        Some(Duration { secs, nanos: Nanos(nanos % BILLION) })
    }
    #[must_use]
    pub const fn checked_sub(self, rhs: Duration) -> Option<Duration> {
        let secs = some!(some!(self.secs.checked_sub(rhs.secs)).checked_sub((self.nanos.0 < rhs.nanos.0) as u64));
        Some(Duration { secs, nanos: Nanos((self.nanos.0 + BILLION - rhs.nanos.0) % BILLION) })
    }
    #[must_use]
    pub const fn checked_mul(self, rhs: u32) -> Option<Duration> {
        Duration::checked_from_nanos(self.as_nanos() * rhs as u128)
    }
    #[must_use]
    pub const fn checked_div(self, rhs: u32) -> Option<Duration> {
        Duration::checked_from_nanos(some!(self.as_nanos().checked_div(rhs as u128)))
    }
    #[must_use]
    pub const fn saturating_add(self, rhs: Duration) -> Duration { self.checked_add(rhs).unwrap_or(Duration::MAX) }
    #[must_use]
    pub const fn saturating_sub(self, rhs: Duration) -> Duration { self.checked_sub(rhs).unwrap_or(Duration::ZERO) }
    #[must_use]
    pub const fn saturating_mul(self, rhs: u32) -> Duration { self.checked_mul(rhs).unwrap_or(Duration::MAX) }

    #[must_use] pub const fn as_secs_f64(&self) -> f64 { self.secs as f64 + self.nanos.0 as f64 / 1e9 }
    #[must_use] pub const fn as_secs_f32(&self) -> f32 { self.secs as f32 + self.nanos.0 as f32 / 1e9 }
    #[must_use]
    pub fn from_secs_f64(secs: f64) -> Duration {
        match Duration::try_from_secs_f64(secs) { Ok(duration) => duration, Err(error) => panic!("{}", error) }
    }
    #[must_use] pub fn from_secs_f32(secs: f32) -> Duration { Duration::from_secs_f64(secs as f64) }
    #[must_use] pub fn mul_f64(self, rhs: f64) -> Duration { Duration::from_secs_f64(rhs * self.as_secs_f64()) }
    #[must_use] pub fn mul_f32(self, rhs: f32) -> Duration { Duration::from_secs_f32(rhs * self.as_secs_f32()) }
    #[must_use] pub fn div_f64(self, rhs: f64) -> Duration { Duration::from_secs_f64(self.as_secs_f64() / rhs) }
    #[must_use] pub fn div_f32(self, rhs: f32) -> Duration { Duration::from_secs_f32(self.as_secs_f32() / rhs) }
    #[must_use]
    pub const fn div_duration_f64(self, rhs: Duration) -> f64 {
        (self.secs as f64 * 1e9 + self.nanos.0 as f64) / (rhs.secs as f64 * 1e9 + rhs.nanos.0 as f64)
    }
    #[must_use]
    pub const fn div_duration_f32(self, rhs: Duration) -> f32 {
        (self.secs as f32 * 1e9 + self.nanos.0 as f32) / (rhs.secs as f32 * 1e9 + rhs.nanos.0 as f32)
    }
    pub fn try_from_secs_f32(secs: f32) -> Result<Duration, TryFromFloatSecsError> {
        Duration::try_from_secs_f64(secs as f64)
    }
    pub fn try_from_secs_f64(secs: f64) -> Result<Duration, TryFromFloatSecsError> {
        if secs < 0.0 { return Err(TryFromFloatSecsError { kind: FloatSecsErrorKind::Negative }); }
        if !(secs < u64::MAX as f64) { return Err(TryFromFloatSecsError { kind: FloatSecsErrorKind::OverflowOrNan }); }
        let (mantissa, exponent) = BINARY64.decode(secs.abs().to_bits());
        let scaled = mantissa as u128 * BILLION as u128;
        if exponent >= 0 { return Ok(Duration::from_nanos_u128(scaled << exponent)); }
        // Ties go to the even count of nanoseconds.
        let shift = (-exponent).min(100);
        Ok(Duration::from_nanos_u128((scaled + (1 << (shift - 1)) - 1 + (scaled >> shift & 1)) >> shift))
    }
}

macro_rules! operators {
    ($($Op:ident $op:ident $Assign:ident $assign:ident $Rhs:ty, $checked:ident $message:literal;)*) => {$(
        impl $Op<$Rhs> for Duration {
            type Output = Duration;
            fn $op(self, rhs: $Rhs) -> Duration { self.$checked(rhs).expect($message) }
        }
        impl $Assign<$Rhs> for Duration { fn $assign(&mut self, rhs: $Rhs) { *self = $Op::$op(*self, rhs) } }
    )*};
}
operators! {
    Add add AddAssign add_assign Duration, checked_add "overflow when adding durations";
    Sub sub SubAssign sub_assign Duration, checked_sub "overflow when subtracting durations";
    Mul mul MulAssign mul_assign u32, checked_mul "overflow when multiplying duration by scalar";
    Div div DivAssign div_assign u32, checked_div "divide by zero error when dividing duration by scalar";
}

impl Mul<Duration> for u32 { type Output = Duration; fn mul(self, rhs: Duration) -> Duration { rhs * self } }

impl Sum for Duration {
    fn sum<I: Iterator<Item = Duration>>(items: I) -> Duration {
        items.fold(Duration::ZERO, |total, item| total.checked_add(item).expect("overflow in iter::sum over durations"))
    }
}
impl<'a> Sum<&'a Duration> for Duration {
    fn sum<I: Iterator<Item = &'a Duration>>(items: I) -> Duration { items.copied().sum() }
}

impl fmt::Debug for Duration {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut value = self.as_nanos();
        let (mut decimals, unit) = match value {
            1_000_000_000.. => (9, "s"),
            1_000_000.. => (6, "ms"),
            1000.. => (3, "µs"),
            _ => (0, "ns"),
        };
        match f.precision() {
            Some(precision) if precision < decimals => {
                let dropped = 10u128.pow((decimals - precision) as u32);
                (value, decimals) = ((value + dropped / 2 - 1 + (value / dropped & 1)) / dropped, precision);
            }
            Some(_) => {}
            None => while decimals > 0 && value % 10 == 0 { (value, decimals) = (value / 10, decimals - 1); },
        }
        let (scale, precision_len) = (10u128.pow(decimals as u32), f.precision().unwrap_or(decimals));
        let (sign, whole, fraction) = (f.sign(false), value / scale, value % scale);
        let number = ok!(match decimals {
            0 => ShortText::<32>::of(format_args!("{sign}{whole}{}", if precision_len > 0 { "." } else { "" })),
            _ => ShortText::<32>::of(format_args!("{sign}{whole}.{fraction:0decimals$}")),
        });
        let after = ok!(
            f.pad_before(number.as_str().len() + precision_len - decimals + unit.chars().count(), Alignment::Left)
        );
        ok!(f.write_str(number.as_str()));
        ok!(f.repeat('0', precision_len - decimals));
        ok!(f.write_str(unit));
        f.repeat(f.fill(), after)
    }
}

#[derive(Debug, Clone, PartialEq, Eq)] pub struct TryFromFloatSecsError { kind: FloatSecsErrorKind }
#[derive(Debug, Clone, PartialEq, Eq)] enum FloatSecsErrorKind { Negative, OverflowOrNan }

impl fmt::Display for TryFromFloatSecsError {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.pad(match self.kind {
            FloatSecsErrorKind::Negative => "cannot convert float seconds to Duration: value is negative",
            FloatSecsErrorKind::OverflowOrNan =>
                "cannot convert float seconds to Duration: value is either too big or NaN",
        })
    }
}
impl crate::error::Error for TryFromFloatSecsError {}
