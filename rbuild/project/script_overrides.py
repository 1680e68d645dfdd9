"""`[target.TRIPLE.LINKS]` tables of the configuration, which replace the build script of a `links` package."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from rbuild.project.table import TomlTable

_LIST_KEYS = """rustc-link-lib rustc-link-search rustc-cfg rustc-check-cfg rustc-link-arg rustc-link-arg-bins
    rustc-link-arg-tests rustc-link-arg-examples rustc-link-arg-benches rustc-link-arg-cdylib
    rustc-cdylib-link-arg""".split()
_REJECTED_KEYS = ("warning", "rerun-if-changed", "rerun-if-env-changed")


def read_script_overrides(tables: Sequence[TomlTable], triple: str) -> tuple[tuple[str, str], ...]:
    """Return each overridden `links` value with the equivalent script output. `tables` has the highest priority first."""
    lines: dict[str, list[str]] = {}
    for table in reversed(tables):
        section = table.get_table("target", triple)
        for links in section:
            if isinstance(section.values[links], dict):
                lines.setdefault(links, []).extend(_format_directives(section.get_table(links)))
    return tuple((links, "\n".join(lines[links])) for links in sorted(lines))


def _format_directives(table: TomlTable) -> Iterator[str]:
    for key in sorted(table):
        if key in _REJECTED_KEYS:
            raise table.make_error(key, "is not supported in a build script override")
        if key in _LIST_KEYS:
            yield from (f"cargo::{key}={value}" for value in table.get_strings(key))
        elif key == "rustc-flags":
            yield f"cargo::{key}={table.get_required(key, str)}"
        elif key == "rustc-env":
            variables = table.get_table(key)
            yield from (f"cargo::{key}={name}={variables.get_required(name, str)}" for name in variables)
        else:
            yield f"cargo::metadata={key}={table.get_required(key, str)}"
