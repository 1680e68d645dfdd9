"""The output of the test harness must match libtest's."""

import re

SUITE = """
//- suite.rs
#[test] fn a_passes() { println!("quiet") }
#[test] fn b_fails() { std::thread::spawn(|| print!("from a thread")).join().unwrap(); panic!("boom") }
#[test] #[ignore = "slow"] fn c_ignored() {}
#[test] #[should_panic] fn d_does_not_panic() {}
#[test] #[should_panic(expected = "abc")] fn e_wrong_panic() { panic!("xyz") }
#[test] fn f_errs() -> Result<(), u8> { Err(1) }
"""

FULL_RUN = """
running 6 tests
test a_passes ... ok
test b_fails ... FAILED
test c_ignored ... ignored, slow
test d_does_not_panic - should panic ... FAILED
test e_wrong_panic - should panic ... FAILED
test f_errs ... FAILED

failures:

---- b_fails stdout ----
from a thread
thread 'b_fails' panicked at suite.rs:2:88:
boom
note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace

---- d_does_not_panic stdout ----
note: test did not panic as expected at suite.rs:4:28
---- e_wrong_panic stdout ----

thread 'e_wrong_panic' panicked at suite.rs:5:64:
xyz
note: panic did not contain expected string
      panic message: "xyz"
 expected substring: "abc"
---- f_errs stdout ----
Error: 1


failures:
    b_fails
    d_does_not_panic
    e_wrong_panic
    f_errs

test result: FAILED. 1 passed; 4 failed; 1 ignored; 0 measured; 0 filtered out

"""


def test_flags_and_output(workspace):
    workspace.write(SUITE).run("rbuild compile --backend native --edition=2021 --test suite.rs -o suite")

    def run_harness(flags, status=0):
        stdout = workspace.run(f"./suite --test-threads=1 {flags}", status, {"RUST_BACKTRACE": "0"}).stdout
        return re.sub(r" \(\d+\)|; finished in .*", "", stdout)

    assert run_harness("", 101) == FULL_RUN
    assert run_harness("--list --skip _p b_ c_ a_") == "b_fails: test\nc_ignored: test\n\n2 tests, 0 benchmarks\n"
    assert "test a_passes ... quiet\nok\n" in run_harness("--nocapture --exact a_passes")
    assert "running 1 test\n.\ntest result: ok. 1 passed" in run_harness("-q --ignored")
    assert "Unrecognized option: 'bogus'" in workspace.run("./suite --bogus", 101).stderr
