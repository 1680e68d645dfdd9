"""Compiles unoptimized LLVM IR, which is all unoptimized code for aarch64, into object files that the store caches."""

from __future__ import annotations

import re

from rbuild.compiler.api import FRAGMENT_UNOPTIMIZED_IR, IS_UNOPTIMIZED_IR, SYSROOT_UNIT, render_unoptimized_module
from rbuild.engine.context import BuildContext
from rbuild.engine.native.objects import ObjectGroup, find_stored_object
from rbuild.engine.scheduler.task import Executor, Task
from rbuild.link.llvm import compile_module
from rbuild.store.digest import compute_key

_MAX_INLINE_RESULTS = 1500  # each worker loads LLVM again
_PATH_SEGMENT_LENGTH = re.compile(r"\d+")


def build_unoptimized_objects(context: BuildContext, groups: list[ObjectGroup], overflow_checks: bool) -> list[str]:
    """Return the object file paths for the unoptimized IR in `groups`, compiling those that the store lacks."""
    store = context.store
    modules = [module for group in groups for module in _split_group(group)]
    if not modules:
        return []
    keys = [_compute_cache_key(module, overflow_checks) for module in modules]
    paths = [find_stored_object(store, key) for key in keys]
    missing = sorted((index for index, path in enumerate(paths) if not path), key=lambda i: -len(modules[i].results))

    def compile_group(index: int) -> str:
        text = render_unoptimized_module(modules[index].decode_fragments(), overflow_checks)
        name = store.put_blob(compile_module(text, is_optimized=False))
        store.write_entry(keys[index], name.encode())
        return name

    is_large = sum(len(modules[index].results) for index in missing) > _MAX_INLINE_RESULTS
    executor = Executor.WORKER if is_large else Executor.INLINE
    context.run_tasks(Task(f"compile module #{index}", compile_group, (index,), executor=executor) for index in missing)
    # The store may have been cleaned in between.
    return [
        path or find_stored_object(store, keys[index]) or store.get_blob_path(compile_group(index)) or ""
        for index, path in enumerate(paths)
    ]


def _compute_cache_key(module: ObjectGroup, overflow_checks: bool) -> str:
    variants = render_unoptimized_module(module.extra_code, overflow_checks)
    return f"{module.compute_cache_key()} {compute_key(variants, overflow_checks)}"


def _split_group(group: ObjectGroup) -> list[ObjectGroup]:
    """Return the modules of `group`. The sysroot gets many small ones, since other programs then need the same."""
    modules: dict[str, ObjectGroup] = {}
    for result in group.results:
        if result.flags & IS_UNOPTIMIZED_IR:
            name = (
                result.key if group.splits_sections else _get_parent(result.key) if group.name == SYSROOT_UNIT else ""
            )
            modules.setdefault(name, ObjectGroup(name, [])).results.append(result)
    variants = [fragment for fragment in group.extra_code if fragment.kind == FRAGMENT_UNOPTIMIZED_IR]
    return [*modules.values(), *([ObjectGroup(group.name, [], variants)] if variants else [])]


def _get_parent(symbol: str) -> str:
    """Return the first two path segments of the mangled `symbol`."""
    end = 0
    for _ in range(2):
        if length := _PATH_SEGMENT_LENGTH.search(symbol, end):
            end = length.end() + int(length[0])
    return symbol[:end]
