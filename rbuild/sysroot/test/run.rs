//! Running tests, each on a thread named after it.
use crate::observer::{self, Observer};
use crate::options::{Ignored, Options};
use crate::report::Report;
use crate::{ShouldPanic, Test};
use std::any::Any;
use std::fmt::{Arguments, Write};
use std::panic::catch_unwind;
use std::sync::{Condvar, Mutex, MutexGuard};
use std::thread::{Builder, JoinHandle};

pub struct Finished { pub index: usize, pub passed: bool, pub output: String }

static FINISHED: Mutex<Vec<Finished>> = Mutex::new(Vec::new());
static ONE_FINISHED: Condvar = Condvar::new();

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    match mutex.lock() { Ok(guard) => guard, Err(poisoned) => poisoned.into_inner() }
}

pub fn run_all(tests: &[&Test], filtered_out: usize, options: &Options, observer: Observer) -> bool {
    let mut report = Report::begin(tests, filtered_out, options);
    if observer.is_present() {
        report.unaffected = Some(0);
        for index in 0..tests.len() {
            if !is_ignored(tests[index], options) { observer.notify(observer::SELECTED, index, tests[index].name); }
        }
    }
    let (mut threads, mut running) = (Vec::<Option<JoinHandle<()>>>::new(), 0);
    while threads.len() < tests.len() || running > 0 {
        if threads.len() < tests.len() && running < options.threads {
            let test = tests[threads.len()];
            if is_ignored(test, options) {
                report.ignored(test);
                threads.push(None);
            } else if !observer.notify(observer::STARTING, threads.len(), "") {
                if let Some(count) = &mut report.unaffected { *count += 1; }
                threads.push(None);
            } else {
                report.print_started(test);
                // Every thread is joined before this function returns.
                threads.push(Some(start(threads.len(), unsafe { &*(test as *const Test) }, options.capture)));
                running += 1;
            }
            continue;
        }
        let mut finished = wait_for_finished();
        if let Some(thread) = threads[finished.index].take() && let Err(_) = thread.join() { finished.passed = false; }
        if finished.passed { observer.notify(observer::PASSED, finished.index, ""); }
        report.finished(finished);
        running -= 1;
    }
    observer.notify(observer::ENDED, 0, "");
    report.end()
}

fn is_ignored(test: &Test, options: &Options) -> bool {
    options.only_benchmarks || test.ignore && matches!(options.ignored, Ignored::Skip)
}

fn wait_for_finished() -> Finished {
    let mut queue = lock(&FINISHED);
    while queue.is_empty() {
        queue = match ONE_FINISHED.wait(queue) { Ok(guard) => guard, Err(poisoned) => poisoned.into_inner() };
    }
    queue.remove(0)
}

fn start(index: usize, test: &'static Test, capture: bool) -> JoinHandle<()> {
    let body = move || {
        // Leaked, because threads that the test spawns may print after it returns.
        let printed: &'static Mutex<String> = Box::leak(Box::new(Mutex::new(String::new())));
        let record = move |arguments: Arguments<'_>| {
            let text = std::fmt::format(arguments);
            lock(printed).push_str(&text);
        };
        if capture { std::rt::capture_output(Some(Box::leak(Box::new(record)))); }
        let result = catch_unwind(test.run);
        std::rt::capture_output(None);
        let mut output = lock(printed).clone();
        let passed = evaluate_result(test, &result, &mut output);
        lock(&FINISHED).push(Finished { index, passed, output });
        ONE_FINISHED.notify_one();
    };
    match Builder::new().name(test.name.to_string()).spawn(body) {
        Ok(thread) => thread,
        Err(error) => panic!("failed to spawn thread to run test: {error}"),
    }
}

/// Whether the test passed. On failure, the cause may be appended to `output`.
fn evaluate_result(test: &Test, result: &Result<Result<(), String>, Box<dyn Any + Send>>, output: &mut String) -> bool {
    let _ = match (&test.should_panic, result) {
        (ShouldPanic::No, Ok(Ok(()))) | (ShouldPanic::Yes, Err(_)) => return true,
        (ShouldPanic::No, Ok(Err(note))) => output.write_str(note),
        (ShouldPanic::No, Err(_)) => Ok(()),
        (_, Ok(_)) => write!(
            output, "note: test did not panic as expected at {}:{}:{}", test.file, test.line, test.column
        ),
        (ShouldPanic::WithMessage(expected), Err(payload)) => match get_panic_message(&**payload) {
            Some(message) if message.contains(*expected) => return true,
            Some(message) => write!(
                output,
                "note: panic did not contain expected string\n      panic message: {message:?}\n \
                 expected substring: {expected:?}"
            ),
            None => write!(
                output,
                "note: expected panic with string value,\n found non-string value: `{:?}`\n     \
                 expected substring: {expected:?}",
                (**payload).type_id()
            ),
        },
    };
    false
}

fn get_panic_message(payload: &(dyn Any + Send)) -> Option<&str> {
    if let Some(text) = payload.downcast_ref::<String>() { return Some(text); }
    if let Some(text) = payload.downcast_ref::<&str>() { Some(text) } else { None }
}
