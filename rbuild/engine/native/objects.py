"""Groups the generated code of a program and assembles it into object files, which are cached in the store."""

from __future__ import annotations

import marshal
import os
import tempfile
import zlib
from dataclasses import dataclass, field

from rbuild.compiler.api import (
    INCLUDES_FILES,
    SYSROOT_UNIT,
    AssemblyFragment,
    CodegenResult,
    build_assembly_file,
    collect_binary_data,
    format_def_path,
    get_source_position,
)
from rbuild.engine.context import BuildContext
from rbuild.engine.scheduler.task import Executor, Task
from rbuild.link.assemble import assemble_to_file, assemble_with_includes
from rbuild.link.settings import LinkSettings
from rbuild.link.toolchain import CToolchain
from rbuild.store.digest import digest_bytes
from rbuild.store.local import Store
from rbuild.store.version import get_toolchain_version

Locations = list[tuple[str, int, int]]

_GROUP_SIZE = 750  # cached results
_MIN_RESULTS_TO_FORK = 4000


@dataclass
class ObjectGroup:
    """The contents of one object file: several small units, or a part of a large one."""

    name: str
    results: list[CodegenResult]
    extra_code: list[AssemblyFragment] = field(default_factory=list)
    splits_sections: bool = False

    def decode_fragments(self) -> list[AssemblyFragment]:
        return [*self.extra_code, *[result.decode_fragment() for result in self.results]]

    def generate_assembly(self, binary_directory: str = "") -> str:
        """Return the assembly. Large data is written to files in `binary_directory`, if there is one."""
        fragments = self.decode_fragments()
        if binary_directory:
            write_binary_data(fragments, binary_directory)
        return build_assembly_file(fragments, ".", self.splits_sections, binary_directory)

    def includes_files(self) -> bool:
        return any(result.flags & INCLUDES_FILES for result in self.results)

    def compute_cache_key(self) -> str:
        """Return a key that covers the output of `generate_assembly`, without generating it."""
        hashes = "".join([result.code_hash for result in self.results])
        locations = [resolve_locations(result) for result in self.results]
        contents = digest_bytes(
            marshal.dumps((hashes, locations, build_assembly_file(self.extra_code), self.splits_sections), 2)
        )
        return f"object {get_toolchain_version()} {contents}"


def write_binary_data(fragments: list[AssemblyFragment], directory: str) -> None:
    for name, data in collect_binary_data(fragments).items():
        with open(os.path.join(directory, name), "wb") as file:
            file.write(data)


def resolve_locations(result: CodegenResult) -> Locations:
    return [get_source_position(span) for span in result.decode_spans()]


def group_by_unit(results: dict[str, CodegenResult]) -> dict[str, list[CodegenResult]]:
    by_name: dict[str, list[CodegenResult]] = {}
    for symbol in sorted(results):
        result = results[symbol]
        by_name.setdefault(result.unit, []).append(result)
    return by_name


def partition_units(by_name: dict[str, list[CodegenResult]], runtime: list[AssemblyFragment]) -> list[ObjectGroup]:
    """Partition the units by hashes of names, so that an edit changes one group. Starting `as` costs as much as 100
    small functions.
    """
    pools: dict[int, ObjectGroup] = {}
    groups: list[ObjectGroup] = []
    pool_count = _compute_partition_count(sum([len(results) for results in by_name.values()]))
    for name in sorted(by_name):
        results = by_name[name]
        count = _compute_partition_count(len(results) // 2)
        if count == 1 and name != SYSROOT_UNIT:
            pools.setdefault(zlib.crc32(name.encode()) % pool_count, ObjectGroup(name, [])).results.extend(results)
            continue
        parts = [ObjectGroup(name, []) for _ in range(count)]
        for result in results:
            parts[zlib.crc32(result.key.encode()) % count].results.append(result)
        groups += parts
    groups = [*pools.values(), *groups] or [ObjectGroup(SYSROOT_UNIT, [])]
    groups[0].extra_code = runtime  # it references the user's `main`, so it goes with the user's code
    return groups


def _compute_partition_count(result_count: int) -> int:
    return 1 << (result_count // _GROUP_SIZE).bit_length()


def build_object_files(context: BuildContext, groups: list[ObjectGroup], toolchain: CToolchain) -> list[str]:
    """Return the object file paths of `groups`, assembling those that the store lacks."""
    store = context.store
    keys = [f"{group.compute_cache_key()} {toolchain.architecture}" for group in groups]
    paths = [find_stored_object(store, key) for key in keys]
    missing = sorted((index for index, path in enumerate(paths) if not path), key=lambda i: -len(groups[i].results))
    should_fork = sum(len(groups[index].results) for index in missing) > _MIN_RESULTS_TO_FORK
    executor = Executor.WORKER if should_fork else Executor.THREAD if len(missing) > 1 else Executor.INLINE

    def assemble_group(index: int) -> str:
        with tempfile.TemporaryDirectory(prefix="rbuild-") as temporary_directory:
            output = os.path.join(temporary_directory, "unit.o")
            assemble_to_file(groups[index].generate_assembly(temporary_directory), output, toolchain)
            with open(output, "rb") as file:
                name = store.put_blob(file.read())
        store.write_entry(keys[index], name.encode())
        return name

    context.run_tasks(
        Task(f"assemble {format_def_path(groups[index].name)} #{index}", assemble_group, (index,), executor=executor)
        for index in missing
    )
    # The store may have been cleaned in between.
    return [
        path or find_stored_object(store, keys[index]) or store.get_blob_path(assemble_group(index)) or ""
        for index, path in enumerate(paths)
    ]


def assemble_uncached(store: Store, group: ObjectGroup, settings: LinkSettings) -> tuple[str, list[str]]:
    """Return the path of the object, and those of the files that its assembly includes."""
    with tempfile.TemporaryDirectory(prefix="rbuild-") as temporary_directory:
        output = os.path.join(temporary_directory, "unit.o")
        included = assemble_with_includes(
            group.generate_assembly(), output, settings.working_directory, settings.toolchain
        )
        with open(output, "rb") as file:
            return store.get_blob_path(store.put_blob(file.read())) or "", included


def find_stored_object(store: Store, key: str) -> str | None:
    name = store.read_entry(key)
    return store.get_blob_path(name.decode()) if name else None
