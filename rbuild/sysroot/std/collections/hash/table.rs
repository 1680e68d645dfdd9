//! An open-addressing table of opaque entries. Each bucket keeps 32 bits of its hash, so growing never rehashes a key.
use alloc_crate::collections::{TryReserveError, TryReserveErrorKind};
use alloc_crate::raw::{Dropper, MAX_BYTES, free};
use core::alloc::Layout;
use core::intrinsics::{byte_distance, copy_nonoverlapping, mul_with_overflow, offset, write_bytes};

const EMPTY: u32 = 0;
const REMOVED: u32 = 1;
const FULL_BIT: u32 = 0x8000_0000;
const MAX_BUCKETS: usize = 1 << 31;

/// Whether the search key, which the first pointer addresses, equals an entry's key.
pub type Equal = unsafe fn(*const u8, *const u8) -> bool;

/// One block holds the entries and then their tags. Dropping a table frees it, and does not drop the entries.
pub struct Table {
    entries: *mut u8,
    tags: *mut u32,
    buckets: usize,
    pub len: usize,
    /// How many more empty buckets may be filled.
    growth_left: usize,
    entry_size: usize,
    align: usize,
}

// The typed wrappers' markers decide their auto traits.
unsafe impl Send for Table {}
unsafe impl Sync for Table {}

/// Mixes `hash`, which may be as weak as the identity function, into a tag.
#[inline]
pub fn compute_tag(hash: u64) -> u32 { ((hash ^ hash >> 32) * 0x9e37_79b9_7f4a_7c15 >> 32) as u32 | FULL_BIT }

#[inline]
fn capacity_for_buckets(buckets: usize) -> usize { buckets - (buckets >> 2) }

impl Table {
    pub const fn new(entry_size: usize, align: usize) -> Table {
        let align = if align < 4 { 4 } else { align };
        Table {
            entries: align as *mut u8, tags: align as *mut u32, buckets: 0, len: 0, growth_left: 0, entry_size, align
        }
    }
    pub fn capacity(&self) -> usize { self.len + self.growth_left }
    #[inline]
    pub fn entry(&self, bucket: usize) -> *mut u8 {
        unsafe { offset(self.entries, (bucket * self.entry_size) as isize) }
    }

    /// The bucket with this key, or -1. Triangular probing visits every bucket of a power-of-two table.
    pub unsafe fn find(&self, tag: u32, key: *const u8, equal: Equal) -> isize {
        if self.len == 0 { return -1; }
        let (mask, mut bucket, mut step) = (self.buckets - 1, tag as usize, 0);
        loop {
            bucket = (bucket + step) & mask;
            let stored_tag = unsafe { *offset(self.tags, bucket as isize) };
            if stored_tag == tag && unsafe { equal(key, self.entry(bucket)) } { return bucket as isize; }
            if stored_tag == EMPTY { return -1; }
            step += 1;
        }
    }

    /// Claims a bucket for a key that is not in the table. The caller must then write the entry.
    pub unsafe fn open(&mut self, tag: u32) -> usize {
        if self.growth_left == 0 { self.reserve(1); }
        let (mask, mut bucket, mut step) = (self.buckets - 1, tag as usize, 0);
        loop {
            bucket = (bucket + step) & mask;
            let tag_slot = unsafe { &mut *offset(self.tags, bucket as isize) };
            if *tag_slot < FULL_BIT {
                if *tag_slot == EMPTY { self.growth_left -= 1; }
                *tag_slot = tag;
                self.len += 1;
                return bucket;
            }
            step += 1;
        }
    }

    /// Frees `bucket`; the caller moves the entry out.
    pub unsafe fn close(&mut self, bucket: usize) -> *mut u8 {
        unsafe { *offset(self.tags, bucket as isize) = REMOVED };
        self.len -= 1;
        self.entry(bucket)
    }
    pub fn forget_entries(&mut self) {
        unsafe { write_bytes(self.tags, 0, self.buckets) };
        (self.len, self.growth_left) = (0, capacity_for_buckets(self.buckets));
    }
    pub fn take(&mut self) -> Table { core::mem::replace(self, Table::new(self.entry_size, self.align)) }

