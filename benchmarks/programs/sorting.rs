//! The library's sorts, a heap and binary search.
use std::collections::BinaryHeap;

fn main() {
    let numbers: Vec<u32> = (0..200_000u32).map(|n| n.wrapping_mul(2654435761).rotate_left(n % 7)).collect();
    let mut unstable = numbers.clone();
    unstable.sort_unstable();
    let mut pairs: Vec<(u32, usize)> = numbers.iter().copied().zip(0..).collect();
    pairs.sort_by_key(|pair| pair.0 % 1000);
    let mut heap: BinaryHeap<u32> = numbers.iter().copied().collect();
    let top = (0..100_000).filter_map(|_| heap.pop()).last();
    let match_count = numbers.iter().filter(|n| unstable.binary_search(&(*n ^ 1)).is_ok()).count();
    println!("{} {:?} {top:?} {match_count}", unstable[1000], pairs[1000]);
}
