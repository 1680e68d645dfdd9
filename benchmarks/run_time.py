"""Compares the run time of the programs in `programs/` when built by the native back end and by rustc."""

from __future__ import annotations

import argparse
import os
import subprocess
import tempfile
from pathlib import Path

_PROGRAM_DIRECTORY = Path(__file__).with_name("programs")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=sorted(path.stem for path in _PROGRAM_DIRECTORY.glob("*.rs")))
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--optimize", action="store_true", help="pass -O to both compilers instead of -g")
    args = parser.parse_args()
    print("| Program | rustc, ms | rbuild, ms | Times as fast |\n| --- | ---: | ---: | ---: |")
    with tempfile.TemporaryDirectory() as directory:
        for name in args.names:
            flags = [str(_PROGRAM_DIRECTORY / f"{name}.rs"), "--edition=2021", "-O" if args.optimize else "-g", "-o"]
            subprocess.run(["rustc", *flags, f"{directory}/rustc"], check=True)
            subprocess.run(["rbuild", "compile", "--backend=native", *flags, f"{directory}/rbuild"], check=True)
            rustc_seconds, expected = min(_time_program(f"{directory}/rustc") for _ in range(args.runs))
            rbuild_seconds, output = min(_time_program(f"{directory}/rbuild") for _ in range(args.runs))
            if output != expected:
                raise SystemExit(f"{name} printed {output!r}, not {expected!r}")
            print(
                f"| {name} | {rustc_seconds * 1000:.0f} | {rbuild_seconds * 1000:.0f} | {rustc_seconds / rbuild_seconds:.1f} |",
                flush=True,
            )


def _time_program(program: str) -> tuple[float, bytes]:
    """Run `program`, and return its CPU time in seconds and its standard output."""
    process = subprocess.Popen([program], stdout=subprocess.PIPE)
    assert process.stdout is not None
    with process.stdout:
        output = process.stdout.read()
    _, process.returncode, usage = os.wait4(process.pid, 0)
    return usage.ru_utime + usage.ru_stime, output


if __name__ == "__main__":
    main()
