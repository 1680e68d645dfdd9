"""The executables of procedural macro crates, and the message exchange of one call."""

from __future__ import annotations

import posixpath
from typing import Final, final

from mypy_extensions import mypyc_attr

from rbuild.compiler.expand import proc_macro_protocol
from rbuild.compiler.model.crate import CRATES, Crate
from rbuild.compiler.model.spans import ANCHOR_OFFSET_MASK, get_anchor, locate_span
from rbuild.compiler.query.database import register_table
from rbuild.compiler.query.engine import InputKind, revalidate_inputs
from rbuild.compiler.query.fingerprint import fingerprint_text
from rbuild.compiler.resolve.metadata.crate_files import CrateFiles, make_file_key
from rbuild.compiler.resolve.metadata.external_inputs import get_tracked_position, record_source_text_dependency
from rbuild.compiler.syntax.lexer import lex_fragment
from rbuild.compiler.syntax.tokens import ParseError


class ProcMacroError(Exception):
    """The macro's process exited or stopped responding. The message completes the sentence "the macro ..."."""


class ProcMacroTimeoutError(ProcMacroError):
    pass


@mypyc_attr(allow_interpreted_subclasses=True)
class ProcMacroServer:
    """The executable of one procedural macro crate. The build engine runs it and terminates it at its first impure
    operation.
    """

    def __init__(self, fingerprint: str) -> None:
        self.fingerprint = fingerprint

    def send(self, caller: Crate, message: bytes) -> None:
        """Send `message` to a server process that has the working directory and environment of `caller`."""
        raise NotImplementedError

    def receive(self) -> bytes:
        raise NotImplementedError

    def stop(self) -> int:
        """Terminate the process and return its exit status. The next `send` starts another."""
        raise NotImplementedError

    def create_unrestricted(self) -> ProcMacroServer:
        """Return the same executable with a process of its own, in which impure operations are allowed."""
        raise NotImplementedError


@final
class ProcMacroResult:
    """The final reply of a call and the accesses that the macro reported. Files are identified by their keys."""

    def __init__(self) -> None:
        self.reply = b""
        self.read_files: Final[list[str]] = []
        self.written_files: Final[list[str]] = []
        self.env_vars: Final[list[str]] = []
        self.depends_on_positions = False


@final
class _ProcMacroServerInput(InputKind):
    def compute_fingerprint(self, key: str) -> str:
        server = PROC_MACRO_SERVERS.get(key)
        return "" if server is None else server.fingerprint

    def describe(self, key: str) -> str:
        return f"the procedural macro crate `{key.rpartition('_')[0]}`"


PROC_MACRO_SERVERS: Final[dict[str, ProcMacroServer]] = register_table(
    "macro servers", {}
)  # keyed by the identity of the macro crate
WORKING_DIRECTORIES: Final[dict[str, str]] = register_table(
    "macro working directories", {}
)  # by the identity of a calling crate, if not the crate's directory
PROC_MACRO_SERVER_INPUT: Final = _ProcMacroServerInput("macro program")


def register_proc_macro_server(identity: str, server: ProcMacroServer) -> None:
    PROC_MACRO_SERVERS[identity] = server
    node = PROC_MACRO_SERVER_INPUT.find_node(identity)
    if node is not None:
        revalidate_inputs([node])


def get_proc_macro_fingerprints(crate: Crate) -> list[str]:
    """Return the fingerprints of the procedural macro executables reachable from `crate`."""
    macro_crates = [
        CRATES[identity] for identity in sorted(PROC_MACRO_SERVERS) if identity in CRATES and identity != crate.identity
    ]
    return [
        PROC_MACRO_SERVERS[other.identity].fingerprint for other in macro_crates if other.bit & crate.visible_crates
    ]


def call_proc_macro(
    server: ProcMacroServer, crate_files: CrateFiles, codec: proc_macro_protocol.TokenStreamCodec, request: bytes
) -> ProcMacroResult:
    """Send `request` to `server` and serve its callbacks until it replies. Raise `ProcMacroError` if the process fails."""
    caller = crate_files.crate
    directory = WORKING_DIRECTORIES.get(caller.identity, "")
    result = ProcMacroResult()
    server.send(caller, request)
    while True:
        result.reply = server.receive()
        kind, span_index, text = proc_macro_protocol.decode_first_frame(result.reply)
        if kind == proc_macro_protocol.LEX:
            try:
                server.send(caller, codec.encode_lex_reply(lex_fragment(text, 0, codec.contexts[0])))
            except ParseError:
                server.send(caller, proc_macro_protocol.encode_frame(proc_macro_protocol.FAILED))
        elif kind == proc_macro_protocol.DESCRIBE:
            result.depends_on_positions = True
            fields = ["", *_describe_span(codec.get_span(span_index))]
            server.send(
                caller,
                b"".join([proc_macro_protocol.encode_frame(proc_macro_protocol.DONE, field) for field in fields]),
            )
        elif kind == proc_macro_protocol.READ_FILE:
            key = make_file_key(caller, "", posixpath.join(directory, text))
            result.read_files.append(key)
            crate_files.read_untracked(key)  # read now, to detect an edit during the call
        elif kind == proc_macro_protocol.WRITE_FILE:
            result.written_files.append(make_file_key(caller, "", posixpath.join(directory, text)))
        elif kind == proc_macro_protocol.READ_VARIABLE:
            result.env_vars.append(text)
        else:
            return result


def _describe_span(span: int) -> list[str]:
    path, line, column = get_tracked_position(span)
    record_source_text_dependency(span)
    # The calls in one expansion of a `macro_rules!` share a position, but not a span.
    span_hash = fingerprint_text(f"{get_anchor(span).name} {span & ANCHOR_OFFSET_MASK}")[:8]
    debug_text = f"{path}:{line}:{column} ({span_hash})"
    location = locate_span(span)
    if location is None:
        return [path, "0", "0", "0", "0", "", debug_text]
    file, start, end = location
    end_line, end_column = file.get_line_and_column(end)
    return [path, str(line), str(column), str(end_line), str(end_column), file.text[start:end], debug_text]
