"""Pack files keep every segment when they are merged."""

import random

from rbuild.engine.native import pack_files
from rbuild.store.local import Store


def test_merged_packs_contain_the_saved_segments(tmp_path):
    store, packs, generator, expected = Store(str(tmp_path)), pack_files.PackFiles(), random.Random(1), {}
    for build_index in range(40):
        for segment_index in range(generator.randint(1, 3)):
            key = f"item {build_index} {segment_index}"
            expected[key] = generator.randbytes(generator.randint(1, 500))
            packs.add_segment(store, "library_1", [[key], [], []], expected[key])
        packs.save_packs(store)
    namespace = pack_files._get_namespace("library_1")
    names = store.list_members(namespace)
    entries = [entry for name in names for entry in pack_files._decode_pack(store, store.read_member(namespace, name))]
    assert len(names) <= 17
    assert {entry.keys[0][0]: entry.blob.read(0, entry.size) for entry in entries} == expected
