"""After any sequence of changes, no value in rbuild's program is staler than the one in cargo's.

cargo does not track every input, and rbuild may observe more. So each value must be one that its input has had since
the step at which cargo last read that input. RBUILD_CARGO_STEPS and RBUILD_CARGO_SEED set the length and the first seed.
"""

import json
import os
import random
import shutil

import pytest
from incremental.external_inputs import PACKAGES, ProbeProject

STEP_COUNT = int(os.environ.get("RBUILD_CARGO_STEPS", "20"))
# The default seed reaches both back ends, both profiles, `clean` and restarts within 20 steps.
FIRST_SEED = int(os.environ.get("RBUILD_CARGO_SEED", "17"))
STEPS_PER_WORKSPACE = 40
BACKENDS = ("native", "rustc")


class Comparison:
    def __init__(self, workspace, rng):
        self.workspace, self.rng = workspace, rng
        self.probe_project = ProbeProject(workspace, rng)
        self.backend, self.profile = "native", "dev"
        self.input_history = []  # the value of every input, at each step
        self.unit_steps = {}  # by back end, profile and unit: the step at which cargo last ran the unit
        self.log = [f"directives: {self.probe_project.state.directives}"]

    def get_cargo_directory(self, backend):
        """cargo has a target directory for each back end, so that it sees the same sequence of builds."""
        return self.workspace.path.with_name(f"cargo-{backend}")

    def apply_changes(self):
        rng = self.rng
        self.log += [self.probe_project.mutate() for _ in range(rng.choice([0, 1, 1, 2, 2, 3]))]
        if rng.random() < 0.06:
            self.clean()
        if rng.random() < 0.1:
            self.log.append("restart the server")
            self.workspace.run("rbuild server stop")
        # The default configuration is the most likely one.
        if rng.random() < (0.05 if self.profile == "dev" else 0.2):
            self.profile = "release" if self.profile == "dev" else "dev"
        if rng.random() < (0.08 if self.backend == "native" else 0.2):
            self.backend = "rustc" if self.backend == "native" else "native"

    def clean(self):
        options = self.rng.choice(["", "--release", f"-p {self.rng.choice(PACKAGES)}"])
        self.log.append(f"clean {options}")
        self.workspace.run(f"rbuild clean {options}")
        for directory in filter(os.path.exists, map(self.get_cargo_directory, BACKENDS)):
            self.workspace.run(f"cargo clean --offline --target-dir {directory} {options}")

    def run_cargo(self, step, env):
        """Build and run the program, and record which units cargo ran."""
        options = f"--profile {self.profile} --target-dir {self.get_cargo_directory(self.backend)}"
        env = env | {"ORACLE_STEP": str(step), "CARGO_INCREMENTAL": "0"}
        output = self.workspace.run(f"cargo build --offline -p app --message-format json {options}", env=env).stdout
        steps = self.unit_steps.setdefault((self.backend, self.profile), {})
        for message in map(json.loads, output.splitlines()):
            package = message.get("package_id", "").partition("#")[0].rpartition("/")[2]
            if message["reason"] == "build-script-executed":
                steps[f"script {package}"] = int(dict(message["env"])["SCRIPT_STEP"])
            elif message["reason"] == "compiler-artifact" and message["target"]["name"] == package:
                executable = message["executable"]
                if not message["fresh"]:
                    steps[f"compile {package}"] = step
        return parse_values(self.workspace.run(executable).stdout), steps

    def compare_builds(self):
        step, env = len(self.input_history), self.probe_project.get_environment()
        self.input_history.append({name: value or "missing" for name, value in self.probe_project.state.inputs.items()})
        self.log.append(f"--- step {step}: build with {self.backend}, profile {self.profile}")
        expected, unit_steps = self.run_cargo(step, env)
        command = f"rbuild run -q -p app --backend {self.backend} --profile {self.profile}"
        actual = parse_values(self.workspace.run(command, env=env).stdout)
        probes = self.probe_project.get_probes()
        assert actual.keys() == expected.keys() == probes.keys()
        stale_values = []
        for name, probe in probes.items():
            allowed = [expected[name]]
            if probe.input_name:
                allowed = [inputs[probe.input_name] for inputs in self.input_history[unit_steps[probe.unit] :]]
                assert expected[name] == allowed[0], f"cargo did not read {probe.input_name} in `{probe.unit}`"
            if actual[name] not in allowed:
                stale_values.append(f"{name} = {probe.expression} is {actual[name]}, expected one of {allowed}")
        assert not stale_values, "\n".join(stale_values)


def parse_values(output):
    return dict(line.split("=") for line in output.splitlines())


@pytest.mark.rustc
@pytest.mark.parametrize("first_step", range(0, STEP_COUNT, STEPS_PER_WORKSPACE))
def test_values_at_least_as_fresh_as_cargo(workspace, first_step):
    seed = FIRST_SEED + first_step // STEPS_PER_WORKSPACE
    comparison = Comparison(workspace, random.Random(seed))
    try:
        comparison.compare_builds()
        for _ in range(min(STEPS_PER_WORKSPACE, STEP_COUNT - first_step)):
            comparison.apply_changes()
            comparison.compare_builds()
    finally:
        print(f"RBUILD_CARGO_SEED={seed}", *comparison.log, sep="\n")  # pytest shows it after a failure
    shutil.rmtree(workspace.path.parent)  # a long run would otherwise keep gigabytes of target directories
