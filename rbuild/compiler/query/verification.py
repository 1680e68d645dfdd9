"""The switch for the IR verifiers, which cost time and are therefore off unless a developer or a test enables them."""

from __future__ import annotations

from typing import Final, final


class InvalidIr(Exception):
    """A pass produced IR that violates a documented invariant."""


@final
class _Verification:
    def __init__(self) -> None:
        self.enabled = False


VERIFICATION: Final = _Verification()
