"""The local store, its eviction, and the file cache."""

import os
import random
import time
from pathlib import Path

import pytest

from rbuild.engine.cache.actions import Action, ActionCache, ActionResult, PathPrefixMap
from rbuild.engine.cache.files import FileCache
from rbuild.store.eviction import evict_to_limit, get_size_limit, iter_stored_files
from rbuild.store.local import Store


def list_stored_files(store):
    return sorted(path for path in Path(store.root).rglob("*") if path.is_file())


@pytest.mark.parametrize("seed", range(10))
def test_corrupted_file_is_missing_until_rewritten(tmp_path, seed):
    rng, store = random.Random(seed), Store(str(tmp_path))
    data = rng.randbytes(rng.randrange(1, 200))

    def write():
        store.write_entry("key", data)
        store.add_member("set", data)
        return store.put_blob(data)

    def read():
        return [store.get_blob(name), store.read_entry("key"), store.read_member("set", name)]

    name = write()
    for path in list_stored_files(store):
        old, at = path.read_bytes(), rng.randrange(len(data))
        rng.choice([path.unlink, lambda p=path, new=old[:at]: p.write_bytes(new)])()
        if rng.random() < 0.5:
            path.write_bytes(old[:at] + bytes([old[at] ^ 1]) + old[at + 1 :])
    assert read() == [None] * 3
    assert store.get_blob_path(name) is None
    write()
    assert read() == [data] * 3


def test_store_permissions(tmp_path):
    store = Store(str(tmp_path / "cache"))
    assert (
        os.stat(store.root).st_mode & 0o077 == os.stat(store.get_blob_path(store.put_blob(b"x"))).st_mode & 0o077 == 0
    )


def test_unwritable_cache(tmp_path):
    (tmp_path / "file").write_text("")
    store = Store(str(tmp_path / "file/cache"))
    path = Path(store.get_blob_path(store.put_blob(b"object")))
    assert (path.read_bytes(), store.write_error) == (b"object", "Not a directory")
    store.close()
    assert not path.exists()


def test_lru_eviction_preserves_foreign_files(tmp_path):
    store = Store(str(tmp_path / "cache"))
    names = [store.put_blob(bytes([n]) * 5000) for n in range(4)]
    outside = tmp_path / "outside"
    outside.mkdir()
    foreign = [outside / ("0" * 32), Path(store.root, "blobs/notes.txt")]
    for age, path in enumerate([*map(store.get_blob_path, names), *foreign], 1):
        Path(path).touch()
        os.utime(path, (0, time.time() - age * 10_000))
    Path(store.root, "blobs/link").symlink_to(outside)
    store.get_blob(names[3])
    evict_to_limit(store, sum(file.size for file in iter_stored_files(store)) // 2)
    assert [store.get_blob(name) is not None for name in names] == [True, False, False, True]
    evict_to_limit(store, 0)
    assert store.get_blob(names[0]), "it is in use"
    assert all(path.exists() for path in foreign)


def test_size_limit_parsing():
    assert [get_size_limit({}, text) for text in ("0", "2k", "1.5GiB", "")] == [0, 2048, 3 << 29, 10 << 30]


def test_file_hash_is_content_based_and_stable_within_build(tmp_path):
    files, path = FileCache(), tmp_path / "a.rs"
    path.write_text("one")
    first, before = files.read_file(str(path)), path.stat()
    path.write_text("one")
    files.refresh()
    assert files.read_file(str(path)) is first
    path.write_text("two")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert files.read_file(str(path)) is first
    files.refresh()
    assert files.read_file(str(path)) == b"two"


def test_only_latest_short_lived_result_is_kept(tmp_path):
    cache = ActionCache(Store(str(tmp_path)), FileCache(), PathPrefixMap("/project", {}))

    def make_action(text):
        return Action("key", lambda path: text, {}.get)

    for text, short_lived in (("full", False), ("patch 1", True), ("patch 2", True)):
        result = ActionResult({"/project/a.rs": text}, [], is_short_lived=short_lived)
        cache.save_result(make_action(text), result, {"main": text.encode()})
    assert [cache.find_result(make_action(name)) is not None for name in ("full", "patch 1", "patch 2")] == [
        True,
        False,
        True,
    ]
    assert len(list(tmp_path.glob("store/blobs/*/*"))) == 2
