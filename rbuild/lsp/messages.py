"""What the language server and its analysis processes agree on."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

TARGET_DIRECTORY_NAME = ".lsp"  # in `target/rbuild`


@dataclass
class CheckReply:
    # Each is the directory that its file names are relative to, and a diagnostic in rustc's JSON format.
    diagnostics: list[tuple[str, dict[str, Any]]] = field(default_factory=list)
    package_directories: list[str] = field(default_factory=list)  # of the packages that are not downloaded
    failure: str = ""  # why the check is incomplete
    functions_analyzed: int = 0
