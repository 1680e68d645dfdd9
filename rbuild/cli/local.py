"""Executes a request in the client's process, without a server."""

from __future__ import annotations

import functools
import sys
from typing import Any

from rbuild.cli.application import Application
from rbuild.engine.scheduler.stack import run_with_large_stack
from rbuild.server.protocol import ClientRequest, get_cache_directory

_get_application = functools.cache(Application)


def run_in_process(request: ClientRequest) -> dict[str, Any]:
    application = _get_application(get_cache_directory(request.env))
    request.env["RBUILD_NO_SERVER"] = "1"  # also applies to `rbuild-rustc` in build scripts

    def handle_request() -> dict[str, Any]:
        reply = application.handle_request(request)
        application.run_deferred_work()
        return reply

    sys.stdout, sys.stderr = (open(n, "w", 1, "utf-8", "surrogateescape", closefd=False) for n in (1, 2))
    return run_with_large_stack(handle_request)
