"""Assembles text into an object file. The object depends only on the text, which specifies its own source directory."""

from __future__ import annotations

import os
import re
from typing import Final, final

from rbuild.link.toolchain import HOST_TOOLCHAIN, CToolchain
from rbuild.link.tools import run_tool, spawn_tool, wait_for_tool
from rbuild.system import create_memory_file, get_descriptor_path


def assemble_to_file(text: str, output: str, toolchain: CToolchain = HOST_TOOLCHAIN) -> None:
    run_tool(toolchain.get_assembler_command(output), text.encode())


def assemble_with_includes(text: str, output: str, working_directory: str, toolchain: CToolchain) -> list[str]:
    """Return the absolute paths of the files that `.include` and `.incbin` read."""
    wait_for_tool(
        spawn_tool([*toolchain.get_assembler_command(output), "--MD", f"{output}.d"], (), working_directory),
        text.encode(),
    )
    with open(f"{output}.d", "rb") as file:
        rule = os.fsdecode(file.read()).replace("\\\n", "").partition(": ")[2]
    names = [word.replace("\\ ", " ").replace("$$", "$") for word in re.findall(r"(?:\\ |\S)+", rule)]
    return [os.path.join(working_directory, name) for name in names]


@final
class PrespawnedAssembler:
    """An `as` process that is spawned before its input is known, since startup dominates its time for a patch.

    It writes to an in-memory file, and exits when this process does.
    """

    def __init__(self, toolchain: CToolchain) -> None:
        self._object: Final = open(create_memory_file("object"), "rb")
        descriptor = self._object.fileno()
        self._process: Final = spawn_tool(
            toolchain.get_assembler_command(get_descriptor_path(descriptor)), (descriptor,)
        )

    def assemble(self, text: str) -> bytes:
        with self._object:
            wait_for_tool(self._process, text.encode())
            return self._object.read()