    pub fn reserve(&mut self, additional: usize) { if let Err(error) = self.try_reserve(additional) { error.raise() } }
    pub fn try_reserve(&mut self, additional: usize) -> Result<(), TryReserveError> {
        if additional <= self.growth_left { return Ok(()); }
        let required_capacity = if additional > MAX_BUCKETS { additional } else { self.len + additional };
        // Rehashing to clear tombstones is worthwhile only if it frees half of the table; otherwise grow.
        let full = capacity_for_buckets(self.buckets);
        self.rebuild(
            if required_capacity <= full >> 1 {
                full
            } else if required_capacity > full {
                required_capacity
            } else {
                full + 1
            }
        )
    }
    pub fn shrink_to(&mut self, min_capacity: usize) {
        let required_capacity = if min_capacity > self.len { min_capacity } else { self.len };
        if required_capacity == 0 {
            self.take();
        } else if self.buckets > 4 && required_capacity <= capacity_for_buckets(self.buckets >> 1) {
            if let Err(error) = self.rebuild(required_capacity) { error.raise() }
        }
    }
    fn rebuild(&mut self, capacity: usize) -> Result<(), TryReserveError> {
        let mut buckets = 4;
        while capacity_for_buckets(buckets) < capacity && buckets <= MAX_BUCKETS { buckets *= 2; }
        let (size, overflowed) = mul_with_overflow(buckets, self.entry_size + 4);
        if overflowed || size > MAX_BYTES || buckets > MAX_BUCKETS {
            return Err(TryReserveError { kind: TryReserveErrorKind::CapacityOverflow });
        }
        unsafe {
            let entries = alloc_crate::alloc::alloc(Layout::from_size_align_unchecked(size, self.align));
            if entries as usize == 0 {
                return Err(TryReserveError { kind: TryReserveErrorKind::AllocError { size, align: self.align } });
            }
            let old = self.take();
            (self.entries, self.buckets) = (entries, buckets);
            self.tags = self.entry(buckets) as *mut u32;
            self.forget_entries();
            let mut bucket = 0;
            while bucket < old.buckets {
                let tag = *offset(old.tags, bucket as isize);
                if tag >= FULL_BIT {
                    let target = self.open(tag);
                    copy_nonoverlapping(old.entry(bucket) as *const u8, self.entry(target), self.entry_size);
                }
                bucket += 1;
            }
        }
        Ok(())
    }

    /// Fills an empty table with clones of the entries of `source`, each in the same bucket.
    pub unsafe fn fill_from(&mut self, source: &Table, clone: unsafe fn(*const u8, *mut u8)) {
        if source.len == 0 { return; }
        if let Err(error) = self.rebuild(capacity_for_buckets(source.buckets)) { error.raise() }
        let mut bucket = 0;
        while bucket < source.buckets {
            unsafe {
                let tag = *offset(source.tags, bucket as isize);
                if tag >= FULL_BIT {
                    clone(source.entry(bucket), self.entry(bucket));
                    self.len += 1;
                }
                *offset(self.tags, bucket as isize) = tag;
            }
            bucket += 1;
        }
        self.growth_left = source.growth_left;
    }

    pub fn walk(&self) -> Walk {
        Walk { tag: self.tags, entry: self.entries, entry_size: self.entry_size, remaining: self.len }
    }
    /// The bucket of the entry that `walk` yielded last.
    pub fn bucket_of(&self, walk: &Walk) -> usize {
        unsafe { (byte_distance(walk.tag as *const u8, self.tags as *const u8) as usize >> 2) - 1 }
    }
}

impl Drop for Table {
    fn drop(&mut self) { unsafe { free(self.entries, self.buckets * (self.entry_size + 4), self.align) } }
}

#[derive(Clone, Copy)]
pub struct Walk { tag: *mut u32, entry: *mut u8, entry_size: usize, pub remaining: usize }

unsafe impl Send for Walk {}
unsafe impl Sync for Walk {}

pub const EMPTY_WALK: Walk = Walk { tag: 0 as *mut u32, entry: 0 as *mut u8, entry_size: 0, remaining: 0 };

impl Walk {
    /// Null at the end.
    pub fn next(&mut self) -> *mut u8 {
        if self.remaining == 0 { return 0 as *mut u8; }
        self.remaining -= 1;
        loop {
            unsafe {
                let (tag, entry) = (*self.tag, self.entry);
                self.tag = offset(self.tag, 1);
                self.entry = offset(entry, self.entry_size as isize);
                if tag >= FULL_BIT { return entry; }
            }
        }
    }
    pub unsafe fn drop_entries(mut self, dropper: Dropper) {
        if let Some(dropper) = dropper { while self.remaining > 0 { unsafe { dropper(self.next()) } } }
    }
}
