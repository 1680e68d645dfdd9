"""Runs each request from stdin in a forked process that has loaded the sysroot and no project."""

import json
import os
import shutil
import sys

from rbuild.cli.application import Application
from rbuild.engine.native.artifacts import NATIVE_COMPILER
from rbuild.engine.scheduler.stack import run_with_large_stack
from rbuild.server.protocol import ClientRequest, get_cache_directory


def serve_requests():
    application = Application(get_cache_directory(dict(os.environ)))
    for line in sys.stdin:
        directory, argv, env, is_warm_up = json.loads(line)
        if is_warm_up:
            NATIVE_COMPILER.preload(application.store)
        child = os.fork()
        if child == 0:
            os.dup2(os.open(f"{directory}/messages", os.O_WRONLY | os.O_CREAT), 1)
            reply = application.handle_request(ClientRequest(argv, directory, env, 0o22, os.getpid()))
            if is_warm_up:
                application.run_deferred_work()
            sys.stdout.flush()
            os._exit(reply["status"])
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if is_warm_up:
            NATIVE_COMPILER.load_new_results(application.store)
        shutil.rmtree(application.store.root, ignore_errors=True)
        print(status, flush=True)


run_with_large_stack(serve_requests)
