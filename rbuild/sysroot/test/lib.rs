//! The harness that runs `#[test]` functions, with libtest's command line and output.
mod observer;
mod options;
mod report;
mod run;

use options::{Ignored, Options};
use std::process::{ExitCode, Termination, exit};

pub struct Test {
    pub name: &'static str,
    pub run: fn() -> Result<(), String>,
    pub ignore: bool,
    pub ignore_message: Option<&'static str>,
    pub should_panic: ShouldPanic,
    pub file: &'static str,
    pub line: u32,
    pub column: u32,
}

pub enum ShouldPanic { No, Yes, WithMessage(&'static str) }

const FAILURE: i32 = 101;

pub fn termination_to_result(result: impl Termination) -> Result<(), String> {
    if result.report() == ExitCode::SUCCESS { Ok(()) } else { Err(String::new()) }
}

pub fn main(tests: &[&Test]) {
    let observer = observer::Observer::find();
    let options = match Options::parse(std::env::args()) {
        Ok(options) => options,
        Err(message) => {
            eprintln!("error: {message}");
            exit(FAILURE)
        }
    };
    let mut selected = Vec::new();
    for &test in tests {
        if options.selects(test.name) && (test.ignore || !matches!(options.ignored, Ignored::Only))
            && (matches!(test.should_panic, ShouldPanic::No) || !options.exclude_should_panic)
        {
            selected.push(test);
        }
    }
    selected.sort_by(|a, b| a.name.cmp(b.name));
    if options.list { return report::list(&selected, options.terse); }
    if !run::run_all(&selected, tests.len() - selected.len(), &options, observer) { exit(FAILURE) }
}
