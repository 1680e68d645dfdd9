"""Invokes procedural macros and tracks the inputs of their expansions.

A pure expansion depends on the macro's executable, its input tokens, and the files, environment variables and spans
that the macro read. It is cached under those inputs. Once a call proves impure, all calls of that executable in the crate go
through the crate's transcript.
"""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.expand import proc_macro_protocol
from rbuild.compiler.expand.cfg import find_attribute
from rbuild.compiler.model.diagnostic import UnsupportedError
from rbuild.compiler.model.spans import EXPANDED
from rbuild.compiler.query.database import register_cache
from rbuild.compiler.query.engine import record_dependency
from rbuild.compiler.query.fingerprint import fingerprint_bytes
from rbuild.compiler.resolve.metadata.crate_files import CrateFiles
from rbuild.compiler.resolve.metadata.external_inputs import read_tracked_env_var, read_tracked_file
from rbuild.compiler.resolve.metadata.model import DefMap, ImpureCall, ItemData
from rbuild.compiler.resolve.proc_macros.server import (
    PROC_MACRO_SERVER_INPUT,
    PROC_MACRO_SERVERS,
    ProcMacroError,
    ProcMacroResult,
    ProcMacroServer,
    ProcMacroTimeoutError,
    call_proc_macro,
)
from rbuild.compiler.resolve.proc_macros.transcripts import IMPURE_REPLIES_INPUT, get_transcript
from rbuild.compiler.syntax.ast import Attr
from rbuild.compiler.syntax.tokens import ROOT_CONTEXTS, ParseError, ProcMacroCallError, SyntaxContext, Token

_MAX_CACHED_EXPANSIONS: Final = 20_000


@final
class _CachedExpansion:
    def __init__(self, crate_files: CrateFiles, result: ProcMacroResult) -> None:
        self.reply: Final = result.reply
        self.files: Final = {key: read_tracked_file(crate_files, key) for key in result.read_files}
        self.env_vars: Final = {name: _read_macro_env_var(crate_files, name) for name in result.env_vars}
        self.depends_on_positions: Final = result.depends_on_positions

    def is_valid(self, crate_files: CrateFiles) -> bool:
        """Return whether the inputs are unchanged. Reading them also records them as dependencies of the caller."""
        file_matches = [read_tracked_file(crate_files, key) == data for key, data in self.files.items()]
        env_var_matches = [_read_macro_env_var(crate_files, name) == value for name, value in self.env_vars.items()]
        return not self.depends_on_positions and False not in file_matches and False not in env_var_matches


def _read_macro_env_var(crate_files: CrateFiles, name: str) -> str | None:
    if crate_files.is_collecting:
        crate_files.proc_macro_env_vars.add(name)
    return read_tracked_env_var(crate_files, name)


_EXPANSION_CACHE: Final[dict[tuple[str, str, bytes], _CachedExpansion]] = register_cache("macro expansions", {})


def find_proc_macro_attribute(attrs: list[Attr]) -> Attr | None:
    """Return the attribute in `attrs` that declares a function as a procedural macro, or None."""
    for attr in attrs:
        if attr.name in ("proc_macro", "proc_macro_derive", "proc_macro_attribute"):
            return attr
    return None


def get_helper_attributes(macro: ItemData) -> list[str]:
    derive = find_attribute(macro.attrs, "proc_macro_derive")
    helpers = None if derive is None else find_attribute(derive.args[1:], "attributes")
    return [] if helpers is None else [helper.name for helper in helpers.args]


