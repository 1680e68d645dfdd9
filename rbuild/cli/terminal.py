"""Prints status lines, messages and the progress bar to standard error."""

from __future__ import annotations

import contextlib
import io
import os
import sys
import threading
import time
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple, TextIO

from rbuild.errors import UsageError

if TYPE_CHECKING:
    from rbuild.cli.arguments import Options

_COLORS = {"error": "1;31", "warning": "1;33"}
_BAR_DELAY_SECONDS = 0.25  # avoids flicker and the import of rich in short builds
_BAR_PERIOD_SECONDS = 0.05


class TerminalSettings(NamedTuple):
    """The `[term]` table of cargo's configuration."""

    quiet: bool
    verbose: int
    color: str
    progress: str
    progress_width: int  # 0 for the terminal's width


class Terminal:
    def __init__(self, env: Mapping[str, str]) -> None:
        self.quiet = False
        self.verbose = 0  # the number of `-v` options
        self.is_interactive = os.isatty(2) and env.get("TERM") != "dumb"
        self.color = self._default_color = self.is_interactive and not env.get("NO_COLOR")
        self.is_progress_enabled = self.is_interactive
        self._progress_width = 0
        self._output_error = ""
        self.set_color_mode(env.get("CARGO_TERM_COLOR", ""))
        self._lock = threading.Lock()
        self._is_bar_visible = False
        self._next_redraw_time = time.monotonic() + _BAR_DELAY_SECONDS

    def configure(self, options: Options) -> None:
        self.quiet, self.verbose = options.quiet, options.verbose
        self.set_color_mode(options.color)

    def apply_settings(self, settings: TerminalSettings, options: Options) -> None:
        """Apply `settings`, except where `options` override them."""
        if not (options.quiet or options.verbose):
            self.quiet, self.verbose = settings.quiet, settings.verbose
        self.color = self._default_color
        self.set_color_mode(options.color or settings.color)
        self.is_progress_enabled = {"always": True, "never": False}.get(settings.progress, self.is_interactive)
        self._progress_width = settings.progress_width

    def check_output(self) -> None:
        """Raise if a write to standard output failed. A closed pipe is not a failure."""
        if self._output_error:
            raise UsageError(f"cannot write to standard output: {self._output_error}")

    def set_color_mode(self, mode: str) -> None:
        self.color = {"always": True, "never": False}.get(mode, self.color)

    def format_status(self, verb: str, text: str) -> str:
        return "" if self.quiet else f"{self._apply_style(f'{verb:>12}', '1;32')} {text}\n"

    def print_status(self, verb: str, text: str) -> None:
        self.write_stderr(self.format_status(verb, text))

    def format_message(self, level: str, text: str) -> str:
        return f"{self._apply_style(level, _COLORS.get(level, '1;36'))}: {text}\n"

    def print_message(self, level: str, text: str) -> None:
        self.write_stderr(self.format_message(level, text))

    def write_stderr(self, text: str) -> None:
        self._write_stream(sys.stderr, text)

    def write_stdout(self, text: str) -> None:
        self._write_stream(sys.stdout, text)

    def update_progress(self, activity: str, completed: int, total: int) -> None:
        if time.monotonic() >= self._next_redraw_time:
            line = self._render_progress_bar(activity.partition(" #")[0], completed, total)
            with self._lock, contextlib.suppress(OSError):
                os.write(2, f"\r{line}\x1b[K\r".encode(errors="replace"))
                self._is_bar_visible = True
            self._next_redraw_time = time.monotonic() + _BAR_PERIOD_SECONDS

    def close(self) -> None:
        if self._is_bar_visible:
            self._is_bar_visible = False
            with contextlib.suppress(OSError):
                os.write(2, b"\r\x1b[K")

    def _write_stream(self, stream: TextIO, text: str) -> None:
        if text:
            with self._lock:
                self.close()
                try:
                    stream.write(text)
                    stream.flush()
                except OSError as error:
                    if stream is sys.stdout and not isinstance(error, BrokenPipeError):
                        self._output_error = error.strerror or str(error)

    def _apply_style(self, text: str, style: str) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if self.color else text

    def _render_progress_bar(self, activity: str, completed: int, total: int) -> str:
        """Return the progress bar as one line. The cursor is not hidden, so a killed build leaves the terminal state
        intact.
        """
        from rich.console import Console
        from rich.progress_bar import ProgressBar
        from rich.table import Column, Table
        from rich.text import Text

        try:
            width = self._progress_width or os.get_terminal_size(2).columns or 80
        except OSError:
            return ""
        row = Table.grid(Column(width=12), Column(width=24), Column(no_wrap=True, ratio=1), padding=(0, 1), expand=True)
        bar = ProgressBar(total + 1, completed, complete_style="cyan")
        row.add_row(
            Text(f"{'Building':>12}", "bold cyan"), bar, Text(f"{completed}/{total} {activity}" if total else activity)
        )
        buffer = io.StringIO()
        Console(
            file=buffer, force_terminal=True, color_system="standard" if self.color else None, width=width - 1
        ).print(row)
        return buffer.getvalue().partition("\n")[0]
