"""The action cache: outputs, keyed by the inputs that the action was observed to read.

An action's inputs are known only after it has run, so a lookup has two steps. The action's key maps to a few *input
manifests*, which list files and variables. The key and the current contents of a manifest's inputs map to the result.
Both entries are JSON, and their only absolute paths are those of libraries outside the project and of files that a
source names by an absolute path, so they are valid in
another checkout or on another machine.
"""

from __future__ import annotations

import functools
import json
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from rbuild.engine.cache.files import FileCache
from rbuild.project.reader import list_ancestors
from rbuild.store.atomic import write_atomically
from rbuild.store.digest import compute_key, digest_bytes
from rbuild.store.local import Store
from rbuild.store.remote import RemoteCache

_MAX_MANIFESTS = 8
MACRO_RUN_VARIABLE = "=macro-run"  # its value is the token of a crate's `MacroRun`, while that is current
_PSEUDO_VARIABLE_CHANGES = {
    MACRO_RUN_VARIABLE: "its impure procedural macros must run again",
    "=environment": "the environment changed, and a procedural macro lists it",
    "=directory": "the working directory changed, and a procedural macro reads it",
}
_SHORT_LIVED_SUFFIX = " short-lived"


@dataclass
class Action:
    key: str
    get_file_digest: Callable[[str], str]
    get_variable: Callable[[str], str | None]
    is_shared: bool = True  # through the remote cache
    miss_cause: str = "it was not built before with these settings"


@dataclass
class ActionResult:
    files: dict[str, str]  # absolute path -> digest
    variables: list[str]
    outputs: dict[str, str] = field(default_factory=dict)  # name -> digest
    details: dict[str, Any] = field(default_factory=dict)
    is_short_lived: bool = False  # cheap to rebuild, so the action's next short-lived result replaces it
    link_inputs: frozenset[str] = frozenset()  # encoded as absolute paths if they are outside the project
    pinned_files: frozenset[str] = frozenset()  # read by an absolute path, so another checkout reads these very files


# Every edit looks up each build script and procedural macro among its dependencies again.
_RECENT_RESULTS: dict[tuple[str, str, str, str], tuple[ActionResult, dict[str, str]]] = {}


class PathPrefixMap:
    """Maps directories whose location differs between checkouts and machines to stable prefixes.

    Decoding an encoded path returns the original string, so symbolic links and `..` are resolved again at every check.
    """

    def __init__(self, root: str, named_directories: Mapping[str, str]) -> None:
        self.root = root
        self.build_root = named_directories.get("build", "")
        self.immutable_prefixes = tuple(
            f"{directory}/" for directory in named_directories.values()
        )  # of outputs and downloaded sources
        self._directories = {compute_key(name)[:8]: directory for name, directory in named_directories.items()} | {
            "": root
        }
        parents = {f"^{depth}": parent.rstrip("/") for depth, parent in enumerate(list_ancestors(root))}
        self._prefixes = self._directories | parents
        self.fingerprint = compute_key(list(self._directories.items()))
        self.encode_path = functools.cache(self._encode_path)
        self.decode_path = functools.cache(self._decode_path)

    def _encode_path(self, path: str, is_link_input: bool = False) -> str:
        for prefix_id, prefix in (self._directories if is_link_input else self._prefixes).items():
            if path.startswith(f"{prefix}/"):
                return f"{prefix_id}:{path[len(prefix) + 1 :]}"
        return os.path.join(self.root, path)

    def _decode_path(self, name: str) -> str:
        if name.startswith("/"):
            return name
        prefix_id, _, relative = name.partition(":")
        return f"{self._prefixes.get(prefix_id, '/dev/null')}/{relative}"

    def remap_prefixes(self, text: str) -> str:
        for name, directory in self._directories.items():
            text = text.replace(directory, f"\0{name}")
        return text

    def format_path(self, path: str) -> str:
        return path.removeprefix(f"{self.root}/")


