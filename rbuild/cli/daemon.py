"""The server's entry point."""

import gc
import importlib
import os
import socket

from rbuild.cli.application import Application
from rbuild.engine.scheduler.stack import run_with_large_stack
from rbuild.server.child import interrupt_subprocesses
from rbuild.server.client import LISTENER_DESCRIPTOR
from rbuild.server.protocol import get_cache_directory, get_socket_path
from rbuild.server.server import Server
from rbuild.store.version import compute_installation_fingerprint, get_toolchain_version


def main() -> None:
    gc.disable()
    env = dict(os.environ)
    if env.get("RBUILD_SYSROOT"):
        os.environ["RBUILD_SYSROOT"] = os.path.abspath(env["RBUILD_SYSROOT"])
    os.set_inheritable(LISTENER_DESCRIPTOR, False)
    application = Application(get_cache_directory(env), interrupt_subprocesses)
    server = Server(
        application, socket.socket(fileno=LISTENER_DESCRIPTOR), get_socket_path(env), compute_installation_fingerprint
    )
    os.chdir("/")
    get_toolchain_version()
    for module_name in ("rbuild.cli.project_commands", "rbuild.cli.compile_commands"):
        importlib.import_module(module_name)  # imported before forking, so that children share it
    run_with_large_stack(server.serve)
    os._exit(0)
