"""`rbuild lsp`, driven by pytest-lsp's client with the capabilities of real editors."""

import asyncio
import contextlib
import fcntl
import json
import os
import random
import re
import subprocess
import sys
from pathlib import Path

import pytest
import pytest_lsp
from lsprotocol import types

from rbuild.lsp.conversion import Buffer, DiagnosticConverter

TIMEOUT_SECONDS = 280
PROJECT = """
//- Cargo.toml
#package app
[dependencies]
shapes = { path = "../shapes" }
//- build.rs
fn main() { std::fs::write(std::env::var("OUT_DIR").unwrap() + "/generated.rs", "const BASE: u32 = 1;").unwrap() }
//- src/main.rs
mod text;
include!(concat!(env!("OUT_DIR"), "/generated.rs"));
fn main() { print!("{} {}", text::get_text(), shapes::count_sides() + BASE) }
//- src/text.rs
pub fn get_text() -> String { String::from("saved") }
//- ../shapes/Cargo.toml
#package shapes
//- ../shapes/src/lib.rs
pub fn count_sides() -> u32 { 3 }
"""
BORROW_ERROR = """pub fn get_text() -> String {\r
    /* \U0001f980\u2028\u00e9 */ let text = String::new(); /* \U0001f980 */ text.push('x');\r
    text\r
}\r
"""


class Editor:
    def __init__(self, client):
        self.client, self.version = client, 0
        self.published_versions = {}

    def record_diagnostics(self, params):
        self.client.diagnostics[params.uri] = list(params.diagnostics)
        self.published_versions[params.uri] = params.version

    async def wait_until(self, condition):
        async with asyncio.timeout(TIMEOUT_SECONDS):
            while not condition():
                assert not [entry for entry in self.client.log_messages if entry.type == types.MessageType.Error]
                await asyncio.sleep(0.01)

    async def set_text(self, path, text, is_new=False):
        """Send `text` as the buffer of `path`, and return its diagnostics."""
        uri, self.version = path.as_uri(), self.version + 1
        if is_new:
            item = types.TextDocumentItem(uri, "rust", self.version, text)
            self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))
        else:
            identifier = types.VersionedTextDocumentIdentifier(uri=uri, version=self.version)
            changes = [types.TextDocumentContentChangeWholeDocument(text)]
            self.client.text_document_did_change(types.DidChangeTextDocumentParams(identifier, changes))
        await self.wait_until(lambda: self.published_versions.get(uri) == self.version)
        return self.client.diagnostics[uri]

    def close_buffer(self, path):
        identifier = types.TextDocumentIdentifier(path.as_uri())
        self.client.text_document_did_close(types.DidCloseTextDocumentParams(identifier))

    def get_codes(self, path):
        return [diagnostic.code for diagnostic in self.client.diagnostics.get(path.as_uri(), ())]

    async def list_actions(self, path, selection):
        identifier = types.TextDocumentIdentifier(path.as_uri())
        params = types.CodeActionParams(identifier, selection, types.CodeActionContext([]))
        return await self.client.text_document_code_action_async(params)


@contextlib.asynccontextmanager
async def open_editor(workspace, *options):
    client = pytest_lsp.LanguageClient()
    editor = Editor(client)
    client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(lambda params: editor.record_diagnostics(params))
    client.feature(types.WINDOW_LOG_MESSAGE)(lambda params: client.log_messages.append(params))
    client.feature(types.WINDOW_SHOW_MESSAGE)(lambda params: client.messages.append(params))
    client.feature(types.CLIENT_REGISTER_CAPABILITY)(lambda params: None)
    await client.start_io("rbuild", "lsp", *options, env=workspace.env, cwd="/")
    capabilities = pytest_lsp.client_capabilities("visual-studio-code")
    await client.initialize_session(types.InitializeParams(capabilities, root_uri=workspace.path.as_uri()))
    try:
        yield editor
    finally:
        await client.shutdown_session()
        await client.stop()


