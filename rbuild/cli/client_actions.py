"""The actions that a reply delegates to the client: a `program` to execute, `tests` to run, or a command to `watch`."""

import os

from rbuild.server.protocol import ClientRequest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_TESTS_FAILED = 101


def run_client_action(request: ClientRequest, reply: "dict[str, Any]") -> int:
    """Perform the action in `reply` and return the exit code. This does not return if it executes a program."""
    if "watch" in reply:
        from rbuild.cli.watch import run_watch_loop

        return run_watch_loop(request, reply["watch"], reply["clears_screen"])
    if "lsp" in reply:
        from rbuild.lsp.language_server import run_language_server

        return run_language_server(request.argv, request.env, **reply["lsp"])
    if "program" in reply:
        return _exec_program(reply["program"])
    return _run_tests(reply["tests"], reply["fail_fast"]) if "tests" in reply else int(reply["status"])


def _exec_program(program: "dict[str, Any]") -> int:
    import _signal  # type: ignore[import-not-found]  # `signal` takes 3 ms to import

    for ignored_by_python in (_signal.SIGPIPE, _signal.SIGXFSZ):
        _signal.signal(ignored_by_python, _signal.SIG_DFL)
    argv = program["argv"]
    try:
        os.write(2, os.fsencode(program["banner"]))
        os.chdir(program["cwd"])
        if program.get("temporary"):
            descriptor = os.open(argv[0], os.O_RDONLY)
            os.unlink(argv[0])
            os.rmdir(os.path.dirname(argv[0]))
            os.execve(descriptor, argv, program["env"])
        os.execvpe(argv[0], argv, program["env"])
    except OSError as error:
        os.write(2, os.fsencode(f"error: cannot run `{argv[0]}`: {error.strerror}\n"))
    return 2


def _run_tests(programs: "list[dict[str, Any]]", fail_fast: bool) -> int:
    status = 0
    for program in programs:  # under `watch test`, the unaffected tests are appended
        if "doctests" in program:
            from rbuild.cli.doctest_runner import run_doctests

            exit_code = run_doctests(program, programs)
        elif "plan" in program:
            from rbuild.cli.affected_tests import run_affected_tests

            exit_code = run_affected_tests(program, programs)
        elif child_pid := os.fork():
            exit_code = os.waitstatus_to_exitcode(os.waitpid(child_pid, 0)[1])
        else:
            os._exit(_exec_program(program))
        if exit_code:
            cause = f"  The test program was terminated by signal {-exit_code}.\n" if exit_code < 0 else ""
            os.write(2, os.fsencode(program["failure"] + cause))
            if "runs_unaffected" not in program and os.path.exists(program["records"]):
                os.unlink(program["records"])  # only an observed run knows which of its tests failed
            status = _TESTS_FAILED
            if fail_fast:
                break
    return status
