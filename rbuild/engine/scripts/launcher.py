"""Installs the `rbuild-rustc` executable for build scripts, which runs this installation regardless of PATH."""

import os
import shlex
import sys

from rbuild.engine.cache.files import FileCache
from rbuild.store.atomic import write_atomically
from rbuild.store.digest import digest_bytes
from rbuild.store.version import PACKAGE_DIRECTORY

_BOOTSTRAP_CODE = "import sys; sys.path.insert(0, sys.argv.pop(1)); from rbuild.cli.main import main; main()"


def install_launcher(directory: str, files: FileCache) -> str:
    command = shlex.join(
        [sys.executable, "-P", "-c", _BOOTSTRAP_CODE, os.path.dirname(PACKAGE_DIRECTORY), "compile", "--backend=native"]
    )
    script = os.fsencode(f'#!/bin/sh\nexec {command} "$@"\n')
    path = f"{directory}/rbuild-rustc"
    if files.get_artifact_digest(path) != digest_bytes(script):
        os.makedirs(directory, exist_ok=True)
        write_atomically(path, script, 0o777)
    return path
