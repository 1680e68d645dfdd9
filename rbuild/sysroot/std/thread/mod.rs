//! Threads: sleeping, parking and the CPU count.
mod handle;
pub(crate) mod local;
mod scoped;
mod spawn;

pub use handle::{Thread, ThreadId, current};
pub use local::{AccessError, LocalKey};
pub use scoped::{Scope, ScopedJoinHandle, scope};
pub use spawn::{Builder, JoinHandle, spawn};

use crate::common::*;
use crate::io;
use crate::sys::{c, check, errno, futex};
use core::num::NonZero;

pub type Result<T> = core::result::Result<T, Box<dyn core::any::Any + Send + 'static>>;

#[inline]
#[must_use] pub fn panicking() -> bool { unsafe { crate::panicking::PANIC_COUNT != 0 } }

pub fn yield_now() { unsafe { c::sched_yield() }; }

pub fn sleep(duration: Duration) {
    if duration.is_zero() { return; }
    let mut remaining = futex::timespec(duration);
    while unsafe { c::nanosleep(&raw const remaining, &raw mut remaining) } == -1 && errno() == c::EINTR {}
}
#[deprecated] pub fn sleep_ms(ms: u32) { sleep(Duration::from_millis(ms as u64)) }

pub fn park() { handle::park_current(None) }
pub fn park_timeout(duration: Duration) { handle::park_current(Some(duration)) }
#[deprecated] pub fn park_timeout_ms(ms: u32) { park_timeout(Duration::from_millis(ms as u64)) }

pub fn available_parallelism() -> io::Result<NonZero<usize>> {
    let mut allowed = [0u64; 16];
    check(unsafe { c::sched_getaffinity(0, size_of_val(&allowed), &mut allowed) })?;
    let mut count = 0;
    for word in allowed { count += word.count_ones() as usize; }
    Ok(NonZero::new(count.min(read_cpu_quota().unwrap_or(count))).unwrap_or(NonZero::<usize>::MIN))
}

/// The smallest CPU quota, rounded down, of this process's control group (version 2 or 1) and its ancestors.
fn read_cpu_quota() -> Option<usize> {
    let mut smallest = None;
    for line in crate::fs::read_to_string("/proc/self/cgroup").ok()?.lines() {
        let (controllers, mut group) = line.split_once(':')?.1.split_once(':')?;
        if !controllers.is_empty() && !controllers.split(',').any(|name| name == "cpu") { continue; }
        loop {
            if let Some(quota) = read_group_quota(controllers, group) {
                smallest = Some(quota.min(smallest.unwrap_or(quota)));
            }
            let Some((parent, _)) = group.rsplit_once('/') else { break };
            group = parent;
        }
    }
    smallest
}

/// `controllers` is empty for a version 2 group.
fn read_group_quota(controllers: &str, group: &str) -> Option<usize> {
    let read = |name: &str| {
        crate::fs::read_to_string(alloc_crate::format!("/sys/fs/cgroup/{controllers}{group}/{name}")).ok()
    };
    let limit = match controllers {
        "" => read("cpu.max")?,
        _ => read("cpu.cfs_quota_us")? + &read("cpu.cfs_period_us")?,
    };
    let mut fields = limit.split_ascii_whitespace();
    fields.next()?.parse::<usize>().ok()?.checked_div(fields.next()?.parse().ok()?)
}
