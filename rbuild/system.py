"""The host, and every call that only Linux has.

On another Unix system, the functions that a build with rustc needs use portable calls instead. The others serve the
server, `watch run` and the native back end, which need Linux. The client imports this module at every start, so its
imports are minimal.
"""

import _socket
import os
import sys

IS_LINUX = sys.platform == "linux"
SHARED_LIBRARY_SUFFIX = ".dylib" if sys.platform == "darwin" else ".so"
_ARCHITECTURE_NAMES = {
    "amd64": "x86_64",
    "arm64": "aarch64",
    "armv7l": "armv7",
    "ppc64le": "powerpc64le",
    "riscv64": "riscv64gc",
}
_CREDENTIALS_SIZE = 12


def get_host_architecture() -> str:
    """Return the first component of the host's target triple."""
    machine = os.uname().machine
    return _ARCHITECTURE_NAMES.get(machine, machine)


def get_host_triple() -> str:
    architecture = get_host_architecture()
    if not IS_LINUX:
        vendor = "apple" if sys.platform == "darwin" else "unknown"
        return f"{architecture}-{vendor}-{sys.platform.rstrip('0123456789')}"
    library = "musl" if os.path.exists(f"/lib/ld-musl-{os.uname().machine}.so.1") and not _has_glibc() else "gnu"
    return f"{architecture}-unknown-linux-{library}{'eabihf' if architecture == 'armv7' else ''}"


def _has_glibc() -> bool:
    try:
        return bool(os.confstr("CS_GNU_LIBC_VERSION"))
    except (OSError, ValueError):
        return False


def count_processors() -> int:
    return len(os.sched_getaffinity(0)) if IS_LINUX else os.cpu_count() or 1


def read_resident_bytes(pid: int) -> int:
    """Return the resident memory of the process `pid`, or 0 on a system other than Linux."""
    if not IS_LINUX:
        return 0
    with open(f"/proc/{pid}/statm", "rb") as file:
        return int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def read_processor_flags() -> list[str]:
    """Return Linux's names for the features of an x86 processor."""
    return os.fsdecode(_read_process_file("cpuinfo")).partition("\nflags")[2].partition("\n")[0].split()


def read_control_groups() -> str:
    """Return the control groups of this process, one on each line."""
    return os.fsdecode(_read_process_file("self/cgroup"))


def read_initial_variable(name: str) -> str | None:
    """Return the value that the environment variable `name` had when this process started, if Linux records one."""
    entries = (os.fsdecode(entry).partition("=") for entry in _read_process_file("self/environ").split(b"\0"))
    return next((value for key, _, value in entries if key == name), None)


def _read_process_file(name: str) -> bytes:
    if not IS_LINUX or not os.path.exists(f"/proc/{name}"):
        return b""
    with open(f"/proc/{name}", "rb") as file:
        return file.read()


def allocate_blocks(descriptor: int, size: int) -> None:
    if IS_LINUX:
        os.posix_fallocate(descriptor, 0, size)


class Event:
    """A descriptor that is readable from a call of `set`, in any thread, until a call of `clear`."""

    def __init__(self) -> None:
        self._reader, self._writer = os.pipe()
        os.set_blocking(self._reader, False)
        os.set_blocking(self._writer, False)

    def fileno(self) -> int:
        return self._reader

    def set(self) -> None:
        try:
            os.write(self._writer, b"\0")
        except BlockingIOError:  # the pipe is full, so it is readable
            return

    def clear(self) -> None:
        try:
            os.read(self._reader, 1 << 16)
        except BlockingIOError:
            return

    def close(self) -> None:
        os.close(self._reader)
        os.close(self._writer)


# The rest needs Linux.


def get_descriptor_path(descriptor: int, pid: int | str = "self") -> str:
    """Return a path that opens the file of `descriptor` in the process `pid` again."""
    return f"/proc/{pid}/fd/{descriptor}"


def get_executable_path(pid: int) -> str:
    return f"/proc/{pid}/exe"


def create_memory_file(name: str) -> int:
    """Return a descriptor of a new file without a directory entry. Python lacks the call if built for an old glibc."""
    if hasattr(os, "memfd_create"):
        return os.memfd_create(name)
    return os.open("/dev/shm", os.O_TMPFILE | os.O_RDWR, 0o600)


def create_unnamed_file(directory: str, mode: int) -> int:
    """Return a writable descriptor of a new file that has no entry in `directory` yet."""
    try:
        return os.open(directory, os.O_TMPFILE | os.O_WRONLY, mode)
    except OSError:  # network and virtual file systems lack O_TMPFILE
        return create_memory_file("unnamed")


def open_process(pid: int) -> int:
    """Return a descriptor that becomes readable when the process `pid` exits."""
    return os.pidfd_open(pid)


def open_path(path: str) -> int:
    return os.open(path, os.O_PATH)


def is_same_user(connection: _socket.socket) -> bool:
    credentials = connection.getsockopt(_socket.SOL_SOCKET, _socket.SO_PEERCRED, _CREDENTIALS_SIZE)
    return memoryview(credentials).cast("I")[1] == os.geteuid()
