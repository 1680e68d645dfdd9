"""The patches of an executable that `rbuild watch run --hot` runs. The client may miss a build, so it gets all of them."""

from __future__ import annotations

import functools
import os
from dataclasses import dataclass, field
from typing import Any


@dataclass(eq=False)
class HotLog:
    link_token: str = ""  # identifies the full link that the patches build on; empty if the executable takes none
    link_cause: str = ""  # why it was linked in full, or why it takes no patches
    patches: list[dict[str, Any]] = field(default_factory=list)  # the fields of each `PatchConditions`
    stamp: tuple[int, ...] = ()  # of the executable after the last of them

    def reset(self, link_cause: str, is_patchable: bool) -> None:
        self.link_token = os.urandom(8).hex() if is_patchable else ""
        self.link_cause = link_cause
        self.patches = []


@functools.cache
def get_hot_log(executable: str) -> HotLog:
    return HotLog()