def expand_proc_macro(
    crate_files: CrateFiles,
    unit: DefMap | None,
    macro: ItemData,
    inputs: list[list[Token]],
    span: int,
    call_site: SyntaxContext,
) -> list[Token]:
    """Return the expansion of `macro` for `inputs`. `unit` is the `DefMap` that contains the call.

    If `unit` is None, the result must not be cached, and an impure call runs in its own process.
    """
    macro_crate = macro.item.crate
    record_dependency(PROC_MACRO_SERVER_INPUT.get_node(macro_crate.identity))
    server = PROC_MACRO_SERVERS.get(macro_crate.identity)
    if server is None or macro_crate is crate_files.crate:
        raise ParseError("can't use a procedural macro from the same crate that defines it", span)
    mixed_site = SyntaxContext(macro_crate.edition, macro_crate, ROOT_CONTEXTS[macro_crate.edition], macro.item)
    codec = proc_macro_protocol.TokenStreamCodec(
        span | EXPANDED, call_site.with_edition(macro_crate.edition), mixed_site
    )
    request = codec.encode_request(macro.item.name, inputs)
    transcript = get_transcript(crate_files.crate)
    if unit is not None:
        record_dependency(IMPURE_REPLIES_INPUT.get_node(f"{crate_files.crate.identity}|{unit.get_unit_name()}"))
    is_known_impure = server.fingerprint in transcript.programs
    reply = (
        proc_macro_protocol.encode_frame(proc_macro_protocol.IMPURE)
        if is_known_impure
        else _run_pure_call(crate_files, server, codec, request)
    )
    kind, _, message = proc_macro_protocol.decode_first_frame(reply)
    if kind == proc_macro_protocol.IMPURE:
        if unit is None:
            process = server.create_unrestricted()
            reply = run_impure_call(process, crate_files, codec, request).reply
            process.stop()
        else:
            if transcript.is_open and not is_known_impure:
                transcript.programs[server.fingerprint] = message
            reply = _lookup_reply(unit, macro, codec, request)
            if not reply:  # an attribute keeps its item until the call has run, so that nested calls are discovered
                return inputs[1] if len(inputs) == 2 else []
        kind, _, message = proc_macro_protocol.decode_first_frame(reply)
    if kind == proc_macro_protocol.TERMINATED:
        raise ProcMacroCallError(f"the procedural macro `{macro.item.name}` {message}", span)
    if kind == proc_macro_protocol.FAILED:
        raise ProcMacroCallError("proc macro panicked" + (f": {message}" if message else ""), span)
    return codec.decode_tokens(reply)


def _run_pure_call(
    crate_files: CrateFiles, server: ProcMacroServer, codec: proc_macro_protocol.TokenStreamCodec, request: bytes
) -> bytes:
    """Return the reply, which is `IMPURE` if the call cannot be completed as a pure one."""
    key = (server.fingerprint, crate_files.crate.identity, request)
    expansion = _EXPANSION_CACHE.get(key)
    if expansion is not None and expansion.is_valid(crate_files):
        return expansion.reply
    try:
        result = call_proc_macro(server, crate_files, codec, request)
    except ProcMacroError as macro_error:  # the cause may be the machine's load, so the error must not be cached
        if isinstance(macro_error, ProcMacroTimeoutError):
            get_transcript(crate_files.crate).timeouts[request] = proc_macro_protocol.encode_frame(
                proc_macro_protocol.TERMINATED, str(macro_error)
            )
        return proc_macro_protocol.encode_frame(proc_macro_protocol.IMPURE, str(macro_error))
    if result.reply[0] == proc_macro_protocol.IMPURE:
        server.stop()
    else:
        if len(_EXPANSION_CACHE) == _MAX_CACHED_EXPANSIONS:
            _EXPANSION_CACHE.clear()
        _EXPANSION_CACHE[key] = _CachedExpansion(crate_files, result)
    return result.reply


def _lookup_reply(unit: DefMap, macro: ItemData, codec: proc_macro_protocol.TokenStreamCodec, request: bytes) -> bytes:
    """Register the call in `unit`, and return its reply from the transcript, or empty bytes if it has not run yet."""
    request_key = f"{macro.item.crate.identity} {fingerprint_bytes(request)}"
    occurrence = unit.impure_call_counts.get(request_key, 0)
    unit.impure_call_counts[request_key] = occurrence + 1
    call = ImpureCall(unit.get_unit_name(), f"{request_key} {occurrence}", macro.item, codec, request)
    unit.impure_calls.append(call)
    transcript = get_transcript(unit.crate_data.crate)
    reply = transcript.replies.get(call.unit, {}).get(call.key, b"")
    if not reply and not transcript.is_open:
        raise UnsupportedError(
            f"a call of the impure procedural macro `{macro.item.name}` in this position", codec.spans[0]
        )
    return reply


def run_impure_call(
    process: ProcMacroServer, crate_files: CrateFiles, codec: proc_macro_protocol.TokenStreamCodec, request: bytes
) -> ProcMacroResult:
    try:
        return call_proc_macro(process, crate_files, codec, request)
    except ProcMacroError as macro_error:
        result = ProcMacroResult()
        result.reply = proc_macro_protocol.encode_frame(proc_macro_protocol.TERMINATED, str(macro_error))
        return result