def get_offset(text, position):
    """Return the index in `text` of the UTF-16 `position`."""
    line_start = [0, *(match.end() for match in re.finditer(r"\r\n?|\n", text))][position.line]
    return line_start + len(text[line_start:].encode("utf-16-le")[: position.character * 2].decode("utf-16-le"))


def get_text(text, selection):
    return text[get_offset(text, selection.start) : get_offset(text, selection.end)]


def apply_action(text, action):
    (edits,) = action.edit.changes.values()
    for edit in sorted(edits, key=lambda edit: edit.range.start, reverse=True):
        text = text[: get_offset(text, edit.range.start)] + edit.new_text + text[get_offset(text, edit.range.end) :]
    return text


def find_files_with(marker, *directories):
    paths = (path for directory in directories for path in Path(directory).rglob("*") if path.is_file())
    return [path for path in paths if marker in path.read_bytes()]


@pytest.mark.asyncio
async def test_unsaved_buffers_are_checked_and_never_built(workspace):
    workspace.write(PROJECT).env["RBUILD_BACKEND"] = "native"
    main, text, script = workspace / "src/main.rs", workspace / "src/text.rs", workspace / "build.rs"
    library = workspace.path.with_name("shapes") / "src/lib.rs"
    assert workspace.run("rbuild run -q").stdout == "saved 4"
    async with open_editor(workspace) as editor:
        # The check needs neither the build's lock nor, for the functions that the build analyzed, the compiler.
        lock = os.open(workspace / "target/rbuild", os.O_RDONLY)
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert await editor.set_text(text, text.read_text(), is_new=True) == []
        os.close(lock)
        assert int(editor.client.log_messages[-1].message.split()[-1]) < 10

        (error,) = await editor.set_text(text, BORROW_ERROR)
        assert (error.code, error.severity) == ("E0596", types.DiagnosticSeverity.Error)
        assert get_offset(BORROW_ERROR, error.range.start) == BORROW_ERROR.index("text.push")
        (action,) = await editor.list_actions(text, error.range)
        fixed = apply_action(BORROW_ERROR, action)
        assert fixed == BORROW_ERROR.replace("let text", "let mut text")
        assert await editor.set_text(text, fixed) == []

        missing_import = fixed.replace("    text\r", "    drop(BTreeSet::<u8>::new()); text\r")
        (error,) = await editor.set_text(text, missing_import)
        fixed = apply_action(missing_import, (await editor.list_actions(text, error.range))[0])
        assert fixed.startswith("use std::collections::BTreeSet;\r\n")

        # A buffer outside the workspace causes an error in a file that is not open, until it is closed.
        assert await editor.set_text(text, fixed) == []
        await editor.set_text(library, "pub fn count_sides(_: u8) -> u32 { 3 }", is_new=True)
        await editor.wait_until(lambda: editor.get_codes(main) == ["E0061"])
        editor.close_buffer(library)
        await editor.wait_until(lambda: not editor.get_codes(main))

        assert await editor.set_text(workspace.path.with_name("stray.rs"), "fn (", is_new=True) == []
        assert await editor.set_text(workspace / "src/new.rs", "pub fn f() -> u8 { true }", is_new=True) == []
        await editor.set_text(main, main.read_text() + "pub mod new;", is_new=True)
        await editor.wait_until(lambda: editor.get_codes(workspace / "src/new.rs") == ["E0308"])
        editor.close_buffer(main)

        unsaved_script = 'fn main() { let unsaved_marker = std::fs::write("ran", ""); }'
        assert [entry.code for entry in await editor.set_text(script, unsaved_script, True)] == ["unused_variables"]
        await editor.set_text(text, 'pub fn get_text() -> String { let unsaved_marker = 1; "unsaved_marker".into() }')
        assert workspace.run("rbuild run -q").stdout == "saved 4"
        text.write_text(text.read_text().replace("saved", "edited"))
        assert workspace.run("rbuild run -q").stdout == "edited 4"

        workspace.run("rbuild server stop")
        assert [entry.code for entry in await editor.set_text(text, BORROW_ERROR)] == ["E0596"]
        assert editor.client.messages == []
    assert not (workspace / "ran").exists()
    assert find_files_with(b"unsaved_marker", workspace.path, workspace.env["RBUILD_CACHE_DIR"]) == []


