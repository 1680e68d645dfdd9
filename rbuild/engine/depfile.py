"""Dependency files: a plain one that both make and ninja read, and a fuller one each for the Make and doit rules."""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from rbuild.engine.cache.files import SYSTEM_LIBRARY_PREFIXES
from rbuild.errors import UsageError
from rbuild.store.digest import compute_key

FORMAT_VARIABLE = "RBUILD_DEP_INFO_FORMAT"  # set by the rules, to `make` or `json`

# make and ninja have no common quoting for these, and make would parse some as a recipe or an assignment.
_UNQUOTABLE = re.compile(r"""[\x00-\x1f;=|%*?\[\]\\<>`^]|^[~ ]|[)&: ]$""")
_ALWAYS_STALE = "rbuild-checks-the-remaining-inputs"
# rbuild sets the others itself, or they name no variable.
_CALLER_VARIABLE = re.compile(r"(?!CARGO_(PKG|MANIFEST|CRATE|BIN)_|OUT_DIR$)[\w.-]+", re.ASCII)


@dataclass
class ObservedInputs:
    """The files and variables that a command read. Paths are absolute."""

    files: dict[str, str]  # with their digests, which are empty for missing files
    variables: Iterable[str]  # a native result puts a crate's identity and a space before each name
    modification_times: dict[str, int] = field(default_factory=dict)
    is_always_dirty: bool = False

    def format_file(self, path: str, targets: list[str], directory: str, env: Mapping[str, str]) -> bytes:
        """Return the contents of the dependency file `path` for a caller in `directory` with the variables `env`."""
        names = sorted(set(filter(_CALLER_VARIABLE.fullmatch, (name.rpartition(" ")[2] for name in self.variables))))
        if env.get(FORMAT_VARIABLE) == "json":
            return json.dumps(vars(self) | {"variables": {name: compute_key(env.get(name)) for name in names}}).encode()
        present, missing = [_ALWAYS_STALE] * self.is_always_dirty, []
        for file, content_digest in sorted(self.files.items()):
            # As `name/.`, a directory matches no pattern rule such as `%: %.rs`.
            name = f"{file}{'.' * file.endswith('/')}".removeprefix(f"{directory}/")
            if not file.startswith(SYSTEM_LIBRARY_PREFIXES) and name not in targets:
                present += [name] * bool(content_digest)
                missing += [name] * (not content_digest and not os.path.isdir(file))
        text = format_depfile(targets, present)
        if env.get(FORMAT_VARIABLE) == "make":
            text += _format_make_checks(path, targets, missing, {name: env.get(name) for name in names})
        return os.fsencode(text)


def format_depfile(targets: Iterable[str], inputs: Iterable[str]) -> str:
    """Return a rule in which `targets` depend on `inputs`. Each input also gets an empty rule, so deleting it is not an
    error.

    An input whose name cannot be quoted is replaced by a file that never exists, so rbuild is always invoked.
    """
    targets = list(targets)
    if unquotable := next(filter(_UNQUOTABLE.search, targets), None):
        raise UsageError(f"a dependency file cannot name the output {unquotable!r}")
    names = dict.fromkeys(_ALWAYS_STALE if _UNQUOTABLE.search(path) else _quote_path(path) for path in inputs)
    return f"{' '.join(map(_quote_path, targets))}: {' '.join(names)}\n\n" + "".join(f"{name}:\n" for name in names)


def _format_make_checks(path: str, targets: list[str], missing: list[str], variables: dict[str, str | None]) -> str:
    """Return the rules through which `rust.mk` sees new files, changed flags and changed variables."""
    target_list = " ".join(map(_quote_path, targets))
    if _UNQUOTABLE.search(path):
        return f"{target_list}: rbuild-always\n"
    settings = _quote_path(f"{path}.settings")
    patterns = " ".join(re.sub(r"[^\w./+@-]+", "*", name, flags=re.ASCII) for name in missing)
    text = f"\n{target_list}: {settings} $(if $(wildcard {patterns}),rbuild-always)\n"
    if variables:
        # Only a shell sees which variables make exports. The values are hashed, since one may be a secret.
        entries = sorted(os.fsencode(f"{name}={value}\0") for name, value in variables.items() if value is not None)
        command = f"env -0 | grep -zE '^({'|'.join(variables).replace('.', '[.]')})=' | LC_ALL=C sort -z | sha256sum"
        text += f"{settings}: rbuild-check = {command} | grep -q {hashlib.sha256(b''.join(entries)).hexdigest()}\n"
    return text


def _quote_path(path: str) -> str:
    return re.sub(r"[ #:]", r"\\\g<0>", path).replace("$", "$$")
