//! Lookups in the Unicode tables.
//!
//! A table is a byte string of records, sorted by their first field. Every field is a little-endian number of three
//! bytes.

mod tables;

use crate::char::{ShortChars, from_u32_unchecked};
pub(crate) use tables::*;

#[inline]
const fn field(table: &[u8], index: usize) -> u32 {
    table[3 * index] as u32 | (table[3 * index + 1] as u32) << 8 | (table[3 * index + 2] as u32) << 16
}

/// How many records, of `width` fields each, start at or below `c`.
const fn count_records_up_to(table: &[u8], width: usize, c: char) -> usize {
    let (mut low, mut high) = (0, table.len() / (3 * width));
    while low < high {
        let middle = (low + high) >> 1;
        if field(table, middle * width) <= c as u32 { low = middle + 1 } else { high = middle }
    }
    low
}

/// A property's table lists the code points at which its value changes.
pub(crate) const fn has_property(property: &[u8], c: char) -> bool { count_records_up_to(property, 1, c) & 1 == 1 }

/// `runs` holds (first, last, step, what the first maps to); `special` holds a character and the three or fewer it maps
/// to.
pub(crate) fn map_case(runs: &[u8], special: &[u8], c: char) -> ShortChars {
    let (code, after) = (c as u32, 4 * count_records_up_to(special, 4, c));
    if after != 0 && field(special, after - 4) == code {
        let (mut mapped, mut i) = (ShortChars::EMPTY, after - 3);
        while i < after && field(special, i) != 0 {
            mapped.push(unsafe { from_u32_unchecked(field(special, i)) });
            i += 1;
        }
        return mapped;
    }
    let after = 4 * count_records_up_to(runs, 4, c);
    if after == 0 || code > field(runs, after - 3) { return ShortChars::one(c); }
    let distance = code - field(runs, after - 4);
    ShortChars::one(
        if distance % field(runs, after - 2) == 0 {
            unsafe { from_u32_unchecked(field(runs, after - 1) + distance) }
        } else {
            c
        }
    )
}
