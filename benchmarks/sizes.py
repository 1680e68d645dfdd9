"""Measures how the time and memory of each stage grow with project size, and prints a Markdown table."""

from __future__ import annotations

import argparse
import contextlib
import os
import re
import statistics
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from benchmarks.scenarios import Tool, measure_stages
from benchmarks.workloads import WORKLOADS, replace_marked_value

T = TypeVar("T")
_STEPS = {"metadata": "metadata", "units": "unit|check", "assembling": "assemble", "linking": "link"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=["2k", "20k", "200k"], metavar="WORKLOAD")
    parser.add_argument("--cargo", action="store_true", help="also measure the memory of cargo's cold build")
    args = parser.parse_args()
    names = args.workloads
    columns = []
    for name in names:
        with tempfile.TemporaryDirectory() as directory:
            columns.append(_measure_workload(name, Path(directory), args.cargo))
    print("| | " + " | ".join(names) + " |\n| --- |" + " ---: |" * len(names))
    for row in dict.fromkeys(row for column in columns for row in column):
        print(f"| {row} | " + " | ".join(f"{column.get(row, 0):,.0f}" for column in columns) + " |")


def _measure_workload(workload: str, directory: Path, with_cargo: bool) -> dict[str, float]:
    cache_directory = str(directory / "cache")
    rbuild = Tool(
        "rbuild", ["--backend=native"], "", {**os.environ, "RBUILD_CACHE_DIR": cache_directory}, directory / "warm-up"
    )
    try:
        WORKLOADS["hello"](rbuild.root)
        rbuild.time_command("build")
        rbuild.root = directory / "project"
        edited_file = WORKLOADS[workload](rbuild.root)
        line_count = sum(path.read_text().count("\n") for path in rbuild.root.rglob("*.rs"))
        stages, cold_seconds, samples = _run_with_memory_sampling(lambda: measure_stages(rbuild), cache_directory)
        timeline = (rbuild.root / "target/rbuild/timings.html").read_text()
        edit_seconds = []
        for value in range(2, 7):
            time.sleep(1 + line_count / 100_000)  # simulates the pause between edits
            edited_file.write_text(replace_marked_value(edited_file.read_text(), value))
            edit_seconds.append(rbuild.time_command("build"))
        rows = {
            "Lines": line_count,
            "Cold build, ms": cold_seconds * 1000,
            "Body edit, ms": statistics.median(edit_seconds) * 1000,
        }
        for step, names in _STEPS.items():
            bars = re.findall(rf'left:([\d.]+)%;width:([\d.]+)%" title="(?:{names})\b', timeline)
            step_start = min(float(left) for left, _ in bars) * cold_seconds / 100
            step_end = max(float(left) + float(width) for left, width in bars) * cold_seconds / 100
            next_sample = next((size for sample_time, size in samples if sample_time > step_end), samples[-1][1])
            rows[f"Peak MB, {step}"] = max(
                [size for sample_time, size in samples if step_start <= sample_time <= step_end], default=next_sample
            )
        rows["MB after the edits"] = _measure_memory_megabytes(cache_directory)
        if with_cargo:
            cargo = Tool("cargo", [], "", rbuild.env | {"RBUILD_CACHE_DIR": f"{directory}/cargo"}, rbuild.root)
            rows["Peak MB, cargo"] = max(
                size
                for _, size in _run_with_memory_sampling(lambda: cargo.time_command("build"), f"{directory}/cargo")[2]
            )
        rates = {
            f"{stage}, lines a second": line_count / seconds
            for stage, seconds in stages.items()
            if seconds > cold_seconds / 200
        }
        return rows | rates
    finally:
        rbuild.run_command(rbuild.program, "server", "stop")


def _run_with_memory_sampling(work: Callable[[], T], cache_directory: str) -> tuple[T, float, list[tuple[float, int]]]:
    """Call `work`, and return its result, its duration in seconds, and (time, megabytes) samples of memory use."""
    start = time.perf_counter()
    samples = []
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(lambda: (work(), time.perf_counter() - start))
        while not future.done():
            samples.append((time.perf_counter() - start, _measure_memory_megabytes(cache_directory)))
            time.sleep(min(0.03 + samples[-1][0] / 10, 0.4))
    return *future.result(), samples


def _measure_memory_megabytes(cache_directory: str) -> int:
    """Return the memory of all processes that use `cache_directory`, counting shared pages once."""
    total = 0
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if cache_directory.encode() in (process / "environ").read_bytes():
                total += sum(map(int, re.findall(r"(?m)^Pss: +(\d+)", (process / "smaps_rollup").read_text())))
    return total >> 10


if __name__ == "__main__":
    main()
