"""Regenerates the table in docs/language.md from the call sites at which the compiler raises `UnsupportedError`."""

import ast
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
HEADER = "| Message | Stage |\n| --- | --- |\n"


def extract_message(node: ast.expr) -> str:
    if isinstance(node, ast.JoinedStr):
        return "".join(map(extract_message, node.values))
    return str(node.value) if isinstance(node, ast.Constant) else "…"


def iter_table_rows() -> Iterator[str]:
    for path in sorted(ROOT.glob("rbuild/compiler/*/**/*.py")):
        nodes = list(ast.walk(ast.parse(path.read_text())))
        assignments = [node for node in nodes if isinstance(node, ast.Assign)]
        for node in nodes:
            if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "UnsupportedError":
                message = node.args[0]
                if isinstance(message, ast.Name):  # the message is the variable's last assigned value
                    values = [a.value for a in assignments if ast.unparse(a.targets[0]) == message.id]
                    message = max((v for v in values if v.lineno < node.lineno), key=lambda v: v.lineno)
                yield f"| {extract_message(message)} | `{path.relative_to(ROOT).parts[2]}` |\n"


if __name__ == "__main__":
    page = ROOT / "docs/language.md"
    before, _, rest = page.read_text().partition(HEADER)
    page.write_text(
        before + HEADER + "".join(dict.fromkeys(iter_table_rows())) + "\n" + rest.lstrip("\n").partition("\n\n")[2]
    )
