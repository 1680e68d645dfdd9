"""The language server. It sends the open buffers to the analysis processes, and publishes their diagnostics.

One check runs at a time, and the changes that arrive meanwhile are checked together after it.
"""

from __future__ import annotations

import asyncio
import gc
import json
import os
import time
import traceback

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from rbuild import __version__
from rbuild.lsp.analysis_client import AnalysisClient
from rbuild.lsp.conversion import Buffer, ConvertedDiagnostic, DiagnosticConverter
from rbuild.lsp.messages import TARGET_DIRECTORY_NAME, CheckReply
from rbuild.lsp.projects import ProjectLocation, is_inside, list_projects

_CHANGE_METHODS = (
    types.TEXT_DOCUMENT_DID_OPEN,
    types.TEXT_DOCUMENT_DID_CHANGE,
    types.TEXT_DOCUMENT_DID_SAVE,
    types.TEXT_DOCUMENT_DID_CLOSE,
    types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS,
)
_WATCHED_PATTERNS = ("**/*.rs", "**/Cargo.toml", "**/Cargo.lock", "**/build.toml")


def run_language_server(argv: list[str], env: dict[str, str], cwd: str, manifest: str) -> int:
    """Serve on the standard streams. `argv` is the command line, and `manifest` the only project to check, if any."""
    gc.enable()  # a request without the server disables it
    _Session(argv, env, cwd, manifest).server.start_io()
    return 0


