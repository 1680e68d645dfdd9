"""Builds three crates, evicts two and builds them again, in a process of its own. Prints what it observed as JSON."""

import gc
import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

from rbuild.compiler.driver.segments import PackSegment
from rbuild.compiler.model.crate import CRATES, HIGH_DURABILITY, CrateSpec
from rbuild.compiler.model.spans import Anchor, SourceFile
from rbuild.compiler.query.database import CrateScoped, report_memory
from rbuild.compiler.query.engine import InputNode
from rbuild.engine.context import BuildContext
from rbuild.engine.native import backend
from rbuild.engine.native.api import CompileRequest, OutputRequest
from rbuild.engine.native.crate_usage import CrateUsage
from rbuild.engine.native.session import NativeSession
from rbuild.engine.scheduler.stack import run_with_large_stack
from rbuild.project.platform import HOST_CFG
from rbuild.store.local import Store


def make_spec(directory, name, dependencies, **options):
    externs = tuple((dependency, f"{dependency}_1") for dependency in dependencies)
    return CrateSpec(f"{name}_1", name, directory, f"{name}.rs", cfg=frozenset(HOST_CFG), externs=externs, **options)


def count_live_objects(crate_bits):
    """Count the objects of `shapes` and `app` on the whole heap, whether or not a registered table holds them."""
    gc.collect()
    counts = Counter()
    name_fields = {Anchor: "name", InputNode: "key", SourceFile: "path", PackSegment: "owner_crate"}
    for value in gc.get_objects():
        if isinstance(value, CrateScoped):
            is_evicted = value.get_crate_bits() & crate_bits
        else:
            text = getattr(value, name_fields[type(value)]) if type(value) in name_fields else ""
            is_evicted = any(name in text for name in ("shapes_1", "app_1", "shapes.rs", "app.rs"))
        if is_evicted:
            counts[type(value).__name__] += 1
    return counts


def evict_least_recently_used(session, store, crates, budget):
    """Record a command that uses `crates` and a later one without the last. Return the crates that stay loaded."""
    usage = CrateUsage(session)
    for used in (crates, crates[:-1]):
        context = BuildContext(store)
        context.memory_budget = budget
        usage.record_request(CompileRequest(used, (), True), context)
        usage.evict_if_above_budget()
    return [spec.name for spec in crates if spec.identity in CRATES]


def main(directory, cache_directory):
    store, session = Store(cache_directory), NativeSession()
    backend.preload_sysroot(store)
    crates = (
        make_spec(directory, "base", []),
        make_spec(directory, "shapes", ["base"], origin=HIGH_DURABILITY),
        make_spec(directory, "app", ["base", "shapes"], crate_type="bin"),
    )
    executable = Path(directory, "app")

    def build_and_run():
        report = session.build(
            CompileRequest(crates, (OutputRequest("app_1", "bin", str(executable)),), True),
            BuildContext(store, job_count=1),
        )
        assert report.status == 0, report
        stdout = subprocess.check_output([executable], text=True)
        executable.unlink()
        messages = [message.json for message in report.messages]
        return {"stdout": stdout, "messages": messages, "analyzed": report.functions_analyzed}

    observed = {"first": build_and_run()}
    crate_bits = CRATES["shapes_1"].bit | CRATES["app_1"].bit
    observed["live_before"] = count_live_objects(crate_bits)
    observed["tables_before"] = {usage.name: usage.entry_count for usage in report_memory()}
    observed["evicted"] = session.evict_crates([CRATES["shapes_1"]], store)
    observed["live_after"] = count_live_objects(crate_bits)
    observed["tables_after"] = {usage.name: usage.entry_count for usage in report_memory()}
    observed["second"] = build_and_run()
    observed["loaded"] = [evict_least_recently_used(session, store, crates, budget) for budget in (1 << 40, 1)]
    base = Path(directory, "base.rs")
    base.write_text(base.read_text().replace("* 2", "* 3"))
    observed["edited"] = build_and_run()
    print(json.dumps(observed))


if __name__ == "__main__":
    run_with_large_stack(lambda: main(*sys.argv[1:]))
