"""Definitions: the identity of everything that has a name or a body.

Invariant: a `Def` holds only what its path encodes, so it outlives every edit and can be compared with `is`. Its
current declaration is looked up in `resolve`.
"""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.model.crate import CRATES, Crate
from rbuild.compiler.query.database import CrateScoped, register_table

MODULE: Final = 0
STRUCT: Final = 1  # a tuple or unit struct is its own constructor; so is a variant
UNION: Final = 2
ENUM: Final = 3
VARIANT: Final = 4
TRAIT: Final = 5
IMPL: Final = 6
TYPE_ALIAS: Final = 7
ASSOC_TYPE: Final = 8
FN: Final = 9  # free, associated or foreign
CONST: Final = 10  # free or associated
STATIC: Final = 11
MACRO: Final = 12
BLOCK: Final = 13  # the scope of a block that declares items
ANON_CONST: Final = 14  # an array length, a const argument or a discriminant that is more than a literal or a name
INLINE_CONST: Final = 15  # `const { .. }`: analyzed with the enclosing body, like a closure
CLOSURE: Final = 16
COROUTINE: Final = 17
OPAQUE: Final = 18  # `impl Trait` in a return type, or the future of an `async fn`
GLOBAL_ASM: Final = 19

# A block or closure is a child of its function. Its tag ends in one of these for each inner body that encloses it.
IN_CLOSURE: Final = "+"
IN_CONSTANT: Final = "="


@final
class Def(CrateScoped):
    def __init__(self, crate: Crate, parent: Def | None, kind: int, name: str, disambiguator: str, path: str) -> None:
        self.crate: Final = crate
        self.parent: Final = parent
        self.kind: Final = kind
        self.name: Final = name  # empty if it has none
        self.disambiguator: Final = disambiguator  # a hash of an impl's header, or a closure's index
        self.path: Final = path  # stable across processes

    def get_crate_bits(self) -> int:
        return self.crate.bit

    def __repr__(self) -> str:
        return self.path


_DEFS: Final[dict[str, Def]] = register_table("definitions", {})


def get_root_def(crate: Crate) -> Def:
    definition = _DEFS.get(crate.identity)
    if definition is None:
        definition = Def(crate, None, MODULE, crate.name, "", crate.identity)
        _DEFS[crate.identity] = definition
    return definition


def get_child_def(parent: Def, kind: int, name: str, disambiguator: str = "") -> Def:
    path = parent.path + "/" + chr(65 + kind) + name
    if disambiguator:
        path += "#" + disambiguator
    definition = _DEFS.get(path)
    if definition is None:
        definition = Def(parent.crate, parent, kind, name, disambiguator, path)
        _DEFS[path] = definition
    return definition


def get_def_by_path(path: str) -> Def:
    """Return the interned definition for `path`, whether or not it currently exists. Its crate must be declared."""
    definition = _DEFS.get(path)
    if definition is not None:
        return definition
    parent, _, segment = path.rpartition("/")
    if not parent:
        return get_root_def(CRATES[path])
    name, _, disambiguator = segment[1:].partition("#")
    return get_child_def(get_def_by_path(parent), ord(segment[0]) - 65, name, disambiguator)


def format_def_path(path: str) -> str:
    """Return the definition path `path` in Rust syntax."""
    identity, *segments = path.split("/")
    names = [segment[1:].partition("#")[0] for segment in segments]
    return "::".join([identity.rpartition("_")[0] or identity, *filter(None, names)])
