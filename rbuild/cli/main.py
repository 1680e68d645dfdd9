"""The thin client. Its startup time adds to every build, so all other modules are imported lazily."""

import os
import sys

from rbuild.server.client import ServerUnavailableError, receive_reply, submit_request
from rbuild.server.protocol import ClientRequest
from rbuild.system import IS_LINUX, read_initial_variable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

# These commands do not start a server.
_LIGHTWEIGHT_COMMANDS = (
    "server",
    "new",
    "rules",
    "cache",
    "completions",
    "clean",
    "explain",
    "help",
    "-h",
    "--help",
    "-V",
    "--version",
)
_SIGINT = 2


def main() -> "NoReturn":
    env = _get_original_environment()
    if sys.getfilesystemencoding() != "utf-8":  # manifests put UTF-8 into paths and variables, in any locale
        os.execve(sys.executable, [sys.executable, "-Xutf8", *sys.orig_argv[1:]], env)
    try:
        while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
            os.set_inheritable(descriptor, True)  # it replaces a closed standard stream
        os.close(descriptor)
        umask = os.umask(0)
        os.umask(umask)
        try:
            request = ClientRequest(sys.argv[1:], os.getcwd(), env, umask, os.getpid())
        except FileNotFoundError:
            os.write(2, b"error: the current directory no longer exists\n")
            os._exit(2)
        reply = execute_request(request)
        if len(reply) > 1:
            from rbuild.cli.client_actions import run_client_action

            os._exit(run_client_action(request, reply))
        os._exit(reply["status"])
    except KeyboardInterrupt:
        import signal

        if os.isatty(2):
            os.write(2, b"\r\x1b[K")  # erase the progress bar
        signal.signal(_SIGINT, signal.SIG_DFL)
        os.kill(os.getpid(), _SIGINT)
        os._exit(130)


def _get_original_environment() -> dict[str, str]:
    """Return the caller's environment. In the C locale, Python overwrites LC_CTYPE at startup (PEP 538)."""
    env = dict(os.environ)
    if IS_LINUX and env.get("LC_CTYPE") in ("C.UTF-8", "C.utf8", "UTF-8"):
        del env["LC_CTYPE"]
        if (initial_value := read_initial_variable("LC_CTYPE")) is not None:
            env["LC_CTYPE"] = initial_value
    return env


def execute_request(request: ClientRequest) -> "dict[str, Any]":
    """Execute `request` and return the reply, which has a `status` and optionally an action for `run_client_action`."""
    if (IS_LINUX and request.argv[:1] == ["server"]) or should_use_server(request):
        try:
            return receive_reply(
                submit_request(
                    request, may_start_server=not (request.argv and request.argv[0] in _LIGHTWEIGHT_COMMANDS)
                )
            )
        except ServerUnavailableError:
            pass
    from rbuild.cli.local import run_in_process

    return run_in_process(request)


def should_use_server(request: ClientRequest) -> bool:
    own_arguments = request.argv[: request.argv.index("--")] if "--" in request.argv else request.argv
    return IS_LINUX and "--no-server" not in own_arguments and request.env.get("RBUILD_NO_SERVER", "0") in ("", "0")
