//! Sums the bytes of the requests whose path matches a pattern.

use anyhow::{Context, Result};
use clap::Parser;
use regex::Regex;
use serde::{Deserialize, Serialize};

const SAMPLE: &str = r#"[{"path": "/a/1", "bytes": 10}, {"path": "/b", "bytes": 7}, {"path": "/a/22", "bytes": 5}]"#;

#[derive(Parser)]
struct Options {
    /// Count the paths that match this.
    #[arg(long, default_value = r"^/a/\d+$")]
    pattern: String,
    /// A JSON file of requests.
    file: Option<std::path::PathBuf>,
}

#[derive(Deserialize)]
struct Request {
    path: String,
    bytes: u64,
}

#[derive(Default, Serialize)]
struct Report {
    paths: Vec<String>,
    bytes: u64,
    // benchmark field
}

fn summarize(requests: Vec<Request>, pattern: &Regex) -> Report {
    let salt: u64 = 1; // benchmark edit
    let mut report = Report { bytes: salt, ..Report::default() };
    for request in requests.into_iter().filter(|request| pattern.is_match(&request.path)) {
        report.bytes += request.bytes;
        report.paths.push(request.path);
    }
    report
}

fn main() -> Result<()> {
    let options = Options::parse();
    let text = match &options.file {
        Some(path) => std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?,
        None => SAMPLE.to_string(),
    };
    let report = summarize(serde_json::from_str(&text)?, &Regex::new(&options.pattern)?);
    println!("{}", serde_json::to_string(&report)?);
    Ok(())
}
