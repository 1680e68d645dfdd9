//! Hash maps and sets, with integer and string keys.
use std::collections::{HashMap, HashSet};

fn main() {
    let mut state = 1u64;
    let mut counts: HashMap<u64, u32> = HashMap::new();
    for _ in 0..400_000 {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1);
        *counts.entry(state >> 48).or_default() += 1;
    }
    let words: HashSet<String> = counts.keys().map(|key| format!("word{key}")).collect();
    let match_count = (0..100_000).filter(|n| words.contains(&format!("word{n}"))).count();
    counts.retain(|_, count| *count > 6);
    println!("{match_count} {}", counts.len());
}
