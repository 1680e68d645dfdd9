"""The effects that a test's code can have, besides computing. Each is one of these names, or a prefix and a symbol."""

from typing import Final

WHOLE_PROGRAM: Final = ""  # in place of a test's name: everything that `main` reaches

READS_ARGUMENTS: Final = "arguments"
READS_ENVIRONMENT: Final = "environment"
SETS_PANIC_HOOK: Final = "panic hook"
USES_SYSTEM_INSTRUCTION: Final = "system instruction"
FOREIGN_PREFIX: Final = "foreign "  # referenced from outside the sysroot
IMPORT_PREFIX: Final = "import "  # referenced by the sysroot
STATIC_PREFIX: Final = "static "  # mutable, shared between threads, and outside the sysroot
