"""State that the workers of one build share to avoid duplicate work: claims, and a log of the segments produced so far."""

from __future__ import annotations

import marshal
import mmap
import os

from rbuild.compiler.api import Blob, ClaimTable, SegmentKeys, register_stored_segment
from rbuild.engine.native.scratch import FileBlob, open_scratch_file
from rbuild.link.image import write_at
from rbuild.store.local import Store
from rbuild.system import create_memory_file

_CLAIM_BYTES = 8 << 20


class WorkerExchange:
    """Shared memory that is created before the workers are forked. Only their parent publishes segments."""

    def __init__(self, store: Store) -> None:
        self._scratch_descriptor = open_scratch_file(store)  # the workers inherit it
        words = memoryview(mmap.mmap(-1, _CLAIM_BYTES)).cast("q")
        self.claims = ClaimTable(words[1:])
        self._published_size = words[:1]  # how much of the log is complete
        self._log = create_memory_file("rbuild-segments")
        self._read_offset = 0

    def publish_segment(self, producer_pid: int, keys: SegmentKeys, blob: Blob) -> None:
        if not isinstance(blob, FileBlob):
            return
        entry = marshal.dumps((producer_pid, keys, blob.offset))
        write_at(self._log, self._published_size[0], len(entry).to_bytes(8, "little") + entry)
        self._published_size[0] += 8 + len(entry)
        self._read_offset = self._published_size[0]  # a worker that is forked later inherits the results

    def load_new_results(self) -> None:
        while self._read_offset < self._published_size[0]:
            size = int.from_bytes(os.pread(self._log, 8, self._read_offset), "little")
            producer_pid, keys, offset = marshal.loads(os.pread(self._log, size, self._read_offset + 8))
            self._read_offset += 8 + size
            if producer_pid != os.getpid():
                register_stored_segment(keys, FileBlob(self._scratch_descriptor, offset))

    def close(self) -> None:
        os.close(self._log)
