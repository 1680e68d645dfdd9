//! Prints the ten commonest words of the files it is given, or of standard input.

use std::collections::HashMap;
use std::process::ExitCode;
use std::{env, fs, io};

/// Each word with its count, the commonest first.
fn frequencies(text: &str) -> Vec<(String, usize)> {
    let mut counts = HashMap::new();
    for word in text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()) {
        *counts.entry(word.to_lowercase()).or_insert(0) += 1;
    }
    let mut ranked: Vec<_> = counts.into_iter().collect();
    ranked.sort_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
    ranked
}

fn read_input() -> Result<String, String> {
    let paths: Vec<String> = env::args().skip(1).collect();
    if paths.is_empty() {
        return io::read_to_string(io::stdin()).map_err(|error| error.to_string());
    }
    let mut text = String::new();
    for path in &paths {
        text += &fs::read_to_string(path).map_err(|error| format!("{path}: {error}"))?;
        text.push('\n');
    }
    Ok(text)
}

fn main() -> ExitCode {
    match read_input() {
        Ok(text) => {
            for (word, count) in frequencies(&text).iter().take(10) {
                println!("{count:>7} {word}");
            }
            ExitCode::SUCCESS
        }
        Err(message) => {
            eprintln!("wordfreq: {message}");
            ExitCode::FAILURE
        }
    }
}

#[test]
fn ranks_by_count_and_then_by_name() {
    let ranked = frequencies("b a, B c");
    assert_eq!(ranked, [("b".to_string(), 2), ("a".to_string(), 1), ("c".to_string(), 1)]);
}
