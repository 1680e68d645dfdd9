"""Sets up the compiler's runtime environment: a large stack and no garbage collection."""

import gc
import sys
import threading
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")
STACK_BYTES = 512 << 20
RECURSION_LIMIT = 200_000


def run_with_large_stack(work: Callable[[], T]) -> T:
    """Call `work` in a thread with a large stack, and return its result. A process forked from that thread inherits the
    stack.
    """
    results: list[T] = []
    errors: list[BaseException] = []

    def run_work() -> None:
        threading.stack_size(0)
        try:
            results.append(work())
        except BaseException as error:
            errors.append(error)

    gc.disable()
    sys.setrecursionlimit(RECURSION_LIMIT)
    threading.stack_size(STACK_BYTES)
    thread = threading.Thread(target=run_work, daemon=True)
    thread.start()
    thread.join()
    if errors:
        raise errors[0]
    return results[0]