class _Session:
    def __init__(self, argv: list[str], env: dict[str, str], cwd: str, manifest: str) -> None:
        # pygls applies incremental changes to lines that also end at form feeds and U+2028, unlike the protocol's.
        self.server = LanguageServer("rbuild", __version__, text_document_sync_kind=types.TextDocumentSyncKind.Full)
        self._argv, self._env, self._cwd, self._manifest = argv, env, cwd, manifest
        self._clients: dict[str, AnalysisClient] = {}  # by manifest
        self._failures: dict[str, str] = {}  # the last one shown, by manifest
        self._checked_buffers: dict[str, Buffer] = {}
        self._results: dict[str, list[ConvertedDiagnostic]] = {}  # by URI
        self._published: dict[str, types.PublishDiagnosticsParams] = {}
        self._has_changes = False
        self._check_task: asyncio.Task[None] | None = None
        # pygls sets attributes on a handler, which a bound method does not allow.
        for method in _CHANGE_METHODS:
            self.server.feature(method)(lambda params: self._schedule_check())
        self.server.feature(types.WORKSPACE_DID_CHANGE_WATCHED_FILES)(lambda params: self._on_files_changed(params))
        self.server.feature(types.INITIALIZED)(lambda params: self._register_watchers())
        options = types.CodeActionOptions(code_action_kinds=[types.CodeActionKind.QuickFix])
        self.server.feature(types.TEXT_DOCUMENT_CODE_ACTION, options)(lambda params: self._list_actions(params))

    def _register_watchers(self) -> None:
        workspace = self.server.client_capabilities.workspace
        if workspace and workspace.did_change_watched_files and workspace.did_change_watched_files.dynamic_registration:
            options = {"watchers": [{"globPattern": pattern} for pattern in _WATCHED_PATTERNS]}
            registration = types.Registration("sources", types.WORKSPACE_DID_CHANGE_WATCHED_FILES, options)
            self.server.client_register_capability(types.RegistrationParams([registration]))

    def _on_files_changed(self, params: types.DidChangeWatchedFilesParams) -> None:
        # A build script that runs in every check would otherwise cause the next one.
        if any(f"/rbuild/{TARGET_DIRECTORY_NAME}/" not in change.uri for change in params.changes):
            self._schedule_check()

    def _list_actions(self, params: types.CodeActionParams) -> list[types.CodeAction]:
        if self._get_buffers() != self._checked_buffers:  # the edits would apply to other text
            return []
        return [
            action
            for result in self._results.get(params.text_document.uri, ())
            if result.diagnostic.range.start <= params.range.end and params.range.start <= result.diagnostic.range.end
            for action in result.actions
        ]

    def _get_buffers(self) -> dict[str, Buffer]:
        return {
            os.path.realpath(document.path): Buffer(document.uri, document.version, document.source)
            for document in self.server.workspace.text_documents.values()
            if document.uri.startswith("file:")
        }

    def _schedule_check(self) -> None:
        self._has_changes = True
        if self._check_task is None or self._check_task.done():
            self._check_task = asyncio.create_task(self._check_until_current())

    async def _check_until_current(self) -> None:
        while self._has_changes:
            self._has_changes = False
            try:
                await self._check_buffers(self._get_buffers())
            except Exception:
                self._log_message(types.MessageType.Error, f"internal error: {traceback.format_exc()}")

    def _list_projects(self, paths: list[str]) -> list[ProjectLocation]:
        if self._manifest:
            return [ProjectLocation(self._manifest, os.path.dirname(self._manifest))]
        workspace = self.server.workspace
        folders = [to_fs_path(folder.uri) for folder in workspace.folders.values()] or [
            workspace.root_path or self._cwd
        ]
        return list_projects(paths, [os.path.realpath(folder) for folder in folders if folder], self._env)

    async def _check_buffers(self, buffers: dict[str, Buffer]) -> None:
        replies: dict[str, CheckReply] = {}
        directories: set[str] = set()
        for manifest, package_directory in self._list_projects(list(buffers)):
            if manifest not in replies and package_directory not in directories:
                replies[manifest] = await self._check_project(manifest, buffers)
                directories.update(map(os.path.realpath, replies[manifest].package_directories))
        converter = DiagnosticConverter(
            buffers,
            self.server.workspace.position_codec.client_num_units,
            lambda path: path in buffers or is_inside(path, directories),
        )
        # A library and its tests have the same diagnostics.
        unique = {
            json.dumps([directory, message["message"], message["spans"]]): (message, directory, manifest)
            for manifest, reply in replies.items()
            for directory, message in reply.diagnostics
        }
        self._checked_buffers, self._results = buffers, {buffer.uri: [] for buffer in buffers.values()}
        for arguments in unique.values():
            result = converter.convert_diagnostic(*arguments)
            self._results.setdefault(result.uri, []).append(result)
        self._publish_results({buffer.uri: buffer.version for buffer in buffers.values()})

    async def _check_project(self, manifest: str, buffers: dict[str, Buffer]) -> CheckReply:
        if manifest not in self._clients:
            arguments = ["--analysis-process", "-C", os.path.dirname(manifest), "--manifest-path", manifest]
            self._clients[manifest] = AnalysisClient([*self._argv, *arguments], self._env)
        start = time.perf_counter()
        reply = await self._clients[manifest].check_buffers({path: buffer.text for path, buffer in buffers.items()})
        summary = f"in {time.perf_counter() - start:.3f} s, functions analyzed: {reply.functions_analyzed}"
        self._log_message(types.MessageType.Log, f"checked {manifest} {summary}")
        if reply.failure and reply.failure != self._failures.get(manifest):
            message = f"rbuild cannot check all of {manifest}: {reply.failure}"
            self.server.window_show_message(types.ShowMessageParams(types.MessageType.Warning, message))
        self._failures[manifest] = reply.failure
        return reply

    def _publish_results(self, versions: dict[str, int | None]) -> None:
        for uri in [*(self._published.keys() - self._results.keys()), *self._results]:
            diagnostics = [result.diagnostic for result in self._results.get(uri, ())]
            params = types.PublishDiagnosticsParams(uri, diagnostics, versions.get(uri))
            if params != self._published.pop(uri, None):
                self.server.text_document_publish_diagnostics(params)
            if uri in self._results:
                self._published[uri] = params

    def _log_message(self, level: types.MessageType, text: str) -> None:
        self.server.window_log_message(types.LogMessageParams(level, text))
