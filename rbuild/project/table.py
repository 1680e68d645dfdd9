"""TOML tables with typed access. Every error message includes the file, the line and the key."""

from __future__ import annotations

import difflib
import functools
import os
import re
from collections.abc import Collection, Iterable, Iterator
from typing import Any, TypeVar

import tomli

from rbuild.errors import UsageError
from rbuild.project.reader import ProjectReader

T = TypeVar("T")
_TYPE_DESCRIPTIONS = {str: "a string", bool: "true or false", int: "an integer", list: "an array", dict: "a table"}


class TomlTable:
    def __init__(self, values: dict[str, Any], file: str = "", text: str = "", keys: tuple[str, ...] = ()) -> None:
        self.values = values
        self.file = file
        self._text = text
        self._keys = keys

    def __contains__(self, key: str) -> bool:
        return key in self.values

    def __iter__(self) -> Iterator[str]:
        return iter(self.values)

    def get_optional(self, key: str, value_type: type[T]) -> T | None:
        value = self.values.get(key)
        if value is None:
            return None
        for text in value if isinstance(value, list) else [value]:
            if isinstance(text, str) and "\0" in text:
                raise self.make_error(key, "must not contain a NUL character")
        if isinstance(value, value_type):
            return value
        raise self.make_error(key, f"must be {_TYPE_DESCRIPTIONS[value_type]}")

    def get(self, key: str, default: T) -> T:
        value = self.get_optional(key, type(default))
        return default if value is None else value

    def get_required(self, key: str, value_type: type[T]) -> T:
        value = self.get_optional(key, value_type)
        if value is None:
            raise self.make_error(key, "is missing")
        return value

    def get_choice(self, key: str, choices: Collection[str], default: str) -> str:
        value = self.get(key, default)
        if value != default and value not in choices:
            raise self.make_error(key, f"must be one of {', '.join(choices)}, not `{value}`")
        return value

    def get_strings(self, key: str) -> list[str]:
        values = self.get_optional(key, list) or []
        if not all(isinstance(value, str) for value in values):
            raise self.make_error(key, "must be an array of strings")
        return values

    def get_words(self, key: str) -> list[str]:
        """Return the array of strings under `key`. A single string is split at white space."""
        value = self.values.get(key)
        return value.split() if isinstance(value, str) else self.get_strings(key)

    def get_table(self, *keys: str) -> TomlTable:
        """Return the table under the path `keys`, or an empty table if there is none."""
        table = self
        for key in keys:
            table = table._make_child(key, table.get_optional(key, dict) or {})
        return table

    def get_tables(self, key: str) -> list[TomlTable]:
        values = self.get_optional(key, list) or []
        if not all(isinstance(value, dict) for value in values):
            raise self.make_error(key, f"must be an array of tables, written [[{key}]]")
        return [self._make_child(key, value) for value in values]

    def resolve_key(self, key: str) -> str:
        """Return `key` if this table has it, and otherwise its legacy form with underscores."""
        return key if key in self.values else key.replace("-", "_")

    def check_unknown_keys(self, candidates: Collection[str]) -> list[str]:
        unknown = (key for key in self.values if key.replace("_", "-") not in candidates)
        return [self.format_message(key, f"is not a known key{format_suggestion(key, candidates)}") for key in unknown]

    def make_error(self, key: str, problem: str) -> UsageError:
        return UsageError(self.format_message(key, problem))

    def reject_in_cargo_file(self, key: str, problem: str) -> None:
        """Raise the error that cargo reports for `key`, unless the file is a `build.toml`, whose format allows it."""
        if os.path.basename(self.file) != "build.toml":
            raise self.make_error(key, problem)

    def format_message(self, key: str, problem: str) -> str:
        return f"{self.file}:{self._find_line(key)}: `{'.'.join((*self._keys, key))}` {problem}"

    def _make_child(self, key: str, values: dict[str, Any]) -> TomlTable:
        return TomlTable(values, self.file, self._text, (*self._keys, key))

    def _find_line(self, key: str) -> int:
        """Return the line number of `key`. tomli keeps no positions, so this searches for each component of the key
        path in turn.
        """
        offset = 0
        for part in (*self._keys, key):
            pattern = re.compile(rf"""(?m)^[^#\n]*?(?<![\w-])({re.escape(part)})["']?\s*[.=\]]""")
            key_match = pattern.search(self._text[offset:])
            offset += key_match.end(1) if key_match else 0
        return self._text.count("\n", 0, offset) + 1


def read_table(reader: ProjectReader, path: str) -> TomlTable | None:
    data = reader.read(path)
    return None if data is None else parse_table(data, path)


@functools.lru_cache(maxsize=2048)
def parse_table(data: bytes, file: str) -> TomlTable:
    try:
        text = data.decode("utf-8-sig")
        return TomlTable(tomli.loads(text), file, text)
    except UnicodeDecodeError:
        raise UsageError(f"{file}: the file is not UTF-8") from None
    except tomli.TOMLDecodeError as error:
        raise UsageError(f"{file}:{error.lineno}:{error.colno}: {error.msg}") from None


def format_suggestion(word: str, candidates: Iterable[str]) -> str:
    nearest = difflib.get_close_matches(word, list(candidates), 1)
    return f"; did you mean `{nearest[0]}`?" if nearest else ""
