"""Compiles the LLVM modules of a program into object files, which are cached in the store."""

from __future__ import annotations

from rbuild.compiler.api import ModulePlan
from rbuild.engine.context import BuildContext
from rbuild.engine.native.objects import find_stored_object
from rbuild.engine.scheduler.task import Executor, Task
from rbuild.link.llvm import compile_module, estimate_compile_cost
from rbuild.store.digest import digest_bytes
from rbuild.store.version import get_toolchain_version


def build_llvm_objects(context: BuildContext, plan: ModulePlan, isolated_keys: set[str]) -> list[str]:
    """Return the object file paths of the modules of `plan`, compiling those that the store lacks."""
    store = context.store
    modules = plan.partition_modules(isolated_keys)
    texts = [plan.render_module(module) for _, module in modules]
    keys = [f"llvm object {get_toolchain_version()} {digest_bytes(text.encode())}" for text in texts]
    paths = [find_stored_object(store, key) for key in keys]
    missing = [index for index, path in enumerate(paths) if not path]
    missing.sort(key=lambda index: -estimate_compile_cost(texts[index]))

    def optimize_module(index: int) -> str:
        name = store.put_blob(compile_module(texts[index]))
        store.write_entry(keys[index], name.encode())
        return name

    # A worker returns LLVM's memory when it exits, and a crash in it is reported as an internal error.
    if missing:
        context.run_tasks(
            Task(f"optimize {modules[index][0]} #{index}", optimize_module, (index,), executor=Executor.WORKER)
            for index in missing
        )
    # The store may have been cleaned in between.
    return [
        path or find_stored_object(store, keys[index]) or store.get_blob_path(optimize_module(index)) or ""
        for index, path in enumerate(paths)
    ]
