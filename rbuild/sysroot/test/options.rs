//! The harness's command line.
use std::env::{Args, var};

const USAGE: &str = "\
Usage: [OPTIONS] [FILTERS...]

Options:
        --include-ignored        Run ignored tests too
        --ignored                Run only ignored tests
        --exclude-should-panic   Leave out tests marked should_panic
        --test                   Run tests (the default)
        --bench                  Run benchmarks instead of tests
        --list                   List the tests
        --no-capture             Let tests print directly (also RUST_TEST_NOCAPTURE)
        --test-threads N         Run N tests at once (also RUST_TEST_THREADS)
        --skip FILTER            Skip tests whose names contain FILTER
        --exact                  Match filters against whole names
        --show-output            Show what passing tests printed
        --color auto|always|never
        --format pretty|terse
    -q, --quiet                  The same as --format terse
    -h, --help";

pub enum Ignored { Skip, Include, Only }

pub struct Options {
    filters: Vec<String>,
    skips: Vec<String>,
    exact: bool,
    pub ignored: Ignored,
    pub exclude_should_panic: bool,
    pub only_benchmarks: bool,
    pub list: bool,
    pub capture: bool,
    pub show_output: bool,
    pub terse: bool,
    pub color: Option<bool>,
    pub threads: usize,
}

impl Options {
    pub fn parse(mut args: Args) -> Result<Options, String> {
        let mut options = Options {
            filters: Vec::new(),
            skips: Vec::new(),
            exact: false,
            ignored: Ignored::Skip,
            exclude_should_panic: false,
            only_benchmarks: false,
            list: false,
            capture: match var("RUST_TEST_NOCAPTURE") { Ok(value) => value == "0", Err(_) => true },
            show_output: false,
            terse: false,
            color: None,
            threads: 0,
        };
        let (mut only_filters, mut run_tests) = (false, false);
        args.next();
        while let Some(arg) = args.next() {
            if only_filters || !matches!(arg.as_bytes(), [b'-', _, ..]) {
                options.filters.push(arg);
                continue;
            }
            match arg.as_str() {
                "--" => only_filters = true,
                "--test" => run_tests = true,
                "--bench" => options.only_benchmarks = true,
                "--list" => options.list = true,
                "--exact" => options.exact = true,
                "--exclude-should-panic" => options.exclude_should_panic = true,
                "--nocapture" | "--no-capture" => options.capture = false,
                "--show-output" => options.show_output = true,
                "-q" | "--quiet" => options.terse = true,
                "--ignored" | "--include-ignored" if !matches!(options.ignored, Ignored::Skip) => {
                    return Err("the options --include-ignored and --ignored are mutually exclusive".to_string());
                }
                "--ignored" => options.ignored = Ignored::Only,
                "--include-ignored" => options.ignored = Ignored::Include,
                "-h" | "--help" => {
                    println!("{USAGE}");
                    std::process::exit(0)
                }
                option => if let Err(message) = options.set(option, &mut args) { return Err(message); },
            }
        }
        if run_tests { options.only_benchmarks = false; }
        if options.threads == 0 {
            options.threads = match var("RUST_TEST_THREADS") {
                Ok(text) => match text.parse() {
                    Ok(count @ 1..) => count,
                    _ => return Err(format!("RUST_TEST_THREADS is `{text}`, should be a positive integer.")),
                },
                Err(_) => match std::thread::available_parallelism() { Ok(count) => count.get(), Err(_) => 1 },
            };
        }
        Ok(options)
    }

    /// An option with a value, which follows `=` or is the next argument.
    fn set(&mut self, option: &str, args: &mut Args) -> Result<(), String> {
        let (name, attached) = match option.split_once('=') {
            Some((name, value)) => (name, Some(value)),
            None => (option, None),
        };
        let name = if matches!(name.as_bytes(), [_, b'-', ..]) { &name[2..] } else { &name[1..] };
        if !matches!(
            name, "skip" | "test-threads" | "color" | "format"
        ) { return Err(format!("Unrecognized option: '{name}'")); }
        let value = match attached { Some(value) => Some(value.to_string()), None => args.next() };
        let Some(value) = value else { return Err(format!("Argument to option '{name}' missing")) };
        match (name, value.as_str()) {
            ("skip", _) => self.skips.push(value),
            ("color", "auto") => self.color = None,
            ("color", "always") => self.color = Some(true),
            ("color", "never") => self.color = Some(false),
            ("color", _) => return Err(format!("argument for --color must be auto, always, or never (was {value})")),
            ("format", "pretty") => self.terse = false,
            ("format", "terse") => self.terse = true,
            ("format", _) => return Err(format!("argument for --format must be pretty or terse (was {value})")),
            (_, count) => match count.parse() {
                Ok(0) => return Err("argument for --test-threads must not be 0".to_string()),
                Ok(count) => self.threads = count,
                Err(error) => return Err(format!("argument for --test-threads must be a number > 0 (error: {error})")),
            },
        }
        Ok(())
    }

    pub fn selects(&self, name: &str) -> bool {
        (self.filters.is_empty() || self.matches_any(&self.filters, name)) && !self.matches_any(&self.skips, name)
    }
    fn matches_any(&self, filters: &[String], name: &str) -> bool {
        for filter in filters {
            if name == filter.as_str() || !self.exact && name.contains(filter.as_str()) { return true; }
        }
        false
    }
}
