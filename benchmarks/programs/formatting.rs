//! Integers, floats, padding and derived `Debug`, into a string.
use std::fmt::Write;

#[derive(Debug)]
#[allow(dead_code)]
struct Row {
    id: u32,
    name: &'static str,
    score: Option<f64>,
}

fn main() {
    let mut text = String::new();
    let mut length = 0;
    for id in 0..100_000u32 {
        let score = id as f64 / 7.0;
        write!(text, "{id} {id:>8x} {:<10}|{score:.2} ", "name").unwrap();
        write!(text, "{:?}", Row { id, name: "row", score: Some(score) }).unwrap();
        length += text.len() + id.to_string().len();
        text.clear();
    }
    println!("{length}");
}
