"""A textual search for macro calls. A call inside `#[doc = ..]` is never expanded, so it records no item reference."""

from __future__ import annotations

import re
from typing import Final, final

from rbuild.compiler.model.crate import Crate
from rbuild.compiler.resolve.metadata.crate_metadata import CRATE_METADATA


@final
class MacroCallSearch:
    def __init__(self, crate: Crate) -> None:
        self._crate: Final = crate
        self._file_contents = dict(CRATE_METADATA[crate].files.contents)
        self._queried_names: Final[set[str]] = set()

    def has_call(self, name: str) -> bool:
        self._queried_names.add(name)
        return any(_contains_macro_call(text, name) for text in self._file_contents.values())

    def are_results_valid(self) -> bool:
        """Return whether every earlier `has_call` result is unchanged. Only files edited since the last call are
        searched.
        """
        if not self._queried_names:
            return True
        previous_contents, self._file_contents = self._file_contents, dict(CRATE_METADATA[self._crate].files.contents)
        return previous_contents.keys() == self._file_contents.keys() and all(
            _contains_macro_call(text, name) == _contains_macro_call(previous_contents[key], name)
            for key, text in self._file_contents.items()
            if text is not previous_contents[key]
            for name in self._queried_names
        )


def _contains_macro_call(text: bytes | None, name: str) -> bool:
    call = f"{name}!".encode()
    return bool(name and text and call in text and re.search(rb"\b" + re.escape(call), text))