class ActionCache:
    def __init__(
        self, store: Store, files: FileCache, path_prefixes: PathPrefixMap, remote: RemoteCache | None = None
    ) -> None:
        self.path_prefixes = path_prefixes
        self.remote = remote
        self.variables_read: set[str] = set()  # by the results that this build reused or produced
        self._store = store
        self._files = files
        # Results from a remote cache that the project configured must not be visible to other projects.
        self._namespace = remote.address if remote and not remote.is_user_configured else ""

    def find_result(self, action: Action) -> ActionResult | None:
        memo_key = (self._store.directory, self._namespace, self.path_prefixes.fingerprint, action.key)
        if memo_key in _RECENT_RESULTS:
            result, values = _RECENT_RESULTS[memo_key]
            are_files_unchanged = list(map(action.get_file_digest, result.files)) == list(result.files.values())
            if are_files_unchanged and _hash_variables(action, result.variables) == values:
                self.variables_read.update(values)
                return result
            del _RECENT_RESULTS[memo_key]
        stored_result = self._search_manifests(action)
        if stored_result is not None:
            self.variables_read.update(stored_result.variables)
            _RECENT_RESULTS[memo_key] = (stored_result, _hash_variables(action, stored_result.variables))
        return stored_result

    def _search_manifests(self, action: Action) -> ActionResult | None:
        manifests = json.loads(self._store.read_entry(self._namespace + action.key) or "[]")
        for manifest in manifests:
            current = self._refresh_manifest(action, manifest)
            entry = self._store.read_entry(self._namespace + _compute_result_key(action, current))
            if entry is not None:
                return self._decode_result(current, entry)
            if manifest is manifests[0]:
                action.miss_cause = self._describe_difference(manifest, current)
        return self._download_result(action) if self.remote and action.is_shared else None

    def restore_output(self, result: ActionResult, name: str, path: str, executable: bool) -> bool:
        """Write the output `name` of `result` to `path`, unless it is already there. Return False if the store lacks
        it.
        """
        expected_digest = result.outputs.get(name, "")
        if (
            expected_digest
            and self._files.get_artifact_digest(path) == expected_digest
            and (not executable or os.access(path, os.X_OK))
        ):
            return True
        data = self._store.get_blob(expected_digest)
        if data is None:
            _RECENT_RESULTS.clear()
        else:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            write_atomically(path, data, 0o777 if executable else 0o666)
        return data is not None

    def save_result(self, action: Action, result: ActionResult, outputs: Mapping[str, bytes]) -> None:
        files = {
            self.path_prefixes.encode_path(path, path in result.link_inputs): value
            for path, value in result.files.items()
        }
        immutable_prefixes = self.path_prefixes.immutable_prefixes
        files |= {path: result.files[path] for path in result.pinned_files if not path.startswith(immutable_prefixes)}
        manifest = {
            "files": dict(sorted(files.items())),
            "variables": _hash_variables(action, sorted(result.variables)),
        }
        if result.is_short_lived:
            self._remove_short_lived(action)
            self._store.write_entry(
                self._namespace + action.key + _SHORT_LIVED_SUFFIX, _compute_result_key(action, manifest).encode()
            )
        entry = self._write_entries(action, manifest, result.details, outputs)
        if self.remote and self.remote.writable and action.is_shared:
            self.remote.put(
                _compute_result_key(action, manifest), {"result": entry} | {f"out/{n}": d for n, d in outputs.items()}
            )
            self.remote.put(
                action.key, {"manifests": _prepend_manifest(self._fetch_remote_manifests(action), manifest)}
            )

    def _remove_short_lived(self, action: Action) -> None:
        key = (
            self._namespace
            + (self._store.read_entry(self._namespace + action.key + _SHORT_LIVED_SUFFIX) or b"").decode()
        )
        if entry := self._store.read_entry(key):
            self._store.remove_entry(key)
            for name in json.loads(entry)["outputs"].values():
                self._store.remove_blob(name)

    def _write_entries(
        self, action: Action, manifest: dict[str, Any], details: object, outputs: Mapping[str, bytes]
    ) -> bytes:
        stored = {name: self._store.put_blob(data) for name, data in outputs.items()}
        entry = json.dumps({"outputs": stored, "details": details}).encode()
        self._store.write_entry(self._namespace + _compute_result_key(action, manifest), entry)
        manifests = json.loads(self._store.read_entry(self._namespace + action.key) or "[]")
        self._store.write_entry(self._namespace + action.key, _prepend_manifest(manifests, manifest))
        return entry

    def _refresh_manifest(self, action: Action, manifest: dict[str, Any]) -> dict[str, Any]:
        files = dict(
            zip(manifest["files"], map(action.get_file_digest, map(self.path_prefixes.decode_path, manifest["files"])))
        )
        return {"files": files, "variables": _hash_variables(action, manifest["variables"])}

    def _decode_result(self, current: dict[str, Any], entry: bytes) -> ActionResult:
        stored = json.loads(entry)
        files = dict(zip(map(self.path_prefixes.decode_path, current["files"]), current["files"].values()))
        return ActionResult(files, list(current["variables"]), stored["outputs"], stored["details"])

    def _describe_difference(self, previous: dict[str, Any], current: dict[str, Any]) -> str:
        for name, old in previous["files"].items():
            if (new := current["files"][name]) != old:
                return describe_change(self.path_prefixes.format_path(self.path_prefixes.decode_path(name)), old, new)
        changed = (name for name, old in previous["variables"].items() if current["variables"][name] != old)
        return next((_describe_variable_change(name) for name in changed), "its result was evicted from the cache")

    def _fetch_remote_manifests(self, action: Action) -> list[dict[str, Any]]:
        assert self.remote
        remote_files = self.remote.get(action.key)
        try:
            manifests = json.loads(remote_files["manifests"]) if remote_files else []
            return [
                {"files": {**manifest["files"]}, "variables": {**manifest["variables"]}}
                for manifest in manifests[:_MAX_MANIFESTS]
            ]
        except (KeyError, TypeError, ValueError):
            self.remote.disable_temporarily("it contains an entry that rbuild did not write")
            return []

    def _download_result(self, action: Action) -> ActionResult | None:
        assert self.remote
        for manifest in self._fetch_remote_manifests(action):
            current = self._refresh_manifest(action, manifest)
            remote_files = self.remote.get(_compute_result_key(action, current))
            if remote_files:
                try:
                    stored = json.loads(remote_files["result"])
                    outputs = {name: remote_files[f"out/{name}"] for name in stored["outputs"]}
                    if stored["outputs"] == {name: digest_bytes(data) for name, data in outputs.items()}:
                        return self._decode_result(
                            current, self._write_entries(action, current, {**stored["details"]}, outputs)
                        )
                except (KeyError, TypeError, ValueError):
                    pass
                self.remote.disable_temporarily("it contains an entry that rbuild did not write")
        return None


def _describe_variable_change(qualified_name: str) -> str:
    name = qualified_name.rpartition(" ")[2]
    return _PSEUDO_VARIABLE_CHANGES.get(name, f"the variable {name} changed")


def describe_change(name: str, old: str, new: str) -> str:
    return f"`{name}` {'changed' if old and new else 'appeared' if new else 'was removed'}"


def _hash_variables(action: Action, names: Mapping[str, str] | list[str]) -> dict[str, str]:
    """Return the hash of each variable in `names`. Values are not stored, since one may be a secret."""
    return {name: compute_key(action.get_variable(name)) for name in names}


def _compute_result_key(action: Action, manifest: dict[str, Any]) -> str:
    files = "\0".join([*manifest["files"], *manifest["files"].values()])
    return compute_key(
        action.key, digest_bytes(files.encode(errors="surrogatepass")), list(manifest["variables"].items())
    )


def _prepend_manifest(manifests: list[dict[str, Any]], manifest: dict[str, Any]) -> bytes:
    others = [other for other in manifests if any(other[part].keys() != manifest[part].keys() for part in manifest)]
    return json.dumps([manifest, *others][:_MAX_MANIFESTS]).encode()
