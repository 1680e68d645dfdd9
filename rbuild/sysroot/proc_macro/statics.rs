//! Detects state that outlives a call, by comparing the memory of statics and thread locals with a baseline.
//!
//! What an input-independent initializer writes joins the baseline. Its allocations come from an arena that is compared
//! too. Any other heap block can outlive a call only through a pointer in compared memory.
use crate::observer::{NEEDS_REPETITION, reject_impurity};
use std::slice::from_raw_parts;

const ARENA_CAPACITY: usize = 256 << 20;
const HEADER_SIZE: usize = size_of::<usize>();

unsafe extern "C" {
    fn memcmp(left: *const u8, right: *const u8, len: usize) -> i32;
    fn mmap(address: usize, len: usize, protection: i32, flags: i32, fd: i32, offset: i64) -> usize;
    fn pthread_self() -> usize;
}

struct Region { start: usize, baseline: Vec<u8>, before_initialization: Vec<u8> }

impl Region {
    fn get_bytes(&self) -> &'static [u8] { unsafe { from_raw_parts(self.start as *const u8, self.baseline.len()) } }
    fn equals(&self, copy: &[u8]) -> bool { unsafe { memcmp(self.start as *const u8, copy.as_ptr(), copy.len()) == 0 } }
}

/// The first is the used part of the arena.
static mut REGIONS: Vec<Region> = Vec::new();
static mut ARENA_START: usize = 0;
static mut ARENA_END: usize = 0;
/// The address of the outermost cell whose initializer is running, or 0.
static mut INITIALIZING_CELL: usize = 0;

fn get_regions() -> &'static mut Vec<Region> { unsafe { &mut *&raw mut REGIONS } }

/// Returns the address of the thread-local data at `distance` from the thread pointer, on the side that the ABI chooses.
pub(crate) fn get_thread_local_address(distance: usize) -> usize {
    cfg_select! {
        target_arch = "aarch64" => {
            let thread_pointer: usize;
            unsafe { std::arch::asm!("mrs {}, tpidr_el0", out(reg) thread_pointer) };
            thread_pointer + distance
        }
        _ => { (unsafe { pthread_self() }) - distance }
    }
}

/// Takes the baseline of `ranges`, each an address and a size.
pub(crate) fn watch_ranges(ranges: &[(usize, usize)]) {
    const READ_WRITE: i32 = 3;
    const PRIVATE_ANONYMOUS_NORESERVE: i32 = 0x4022;
    unsafe {
        ARENA_START = mmap(0, ARENA_CAPACITY, READ_WRITE, PRIVATE_ANONYMOUS_NORESERVE, -1, 0);
        ARENA_END = ARENA_START;
        get_regions().push(Region { start: ARENA_START, baseline: Vec::new(), before_initialization: Vec::new() });
        for &(start, size) in ranges {
            let baseline = from_raw_parts(start as *const u8, size).to_vec();
            get_regions().push(Region { start, baseline, before_initialization: Vec::new() });
        }
    }
}

pub(crate) fn has_changed() -> bool {
    for region in get_regions() { if !region.equals(&region.baseline) { return true } }
    false
}

pub(crate) fn is_initializing() -> bool { unsafe { INITIALIZING_CELL != 0 } }

pub(crate) fn start_initialization(cell: usize) {
    let mut is_static = false;
    for region in get_regions() { is_static |= cell.wrapping_sub(region.start) < region.baseline.len() }
    if is_initializing() || !is_static { return }
    for region in get_regions() { region.before_initialization = region.get_bytes().to_vec() }
    unsafe { (INITIALIZING_CELL, NEEDS_REPETITION) = (cell, true) }
}

pub(crate) fn end_initialization(cell: usize) {
    if unsafe { INITIALIZING_CELL } != cell { return }
    unsafe { INITIALIZING_CELL = 0 }
    for region in get_regions() {
        let before = std::mem::take(&mut region.before_initialization);
        if region.equals(&before) { continue }
        let after = region.get_bytes();
        for index in 0..after.len() { if after[index] != before[index] { region.baseline[index] = after[index] } }
    }
    let arena = &mut get_regions()[0];
    let end = arena.start + arena.baseline.len();
    arena.baseline.extend_from_slice(unsafe { from_raw_parts(end as *const u8, ARENA_END - end) });
}

/// Returns zeroed memory that is never reused, preceded by its size.
pub(crate) unsafe fn allocate(size: usize, align: usize) -> *mut u8 {
    unsafe {
        let block = (ARENA_END + HEADER_SIZE + align - 1) & !(align - 1);
        if block.saturating_add(size) > ARENA_START + ARENA_CAPACITY {
            INITIALIZING_CELL = 0;
            reject_impurity("keeps too much in statics to compare");
        }
        ARENA_END = block + size;
        ((block - HEADER_SIZE) as *mut usize).write_unaligned(size);
        block as *mut u8
    }
}

pub(crate) fn is_in_arena(block: *mut u8) -> bool {
    unsafe { ARENA_START < block as usize && block as usize <= ARENA_END }
}

pub(crate) unsafe fn reallocate(block: *mut u8, size: usize) -> *mut u8 {
    if !is_initializing() { reject_impurity("keeps state between calls") }
    unsafe {
        let (old_size, new_block) = ((block.sub(HEADER_SIZE) as *const usize).read_unaligned(), allocate(size, 16));
        std::ptr::copy_nonoverlapping(block, new_block, old_size.min(size));
        new_block
    }
}
