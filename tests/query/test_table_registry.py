"""Every mutable module-level table of the compiler is registered, so that `evict_crate` reaches it."""

import ast
import importlib
import re
from pathlib import Path

import rbuild
from rbuild.compiler.query.database import is_registered

PACKAGE_DIRECTORY = Path(rbuild.__file__).parent
MUTATORS = "append|extend|insert|add|update|setdefault"
EMPTY_CONTAINER = re.compile(r"\{\}|\[\]|(dict|list|set|deque|Counter|OrderedDict)\(\)|defaultdict\(.*")


def find_mutable_tables(source):
    """Return the globals that start empty or that a function adds to. A `NO_` prefix marks a shared empty constant."""
    statements, lines = ast.parse(source).body, source.split("\n")
    functions = "\n".join(
        "\n".join(lines[node.lineno - 1 : node.end_lineno])
        for node in statements
        if isinstance(node, ast.FunctionDef | ast.ClassDef)
    )
    names = []
    for node in statements:
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            name = ast.unparse(node.targets[0] if isinstance(node, ast.Assign) else node.target)
            is_empty = EMPTY_CONTAINER.fullmatch(ast.unparse(node.value)) and not re.match("_?NO_", name)
            mutation = rf"(?<![\w.]){re.escape(name)}(\.({MUTATORS})\(|\[[^\n=]*\] [+|]?= )"
            if is_empty or (name in functions and re.search(mutation, functions)):
                names.append(name)
    return names


def test_mutable_tables_are_detected():
    source = "A: Final = {}\nNO_B = []\nC = [0]\nD = {0: 0}\nE = [0]\ndef f(k):\n    C.append(E[k])\n    D[k] = 1\n"
    assert find_mutable_tables(source) == ["A", "C", "D"]


def test_every_mutable_table_is_registered():
    unregistered = []
    for path in (PACKAGE_DIRECTORY / "compiler").rglob("*.py"):
        module_name = ".".join(path.relative_to(PACKAGE_DIRECTORY.parent).with_suffix("").parts)
        for name in find_mutable_tables(path.read_text()):
            if not is_registered(getattr(importlib.import_module(module_name.removesuffix(".__init__")), name)):
                unregistered.append(f"{module_name}.{name}")
    assert unregistered == ["rbuild.compiler.query.database._REGISTRATIONS"], "use register_table or register_cache"
