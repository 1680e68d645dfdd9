"""Times the installed rbuild and cargo in alternation, and prints the medians as a Markdown table."""

from __future__ import annotations

import argparse
import os
import statistics
import subprocess
import tempfile
from pathlib import Path

from benchmarks.chart import ChartRow, render_chart
from benchmarks.scenarios import SCENARIOS, Scenarios, Tool, measure_stages
from benchmarks.workloads import WORKLOADS

_SINGLE_RUN_SCENARIOS = ("cold", "checkout")
_TUNED_CARGO_ENV = {"CARGO_PROFILE_DEV_DEBUG": "0", "RUSTFLAGS": "-Clink-arg=-fuse-ld=mold -Crelocation-model=static"}


def main() -> None:
    epilog = "scenarios:\n" + "".join(f"  {name:11}{description}\n" for name, description in SCENARIOS.items())
    parser = argparse.ArgumentParser(description=__doc__, epilog=epilog, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("workloads", nargs="+", choices=WORKLOADS)
    parser.add_argument("--only", nargs="+", choices=SCENARIOS, default=list(SCENARIOS), metavar="SCENARIO")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--backend", default="native", choices=("native", "rustc"))
    parser.add_argument("--tuned", action="store_true", help="give cargo mold, no debug information and no PIE")
    parser.add_argument("--stages", action="store_true", help="also time rbuild's stages, cold and after an edit")
    parser.add_argument("--chart", type=Path, metavar="FILE.svg")
    args = parser.parse_args()
    print("| Workload | Scenario | cargo ms | rbuild ms | Times as fast |\n| --- | --- | ---: | ---: | ---: |")
    rows = []
    for workload in args.workloads:
        with tempfile.TemporaryDirectory() as directory:
            rows += _compare_on_workload(args, workload, Path(directory))
    if args.chart:
        args.chart.write_text(render_chart(rows))


def _compare_on_workload(args: argparse.Namespace, workload: str, directory: Path) -> list[ChartRow]:
    env = {**os.environ, "RBUILD_CACHE_DIR": str(directory / "cache")}
    toolchain = subprocess.check_output(["rustc", "--print=sysroot"], text=True).strip() + "/bin"
    cargo_env = (
        env | {"PATH": f"{toolchain}:{env['PATH']}"} | (_TUNED_CARGO_ENV if args.tuned else {})
    )  # without rustup's proxy
    cargo = Tool(f"{toolchain}/cargo", [], "target/debug/app", cargo_env, directory / "cargo")
    rbuild = Tool("rbuild", [f"--backend={args.backend}"], "target/rbuild/debug/app", env, directory / "warm-up")
    rows = []
    try:
        WORKLOADS["hello"](rbuild.root).write_text('fn main() { println!("{}", 0u8); }\n')
        rbuild.time_command("build")
        rbuild.root = directory / "rbuild"
        for tool in (cargo, rbuild):
            edited_file = WORKLOADS[workload](tool.root).relative_to(tool.root)
            tool.run_command(cargo.program, "fetch", "-q")
        scenarios = Scenarios(cargo, rbuild, edited_file)
        cold_stages = measure_stages(rbuild) if args.stages else {}
        cold = scenarios.time_cold()
        for name in args.only:
            runs = range(1 if name in _SINGLE_RUN_SCENARIOS else args.runs)
            times = [cold] if name == "cold" else [pair for _ in runs if (pair := getattr(scenarios, f"time_{name}")())]
            if times and not (name == "cold" and args.stages):
                cargo_ms, rbuild_ms = (statistics.median(column) * 1000 for column in zip(*times))
                rows.append(
                    ChartRow(
                        workload,
                        name,
                        statistics.median(cargo_seconds / rbuild_seconds for cargo_seconds, rbuild_seconds in times),
                    )
                )
                print(
                    f"| {workload} | {name} | {cargo_ms:,.0f} | {rbuild_ms:,.0f} | {rows[-1].ratio:.1f} |", flush=True
                )
        for name, stages in (("cold", cold_stages), ("body", scenarios.measure_edit_stages())) if args.stages else ():
            for stage, seconds in stages.items():
                print(f"| {workload} | {name}: {stage} | | {seconds * 1000:,.1f} | |")
    finally:
        rbuild.run_command(rbuild.program, "server", "stop")
    return rows


if __name__ == "__main__":
    main()
