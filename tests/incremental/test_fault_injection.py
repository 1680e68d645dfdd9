"""A fault injected at any time results in a correct program or a clear error, and the next build is correct.

RBUILD_FAULTS sets the number of faults.
"""

import contextlib
import os
import random
import signal
import time
from collections import Counter
from pathlib import Path

FAULT_COUNT = int(os.environ.get("RBUILD_FAULTS", "12"))
MODULE_COUNT, FUNCTION_COUNT = 4, 50  # enough for a build to use workers


class FaultInjector:
    def __init__(self, workspace, rng):
        self.workspace, self.rng = workspace, rng
        self.cache = Path(workspace.env["RBUILD_CACHE_DIR"])
        self.numbers = [[0] * FUNCTION_COUNT for _ in range(MODULE_COUNT)]
        declarations = "".join(f"mod m{module};" for module in range(MODULE_COUNT))
        total = " + ".join(f"m{m}::f{f}()" for m in range(MODULE_COUNT) for f in range(FUNCTION_COUNT))
        workspace.write(
            f'//- Cargo.toml\n#package app\n//- src/main.rs\n{declarations} fn main() {{ print!("{{}}", {total}) }}'
        )

    def edit_sources(self, fraction):
        """Change the given `fraction` of the functions, and return the expected output of the program."""
        for module, numbers in enumerate(self.numbers):
            numbers[:] = [self.rng.randrange(10**9) if self.rng.random() < fraction else number for number in numbers]
            functions = [f"pub fn f{f}() -> u64 {{ vec![{number}][0] }}\n" for f, number in enumerate(numbers)]
            (self.workspace / "temporary").write_text("".join(functions))
            os.replace(self.workspace / "temporary", self.workspace / f"src/m{module}.rs")
        return str(sum(map(sum, self.numbers)))

    def list_processes(self):
        """Return the ID of each process that has this test's cache directory in its environment."""
        pids = []
        for path in Path("/proc").glob("[0-9]*/environ"):
            with contextlib.suppress(OSError):
                if f"RBUILD_CACHE_DIR={self.cache}".encode() in path.read_bytes().split(b"\0"):
                    pids.append(int(path.parent.name))
        return pids

    def signal_random_process(self):
        with contextlib.suppress(ProcessLookupError, IndexError):
            os.kill(self.rng.choice(self.list_processes()), self.rng.choice([signal.SIGINT, signal.SIGKILL]))

    def corrupt_stored_files(self):
        with contextlib.suppress(FileNotFoundError):
            files = [path for path in (self.cache / "store").rglob("*") if path.is_file()]
            newest = sorted(files, key=os.path.getmtime)[-30:]
            for path in self.rng.sample(newest, 5):
                data, offset = path.read_bytes(), self.rng.randrange(path.stat().st_size + 1)
                path.write_bytes(data[:offset] + self.rng.choice([b"", b"\xaa" + data[offset + 1 :]]))
                if self.rng.random() < 0.3:
                    path.unlink()

    def edit_during_build(self):
        self.edit_sources(0.02)


def test_builds_with_injected_faults(workspace, tmp_path):
    workspace.env |= {"RBUILD_CACHE_DIR": str(tmp_path / "cache"), "RBUILD_BACKEND": "native"}
    rng = random.Random(FAULT_COUNT)
    injector, counts, durations = FaultInjector(workspace, rng), Counter(), {}
    try:
        for fraction in (1, 1, 0.02):
            injector.edit_sources(fraction)
            start = time.monotonic()
            workspace.build()
            durations[fraction] = time.monotonic() - start
        for _ in range(FAULT_COUNT):
            fraction = rng.choice([1, 0.02])
            expected = injector.edit_sources(fraction)
            client = workspace.start("rbuild run -q")
            time.sleep(rng.uniform(0, durations[fraction]))
            inject_fault = rng.choice(
                [injector.signal_random_process] * 3 + [injector.corrupt_stored_files, injector.edit_during_build]
            )
            inject_fault()
            output, errors = client.communicate(timeout=300)
            if errors.endswith("KeyboardInterrupt\n") and "importlib" in errors:
                continue  # Python itself was still starting
            assert "Traceback" not in errors, errors
            assert client.returncode in (0, 130, -signal.SIGINT, -signal.SIGKILL) or errors.startswith("error"), errors
            assert output == expected or client.returncode != 0 or inject_fault == injector.edit_during_build
            counts[inject_fault.__name__, client.returncode] += 1
            if rng.random() < 0.2:
                workspace.run("rbuild server stop")
            expected = injector.edit_sources(rng.choice([0, 0.02]))
            assert workspace.run("rbuild run -q").stdout == expected
    finally:
        workspace.run("rbuild server stop")
    print(dict(counts))
    deadline = time.monotonic() + 60
    while injector.list_processes():
        assert time.monotonic() < deadline, "orphan processes remain"
        time.sleep(0.05)
