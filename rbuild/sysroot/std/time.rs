//! The monotonic clock and the calendar clock.
pub use core::time::{Duration, TryFromFloatSecsError};

use crate::common::*;
use crate::sys::c::{self, Timespec};
use core::ops::{Add, AddAssign, Sub, SubAssign};

const NANOS_PER_SECOND: i64 = 1_000_000_000;

impl Timespec {
    fn now(clock: i32) -> Timespec {
        let mut time = Timespec { seconds: 0, nanos: 0 };
        unsafe { c::clock_gettime(clock, &raw mut time) };
        time
    }
    /// If `earlier` is later than `self`, the error holds the absolute difference.
    fn since(self, earlier: Timespec) -> Result<Duration, Duration> {
        let backwards = self.seconds < earlier.seconds || self.seconds == earlier.seconds && self.nanos < earlier.nanos;
        let (end, start) = if backwards { (earlier, self) } else { (self, earlier) };
        let borrow = (end.nanos < start.nanos) as i64;
        let nanos = end.nanos + borrow * NANOS_PER_SECOND - start.nanos;
        let distance = Duration::new((end.seconds - start.seconds - borrow) as u64, nanos as u32);
        if backwards { Err(distance) } else { Ok(distance) }
    }
    fn plus(self, duration: Duration) -> Option<Timespec> {
        let nanos = self.nanos + duration.subsec_nanos() as i64;
        let carry = (nanos >= NANOS_PER_SECOND) as i64;
        let seconds = self.seconds.checked_add_unsigned(duration.as_secs())?.checked_add(carry)?;
        Some(Timespec { seconds, nanos: nanos - carry * NANOS_PER_SECOND })
    }
    fn minus(self, duration: Duration) -> Option<Timespec> {
        let nanos = self.nanos - duration.subsec_nanos() as i64;
        let borrow = (nanos < 0) as i64;
        let seconds = self.seconds.checked_sub_unsigned(duration.as_secs())?.checked_sub(borrow)?;
        Some(Timespec { seconds, nanos: nanos + borrow * NANOS_PER_SECOND })
    }
}

macro_rules! clock {
    ($name:ident, $id:literal) => {
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[valid_range(0, 999_999_999, 8)]
        pub struct $name(pub(crate) Timespec);

        impl $name {
            #[must_use] pub fn now() -> $name { $name(Timespec::now($id)) }
            pub fn checked_add(&self, duration: Duration) -> Option<$name> { self.0.plus(duration).map($name) }
            pub fn checked_sub(&self, duration: Duration) -> Option<$name> { self.0.minus(duration).map($name) }
        }
        impl Add<Duration> for $name {
            type Output = $name;
            fn add(self, duration: Duration) -> $name {
                self.checked_add(duration).expect("overflow when adding duration to instant")
            }
        }
        impl Sub<Duration> for $name {
            type Output = $name;
            fn sub(self, duration: Duration) -> $name {
                self.checked_sub(duration).expect("overflow when subtracting duration from instant")
            }
        }
        impl AddAssign<Duration> for $name { fn add_assign(&mut self, duration: Duration) { *self = *self + duration } }
        impl SubAssign<Duration> for $name { fn sub_assign(&mut self, duration: Duration) { *self = *self - duration } }
        __impl_fmt! {
            [] Debug for $name,
                |this, f| f.debug_struct(stringify!($name))
                    .field("tv_sec", &this.0.seconds)
                    .field("tv_nsec", &this.0.nanos)
                    .finish();
        }
    };
}
clock!(SystemTime, 0);
clock!(Instant, 1);

impl Instant {
    #[must_use]
    pub fn checked_duration_since(&self, earlier: Instant) -> Option<Duration> { self.0.since(earlier.0).ok() }
    #[must_use]
    pub fn duration_since(&self, earlier: Instant) -> Duration { self.0.since(earlier.0).unwrap_or(Duration::ZERO) }
    #[must_use] pub fn saturating_duration_since(&self, earlier: Instant) -> Duration { self.duration_since(earlier) }
    #[must_use] pub fn elapsed(&self) -> Duration { Instant::now().duration_since(*self) }
}
impl Sub<Instant> for Instant {
    type Output = Duration;
    fn sub(self, earlier: Instant) -> Duration { self.duration_since(earlier) }
}

pub const UNIX_EPOCH: SystemTime = SystemTime(Timespec { seconds: 0, nanos: 0 });

impl SystemTime {
    pub const UNIX_EPOCH: SystemTime = UNIX_EPOCH;
    pub fn duration_since(&self, earlier: SystemTime) -> Result<Duration, SystemTimeError> {
        self.0.since(earlier.0).map_err(SystemTimeError)
    }
    pub fn elapsed(&self) -> Result<Duration, SystemTimeError> { SystemTime::now().duration_since(*self) }
}

#[derive(Clone, Debug)]
pub struct SystemTimeError(Duration);

impl SystemTimeError {
    #[must_use] pub fn duration(&self) -> Duration { self.0 }
}
impl core::error::Error for SystemTimeError {}
__impl_fmt! { [] Display for SystemTimeError, |_, f| f.write_str("second time provided was later than self"); }
