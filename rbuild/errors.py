"""Exit codes, and the exceptions that terminate a command with one."""

from typing import Final

CODE_HAS_ERRORS: Final = 1
BAD_USAGE: Final = 2
UNSUPPORTED: Final = 3
INTERNAL_ERROR: Final = 70
INTERRUPTED: Final = 130


class Failure(Exception):
    """Terminates a command with the exit code `status`. `message` is printed after `error: `, unless it is empty."""

    def __init__(self, message: str, status: int = CODE_HAS_ERRORS) -> None:
        super().__init__(message)
        self.message = message
        self.status = status


class UsageError(Failure):
    """Raised for an invalid command line, manifest or environment."""

    def __init__(self, message: str) -> None:
        super().__init__(message, BAD_USAGE)
