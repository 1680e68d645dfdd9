//! The harness's output.
use crate::options::Options;
use crate::run::Finished;
use crate::{ShouldPanic, Test};
use std::io::{IsTerminal, Write, stdout};
use std::time::Instant;

const RED: usize = 31;
const GREEN: usize = 32;
const YELLOW: usize = 33;
const MARKS_PER_LINE: usize = 87;

fn get_plural_suffix(count: usize) -> &'static str { if count == 1 { "" } else { "s" } }

pub fn list(tests: &[&Test], terse: bool) {
    for test in tests { println!("{}: test", test.name); }
    if terse { return; }
    if !tests.is_empty() { println!(); }
    println!("{} test{}, 0 benchmarks", tests.len(), get_plural_suffix(tests.len()));
}

pub struct Report<'a> {
    tests: &'a [&'a Test],
    options: &'a Options,
    color: bool,
    start: Instant,
    passed: Vec<Finished>,
    failed: Vec<Finished>,
    ignored: usize,
    filtered_out: usize,
    pub unaffected: Option<usize>,
    marks_on_line: usize,
}

impl<'a> Report<'a> {
    pub fn begin(tests: &'a [&'a Test], filtered_out: usize, options: &'a Options) -> Report<'a> {
        println!("\nrunning {} test{}", tests.len(), get_plural_suffix(tests.len()));
        let color = match options.color { Some(color) => color, None => options.capture && stdout().is_terminal() };
        let (passed, failed) = (Vec::new(), Vec::new());
        Report {
            tests,
            options,
            color,
            start: Instant::now(),
            passed,
            failed,
            ignored: 0,
            filtered_out,
            unaffected: None,
            marks_on_line: 0,
        }
    }

    fn print_colored(&self, text: &str, color: usize) {
        if self.color { print!("\x1b[{color}m{text}\x1b[0m") } else { print!("{text}") }
    }
    fn print_name(&self, test: &Test) {
        print!(
            "test {}{} ... ", test.name, if let ShouldPanic::No = test.should_panic { "" } else { " - should panic" }
        );
    }
    fn print_mark(&mut self, mark: &str, color: usize) {
        self.print_colored(mark, color);
        self.marks_on_line += 1;
        if self.marks_on_line == MARKS_PER_LINE { self.end_mark_line(1); }
        let _ = stdout().flush();
    }
    fn end_mark_line(&mut self, pending_count: usize) {
        println!(" {}/{}", self.passed.len() + self.failed.len() + self.ignored + pending_count, self.tests.len());
        self.marks_on_line = 0;
    }

    /// With one thread the name is printed first, so that a hanging test can be identified.
    pub fn print_started(&self, test: &Test) {
        if self.options.terse || self.options.threads > 1 { return; }
        self.print_name(test);
        let _ = stdout().flush();
    }
    pub fn ignored(&mut self, test: &Test) {
        if self.options.terse {
            self.print_mark("i", YELLOW);
        } else {
            print!("test {} ... ", test.name);
            self.print_colored("ignored", YELLOW);
            match test.ignore_message { Some(reason) => println!(", {reason}"), None => println!() }
        }
        self.ignored += 1;
    }
    pub fn finished(&mut self, finished: Finished) {
        let test = self.tests[finished.index];
        if self.options.terse && finished.passed {
            self.print_mark(".", GREEN);
        } else {
            if self.marks_on_line > 0 { self.end_mark_line(0); }
            if self.options.terse {
                print!("{} --- ", test.name)
            } else if self.options.threads > 1 {
                self.print_name(test)
            }
            self.print_result(finished.passed);
            println!();
        }
        if finished.passed { self.passed.push(finished) } else { self.failed.push(finished) }
    }
    fn print_result(&self, passed: bool) {
        if passed { self.print_colored("ok", GREEN) } else { self.print_colored("FAILED", RED) }
    }

    fn print_section(&self, title: &str, results: &[Finished]) {
        println!("\n{title}:");
        let (mut separator, mut listed) = ("\n", vec![false; self.tests.len()]);
        for result in results {
            listed[result.index] = true;
            if result.output.is_empty() { continue; }
            println!("{separator}---- {} stdout ----\n{}", self.tests[result.index].name, result.output);
            separator = "";
        }
        println!("\n{title}:");
        for index in 0..listed.len() { if listed[index] { println!("    {}", self.tests[index].name); } }
    }

    /// Whether every test passed.
    pub fn end(self) -> bool {
        if self.options.show_output { self.print_section("successes", &self.passed); }
        if !self.failed.is_empty() { self.print_section("failures", &self.failed); }
        print!("\ntest result: ");
        self.print_result(self.failed.is_empty());
        let elapsed = self.start.elapsed();
        print!(
            ". {} passed; {} failed; {} ignored; 0 measured; {} filtered out; ",
            self.passed.len(), self.failed.len(), self.ignored, self.filtered_out,
        );
        if let Some(count) = self.unaffected { print!("{count} unaffected; "); }
        println!("finished in {}.{:02}s\n", elapsed.as_secs(), elapsed.subsec_millis() / 10);
        self.failed.is_empty()
    }
}
