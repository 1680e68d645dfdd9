"""`rbuild fix`: what it rewrites, and what it must leave alone."""

import random
import re

import pytest

from rbuild.cli.source_fixes import Replacement, SourceWriter, apply_fixes, drop_conflicting_fixes
from rbuild.errors import UsageError

MANIFEST = "//- Cargo.toml\n#package app\n//- .gitignore\n/target\nCargo.lock\n//- src/main.rs\n"
COMMIT = "git -c user.name=test -c user.email=test@example.com commit -qm test"


def test_fix_preserves_encoding_and_respects_version_control(project):
    project.write(MANIFEST)
    path = project / "src/main.rs"
    source = "\ufeff// é\r\nfn main() {\r\n    let items = vec![1];\r\n    items.push(2)\r\n    items.push(3);\r\n}\r\n"
    path.write_bytes(source.encode())
    path.chmod(0o664)
    assert "--allow-no-vcs" in project.run("rbuild fix", status=2).stderr
    project.run("git init -q")
    assert "src/ (dirty)" in project.run("rbuild fix --allow-staged", status=2).stderr
    project.run("git add .")
    assert "src/main.rs (staged)" in project.run("rbuild fix", status=2).stderr
    assert path.read_bytes() == source.encode()
    project.run(COMMIT)
    assert "Fixed src/main.rs (2 fixes)" in project.run("rbuild fix").stderr
    assert path.read_bytes() == source.replace("let", "let mut").replace("(2)", "(2);").encode()
    assert path.stat().st_mode & 0o777 == 0o664


def test_fix_reverts_when_errors_remain(workspace):
    source = "fn main() { let items = vec![1]; items.push(2); other(); }\nfn other() { missing(); }\n"
    workspace.write(MANIFEST + source)
    assert "no file was changed" in workspace.run("rbuild fix --backend native --allow-no-vcs", status=1).stderr
    assert (workspace / "src/main.rs").read_text() == source
    workspace.run("rbuild fix --backend native --allow-no-vcs --broken-code", status=1)
    assert (workspace / "src/main.rs").read_text() == source.replace("let", "let mut")


def test_fix_omits_suggestion_that_breaks_another_target(project):
    """`mut` is unused in the program, but its tests need it."""
    source = "fn main() { let mut a = 1; #[cfg(test)] { a += 1; } let mut b = 2; assert!(a <= b); }\n"
    project.write(MANIFEST + source).run("rbuild fix --allow-no-vcs")
    assert (project / "src/main.rs").read_text() == source.replace("mut b", "b")


def test_fix_removes_unused_code(workspace):
    workspace.write(MANIFEST)
    (workspace / "src/main.rs").write_text(
        "use std::fmt;\nuse std::{io, mem::{swap, take}, ops, str};\n\n"
        "fn main() {\n    let mut count = (1);\n    let mut other = take(&mut count);\n    assert!(other > 0);\n}\n"
    )
    assert "warning" not in workspace.run("rbuild fix --backend native --allow-no-vcs").stderr
    text = (workspace / "src/main.rs").read_text()
    assert re.sub("[{}]", "", text.partition("\n")[0]) == "use std::mem::take;"
    assert "    let mut count = 1;\n    let other = take(&mut count);\n" in text


def test_concurrent_edit_is_not_overwritten(tmp_path):
    path = tmp_path / "lib.rs"
    path.write_text("old")
    writer = SourceWriter()
    writer.track_file(str(path))
    path.write_text("edited")
    with pytest.raises(UsageError, match="was modified"):
        writer.write_files({str(path): b"fixed"})
    assert path.read_text() == "edited"


@pytest.mark.parametrize("seed", range(20))
def test_overlapping_fixes_keep_all_other_bytes(seed):
    generator = random.Random(seed)
    data = bytes(range(128, 192))
    starts = [generator.randrange(60) for _ in range(30)]
    fixes = drop_conflicting_fixes((Replacement("a", start, start + generator.randrange(5), "x"),) for start in starts)
    replaced = [offset for (edit,) in fixes for offset in range(edit.start, edit.end)]
    result = apply_fixes({"a": data}, fixes)["a"]
    assert len(replaced) == len(set(replaced))
    assert result.count(b"x") == len(fixes)
    assert result.replace(b"x", b"") == bytes(byte for offset, byte in enumerate(data) if offset not in replaced)
