"""How rejected programs are reported, where a fixture cannot express it."""

import re


def compile_source(workspace, source, status):
    (workspace / "main.rs").write_text(source)
    return workspace.run("rbuild compile --backend native main.rs --edition 2021 -o program", status=status).stderr


def test_unknown_intrinsic_is_error(workspace):
    assert "E0425" in compile_source(workspace, "use std::arch::x86_64::*; fn main() { _mm512_missing(); }", 1)


def test_macro_error_location_after_edit(workspace):
    source = 'macro_rules! byte {\n    () => { let _: u8 = "a"; };\n}\nfn main() {\n    byte!();\n}\n'
    for blank_line_count in (0, 2):
        stderr = compile_source(workspace, "\n" * blank_line_count + source, 1)
        assert f"--> main.rs:{2 + blank_line_count}:25" in stderr
        assert re.search(rf"{5 + blank_line_count} \|     byte!\(\);\n +\|     -{{7}} in this macro invocation", stderr)


def test_unclosed_brace_located_by_indentation(workspace):
    stderr = compile_source(workspace, "fn main() {\n    if true {\n        return;\n}\nfn other() {\n}\n", 1)
    assert re.search(r"2 \|     if true \{\n +\| +- this delimiter might not be properly closed", stderr)