@pytest.mark.asyncio
async def test_invalid_manifest_is_reported_once_and_recovered_from(workspace):
    workspace.write("//- Cargo.toml\n[package\n//- src/lib.rs\n")
    library = workspace / "src/lib.rs"
    async with open_editor(workspace, "--lib", "--stdio") as editor:
        await editor.set_text(library, "", is_new=True)
        await editor.set_text(library, " ")
        (message,) = editor.client.messages
        assert "Cargo.toml" in message.message
        workspace.write("//- Cargo.toml\n#package app")
        assert [entry.code for entry in await editor.set_text(library, "pub const A: u8 = ();")] == ["E0308"]


@pytest.mark.asyncio
async def test_only_saved_macros_run_without_a_server(workspace):
    workspace.write("""
        //- Cargo.toml
        #package app
        [workspace]
        [dependencies]
        macros = { path = "macros" }
        //- src/lib.rs
        pub fn get_number() -> u8 { macros::value!() }
        //- macros/Cargo.toml
        #package macros
        [lib]
        proc-macro = true
        //- macros/src/lib.rs
        use proc_macro::{Ident, Literal, Span, TokenStream, TokenTree};
        #[proc_macro] pub fn value(_: TokenStream) -> TokenStream { TokenTree::from(Literal::u8_suffixed(1)).into() }
    """)
    library, macros = workspace / "src/lib.rs", workspace / "macros/src/lib.rs"
    edited = macros.read_text().replace("Literal::u8_suffixed(1)", 'Ident::new("true", Span::call_site())')
    async with open_editor(workspace, "--no-server", "--lib") as editor:
        (warning,) = await editor.set_text(macros, edited, is_new=True)
        assert get_text(edited, warning.range) == "Literal"
        assert editor.get_codes(library) == []
        macros.write_text(edited)
        change = types.FileEvent(macros.as_uri(), types.FileChangeType.Changed)
        editor.client.workspace_did_change_watched_files(types.DidChangeWatchedFilesParams([change]))
        await editor.wait_until(lambda: editor.get_codes(library) == ["E0308"])
    workspace.run("rbuild clean")
    assert not (workspace / "target").exists()


@pytest.mark.rustc
def test_ranges_select_the_text_of_rustc_spans(tmp_path):
    generator = random.Random(1)
    fillers = ["\n", "\r\n", " ", "\t", "\f", "/* \U0001f980 */", "/* \u00e9\u2028 */", "/* \r */"]
    names = [f"missing_\u00e9{index}" for index in range(50)]
    source = "fn main() {" + "".join("".join(generator.choices(fillers, k=3)) + f"{name};" for name in names) + "}"
    path = tmp_path / "main.rs"
    path.write_bytes(source.encode())
    command = ["rustc", "--error-format=json", "--emit=metadata", "main.rs"]
    output = subprocess.run(command, cwd=tmp_path, capture_output=True).stderr
    messages = [message for message in map(json.loads, output.splitlines()) if message["spans"]]
    converter = DiagnosticConverter(
        {str(path): Buffer(path.as_uri(), 1, source)}, lambda text: len(text.encode("utf-16-le")) // 2, lambda _: True
    )
    results = [converter.convert_diagnostic(message, str(tmp_path), "") for message in messages]
    assert sorted(get_text(source, result.diagnostic.range) for result in results) == sorted(names)


def test_other_commands_do_not_import_pygls():
    modules = (
        "rbuild.cli.main, rbuild.cli.client_actions, rbuild.cli.daemon, rbuild.cli.lsp_command, rbuild.lsp.analysis"
    )
    code = f"import sys, {modules}; print([name for name in ('pygls', 'lsprotocol') if name in sys.modules])"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"
