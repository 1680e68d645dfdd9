"""Atomic file writes: a reader sees either the old contents or the new contents."""

import contextlib
import io
import itertools
import os

from rbuild.system import allocate_blocks, create_unnamed_file, get_descriptor_path

_SERIAL = itertools.count()
_MIN_PREALLOCATION_SIZE = 1 << 18


def make_temporary_path(path: str) -> str:
    """Return a path in the directory of `path` that no other process or thread uses."""
    return os.path.join(os.path.dirname(path), f".tmp-{os.getpid()}-{next(_SERIAL)}")


def preallocate_blocks(descriptor: int, size: int) -> None:
    """Allocate `size` bytes now, since ext4 flushes a file with delayed allocations when it is renamed over another."""
    if size >= _MIN_PREALLOCATION_SIZE:
        with contextlib.suppress(OSError):
            allocate_blocks(descriptor, size)


def write_atomically(path: str, data: bytes, mode: int = 0o666) -> None:
    """Replace `path` with `data` by renaming, which does not affect a running executable."""
    temporary_path = make_temporary_path(path)
    try:
        with open(os.open(temporary_path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NOFOLLOW, mode), "wb") as file:
            preallocate_blocks(file.fileno(), len(data))
            file.write(data)
        os.replace(temporary_path, path)
    except OSError as error:
        with contextlib.suppress(OSError):
            os.unlink(temporary_path)
        raise OSError(error.errno, error.strerror, path) from None


def update_log(path: str, data: bytes) -> None:
    """Make `path` contain `data`. Unlike `write_atomically`, this causes no flush, but the file is briefly missing."""
    with contextlib.suppress(FileNotFoundError):
        with open(path, "rb") as file:
            if file.read() == data:
                return
        os.unlink(path)
    write_atomically(path, data)


class UnnamedFile:
    """A file with no directory entry until it replaces `target`, so it cannot race with removing or archiving the
    directory.
    """

    def __init__(self, target: str, mode: int) -> None:
        self._target, self._mode = target, mode
        write_descriptor = create_unnamed_file(os.path.dirname(target), mode)
        try:
            # Read-only: executing a file fails while any fork of this process has it open for writing.
            self._file = io.FileIO(get_descriptor_path(write_descriptor))
        finally:
            os.close(write_descriptor)
        self.path = get_descriptor_path(self._file.fileno())

    def replace_target(self) -> None:
        temporary_path = make_temporary_path(self._target)
        with self._file:
            try:
                os.link(
                    self.path, temporary_path, src_dir_fd=self._file.fileno()
                )  # with a descriptor, it follows links
            except OSError:
                write_atomically(self._target, self._file.readall(), self._mode)
            else:
                os.replace(temporary_path, self._target)
