"""The keys of cargo's configuration that are defaults for command line options: `[term]` and `build.jobs`."""

from __future__ import annotations

import functools

from rbuild.cli.terminal import TerminalSettings
from rbuild.errors import UsageError
from rbuild.project.config import Config
from rbuild.system import count_processors


@functools.lru_cache(maxsize=16)
def read_terminal_settings(config: Config) -> TerminalSettings:
    quiet, verbose = bool(config.get_bool("term", "quiet")), bool(config.get_bool("term", "verbose"))
    if quiet and verbose:
        raise UsageError("`term.quiet` and `term.verbose` cannot both be true")
    width = _read_scalar(config, "term", "progress", "width")
    if width and not width.isdecimal():
        raise UsageError(f"`term.progress.width` must be a positive integer, not `{width}`")
    color, progress = _read_when(config, "term", "color"), _read_when(config, "term", "progress", "when")
    return TerminalSettings(quiet, verbose, color, progress, int(width or 0))


@functools.lru_cache(maxsize=16)
def read_job_setting(config: Config) -> str:
    return _read_scalar(config, "build", "jobs")


def parse_job_count(text: str) -> int:
    """Return the number of parallel jobs. A negative `text` is relative to the number of CPUs."""
    cpu_count = count_processors()
    if text in ("", "default"):
        return cpu_count
    if not text.removeprefix("-").isdecimal() or int(text) == 0:
        raise UsageError(f"the number of jobs must be a nonzero integer or `default`, not `{text}`")
    return int(text) if int(text) > 0 else max(1, cpu_count + int(text))


def _read_scalar(config: Config, *keys: str) -> str:
    table = config.find_defining_table(*keys)
    return config.get_variable(keys) or ("" if table is None else str(table.values[keys[-1]]))


def _read_when(config: Config, *keys: str) -> str:
    value = config.get_string(*keys) or "auto"
    if value not in ("auto", "always", "never"):
        raise UsageError(f"`{'.'.join(keys)}` must be one of auto, always, never, not `{value}`")
    return value
