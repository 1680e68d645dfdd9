//! Splitting, searching, replacing and parsing text.
fn main() {
    let text = "The quick brown fox, 42 years old, jumps över 1337 lazy dogs.\n".repeat(20_000);
    let words = text.split_whitespace().filter(|word| word.len() > 3).count();
    let sum: u64 = text.split(' ').filter_map(|word| word.parse::<u64>().ok()).sum();
    let upper = text.to_uppercase();
    let replaced = text.replace("fox", "wolf");
    let lines = replaced.lines().filter(|line| line.contains("lazy") && line.ends_with('.')).count();
    let reversed: String = text.chars().rev().filter(|c| c.is_alphabetic()).collect();
    let valid = String::from_utf8(upper.into_bytes()).is_ok();
    println!("{words} {sum} {lines} {} {valid}", reversed.len());
}
