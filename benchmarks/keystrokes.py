"""Times a change to an unsaved buffer until `rbuild lsp` publishes its borrow error, against saving the same text and
running `cargo check`, on published applications. Both check the default targets. Prints a Markdown table.
"""

from __future__ import annotations

import argparse
import asyncio
import os
import random
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from lsprotocol import types
from pygls.lsp.client import LanguageClient

from benchmarks.applications import APPLICATIONS, create_checkout
from benchmarks.scenarios import Times, Tool

_TIMEOUT_SECONDS = 900
_PAUSE_SECONDS = 0.5
_CARGO_ERROR_STATUS = 101


class _EditorBuffer:
    def __init__(self, client: LanguageClient, path: Path) -> None:
        self._client, self._uri, self._version = client, path.as_uri(), 0
        self._notifications: asyncio.Queue[types.PublishDiagnosticsParams] = asyncio.Queue()
        client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(lambda params: self._notifications.put_nowait(params))
        client.feature(types.WINDOW_LOG_MESSAGE)(lambda params: None)
        client.feature(types.WINDOW_SHOW_MESSAGE)(lambda params: print(params.message))

    async def set_text(self, text: str) -> list[str]:
        """Send `text` as the buffer's contents, and return the messages of its errors."""
        self._version += 1
        if self._version == 1:
            item = types.TextDocumentItem(self._uri, "rust", self._version, text)
            self._client.text_document_did_open(types.DidOpenTextDocumentParams(item))
        else:
            identifier = types.VersionedTextDocumentIdentifier(self._version, self._uri)
            changes = [types.TextDocumentContentChangeWholeDocument(text)]
            self._client.text_document_did_change(types.DidChangeTextDocumentParams(identifier, changes))
        while True:
            params = await asyncio.wait_for(self._notifications.get(), _TIMEOUT_SECONDS)
            if (params.uri, params.version) == (self._uri, self._version):
                return [
                    entry.message for entry in params.diagnostics if entry.severity == types.DiagnosticSeverity.Error
                ]


async def _measure_application(name: str, directory: Path, run_count: int) -> Times:
    application, root = APPLICATIONS[name], directory / name
    if not root.exists():
        create_checkout(name, root)
    toolchain = subprocess.check_output(["rustc", "--print=sysroot"], text=True).strip() + "/bin"
    env = os.environ | {"RBUILD_CACHE_DIR": str(directory / "cache"), "PATH": f"{toolchain}:{os.environ['PATH']}"}
    cargo, rbuild = (Tool(program, [], "", env, root) for program in (f"{toolchain}/cargo", "rbuild"))
    path = root / application.edited_crate / application.edited_file
    saved_text, anchor = path.read_text(), application.function_anchor
    cargo.time_command("check")
    rbuild.time_command("check")
    client = LanguageClient("benchmark", "1")
    buffer = _EditorBuffer(client, path)
    await client.start_io("rbuild", "lsp", "--package", name, "--bins", env=env, cwd=root)
    samples: list[Times] = []
    try:
        await client.initialize_async(types.InitializeParams(types.ClientCapabilities(), root_uri=root.as_uri()))
        client.initialized(types.InitializedParams())
        if errors := await buffer.set_text(saved_text):
            raise SystemExit(f"expected no errors in {path}, but rbuild reports {errors}")
        for _ in range(run_count + 1):  # the first is a warm-up
            variable = f"moved{random.randrange(1 << 30)}"
            statement = f"{{ let {variable} = String::new(); drop({variable}); drop({variable}); }}"
            text = saved_text.replace(anchor, f"{anchor}\n{statement}", 1)
            await asyncio.sleep(_PAUSE_SECONDS)
            start = time.perf_counter()
            errors = await buffer.set_text(text)
            rbuild_seconds = time.perf_counter() - start
            if len(errors) != 1 or variable not in errors[0]:
                raise SystemExit(f"expected one error about `{variable}`, but rbuild reports {errors}")
            path.write_text(text)
            samples.append((cargo.time_command("check", status=_CARGO_ERROR_STATUS), rbuild_seconds))
            path.write_text(saved_text)
    finally:
        path.write_text(saved_text)
        await client.shutdown_async(None)
        client.exit(None)
        await client.stop()  # type: ignore[no-untyped-call, unused-ignore]
        rbuild.run_command("rbuild", "server", "stop")
    cargo_times, rbuild_times = zip(*samples[1:])
    return statistics.median(cargo_times), statistics.median(rbuild_times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("applications", nargs="+", choices=APPLICATIONS)
    parser.add_argument("--runs", type=int, default=5, help="a figure is the median of this many changes")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the checkouts and builds here for the next run")
    args = parser.parse_args()
    print("| Application | Save and `cargo check`, ms | Keystroke and `rbuild lsp`, ms | Times as fast |")
    print("| --- | ---: | ---: | ---: |")
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = (args.keep or Path(temporary_directory)).resolve()
        directory.mkdir(parents=True, exist_ok=True)
        for name in args.applications:
            cargo, rbuild = asyncio.run(_measure_application(name, directory, args.runs))
            print(f"| {name} | {cargo * 1000:,.0f} | {rbuild * 1000:,.0f} | {cargo / rbuild:.1f} |")


if __name__ == "__main__":
    main()
