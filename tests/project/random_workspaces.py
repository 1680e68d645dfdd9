"""Generates workspaces with a local registry, patches, features, platform tables, profiles and lints."""

import hashlib
import io
import json
import tarfile

import tomli

CONDITIONS = ["cfg(unix)", "cfg(windows)", "cfg(custom)", "cfg(debug_assertions)", 'cfg(not(panic = "unwind"))']
KINDS = {"dependencies": "normal", "build-dependencies": "build", "dev-dependencies": "dev"}
PROFILE_VALUES = {
    "opt-level": [0, 1, 3, "s"],
    "debug": [True, False, 1, "line-tables-only"],
    "debug-assertions": [True, False],
    "overflow-checks": [True, False],
    "strip": [True, False, "debuginfo"],
    "codegen-units": [1, 7],
}
ROOT_PROFILE_VALUES = PROFILE_VALUES | {"panic": ["abort", "unwind"], "rpath": [True, False]}
REGISTRY_VERSIONS = {"reg0": ["1.0.0"], "reg1": ["1.0.0", "2.0.0"], "reg2": ["1.0.0", "1.2.0"], "reg3": ["1.1.0"]}
MEMBERS = ["app", "mem1", "mem2"]


def format_toml(value):
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{json.dumps(key)} = {format_toml(item)}" for key, item in value.items()) + " }"
    return json.dumps(value)


def write_toml(path, values):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{json.dumps(key)} = {format_toml(value)}\n" for key, value in values.items()))


def edit_toml(path, edit):
    values = tomli.loads(path.read_text())
    edit(values)
    write_toml(path, values)


def write_package(directory, manifest, has_program=False):
    write_toml(directory / "Cargo.toml", manifest)
    (directory / "src").mkdir(exist_ok=True)
    (directory / "src/lib.rs").write_text("")
    if manifest["package"].get("build"):
        (directory / "build.rs").write_text("fn main() {}")
    if has_program:
        for path in ("src/main.rs", "examples/example.rs", "tests/integration.rs"):
            (directory / path).parent.mkdir(exist_ok=True)
            (directory / path).write_text("fn main() {}")
        (directory / "README.txt").write_text("")


def publish_package(registry, manifest):
    """Add a package to a `local-registry` source."""
    name, version = manifest["package"]["name"], manifest["package"]["version"]
    write_package(staging := registry / "staging" / f"{name}-{version}", manifest)
    with tarfile.open(fileobj=(archive := io.BytesIO()), mode="w:gz") as tar:
        tar.add(staging, staging.name)
    (registry / f"{staging.name}.crate").write_bytes(archive.getvalue())
    dependencies = [
        {
            "name": key,
            "package": entry.get("package"),
            "req": entry["version"],
            "features": entry.get("features", []),
            "optional": entry.get("optional", False),
            "default_features": entry.get("default-features", True),
            "target": condition,
            "kind": kind,
        }
        for condition, owner in [(None, manifest), *manifest.get("target", {}).items()]
        for section, kind in KINDS.items()
        for key, entry in owner.get(section, {}).items()
    ]
    checksum = hashlib.sha256(archive.getvalue()).hexdigest()
    entry = {"name": name, "vers": version, "deps": dependencies, "cksum": checksum}
    index = registry / "index" / name[:2] / name[2:4] / name
    index.parent.mkdir(parents=True, exist_ok=True)
    with index.open("a") as file:
        file.write(json.dumps(entry | {"features": manifest.get("features", {})}) + "\n")


def generate_manifest(rng, name, version, candidates):
    """`candidates` maps the name of each possible dependency to its source keys."""
    manifest = {"package": {"name": name, "version": version, "edition": "2021", "build": False}}
    if name != "app" and rng.random() < 0.15:
        manifest["lib"] = {"proc-macro": True}
    values = ["b", "c"]
    for other in rng.sample(sorted(candidates), min(len(candidates), 3)):
        key = rng.choice([other, other, f"{other}-renamed"])
        entry = candidates[other] | ({} if key == other else {"package": other})
        for section in rng.sample([*KINDS], rng.choice([1, 1, 2])) if rng.random() < 0.5 else ["dependencies"]:
            owner = manifest
            if rng.random() < 0.3:
                owner = manifest.setdefault("target", {}).setdefault(rng.choice(CONDITIONS), {})
            optional = section != "dev-dependencies" and rng.random() < 0.4
            options = {"optional": optional, "default-features": rng.random() < 0.6}
            owner.setdefault(section, {})[key] = entry | options | {"features": rng.sample("abc", rng.randrange(2))}
            if section == "build-dependencies":
                manifest["package"]["build"] = "build.rs"
            values += [f"{key}/{rng.choice('abc')}"] * (section != "dev-dependencies")
            values += [f"{key}?/{rng.choice('abc')}", f"dep:{key}"] * optional
    choices = {"default": ["a", *values], "a": values, "b": values[1:], "c": []}
    manifest["features"] = {key: rng.sample(each, min(len(each), rng.randrange(4))) for key, each in choices.items()}
    return manifest


def generate_registry_candidates(rng, after=""):
    names = [name for name in REGISTRY_VERSIONS if name > after]
    return {name: {"version": rng.choice(REGISTRY_VERSIONS[name])} for name in names}


def generate_settings(rng, choices):
    return {key: rng.choice(choices[key]) for key in rng.sample(sorted(choices), rng.randrange(3))}


def generate_profiles(rng):
    profiles = {}
    for name in ("dev", "release", "test", "custom"):
        specs = rng.sample(["*", "mem1", "reg3", "outside@0.1"], 2)
        profiles[name] = generate_settings(rng, ROOT_PROFILE_VALUES) | {
            "build-override": generate_settings(rng, PROFILE_VALUES),
            "package": {spec: generate_settings(rng, PROFILE_VALUES) for spec in specs},
        }
    for name in ("dev", "release"):  # unless this is set, rbuild keeps debug information that cargo omits
        profiles[name]["build-override"].setdefault("debug", rng.random() < 0.5)
    profiles["test"].pop("panic", None)
    profiles["custom"]["inherits"] = rng.choice(["dev", "release"])
    return profiles


def generate_workspace(rng, root):
    """Write the workspace `root/app`, and return the environment variables to build it with."""
    for name, versions in REGISTRY_VERSIONS.items():
        for version in versions:
            manifest = generate_manifest(rng, name, version, generate_registry_candidates(rng, name))
            publish_package(root / "registry", manifest)
    write_package(root / "outside", generate_manifest(rng, "outside", "0.1.0", generate_registry_candidates(rng)))
    patch_version = rng.choice(["1.0.0", "1.1.0", "1.5.0"])
    write_package(root / "patched", generate_manifest(rng, "reg3", patch_version, {}))
    for index, name in enumerate(MEMBERS):
        paths = {other: {"path": str(root / "app" / other)} for other in MEMBERS[index + 1 :]}
        candidates = paths | {"outside": {"path": str(root / "outside")}} | generate_registry_candidates(rng)
        manifest = generate_manifest(rng, name, "0.1.0", candidates)
        levels = ["allow", "warn", {"level": "warn", "priority": -1}]
        lints = {lint: rng.choice(levels) for lint in rng.sample(["unused", "dead_code", "unsafe_code"], 2)}
        manifest["lints"] = {"rust": lints, "clippy": {"pedantic": rng.choice(levels)}}
        if name == "app":
            manifest["workspace"] = {"members": MEMBERS[1:], "resolver": rng.choice("123")}
            manifest["profile"] = generate_profiles(rng)
            if rng.random() < 0.4:
                manifest["patch"] = {"crates-io": {"reg3": {"path": "../patched"}}}
            elif patch_version == "1.1.0":
                manifest["replace"] = {"reg3:1.1.0": {"path": "../patched"}}
        write_package(root / "app" / name if index else root / "app", manifest, has_program=name == "app")
    rustflags = rng.choice([[], ["--cfg", "custom"], ["-Cdebug-assertions=off"]])
    included = {"profile": generate_profiles(rng), "build": {"rustflags": rustflags}}
    write_toml(root / "app/.cargo/included.toml", included)
    configuration = {
        "include": ["included.toml"],
        "source": {"crates-io": {"replace-with": "local"}, "local": {"local-registry": "../registry"}},
        "profile": {"dev": generate_settings(rng, ROOT_PROFILE_VALUES)},
        "target": {rng.choice(CONDITIONS): {"rustflags": rng.choice([[], ["--cfg=extra"]])}},
    }
    if rng.random() < 0.2:
        write_package(root / "overrides/reg3", generate_manifest(rng, "reg3", "1.1.0", {}))
        configuration["paths"] = ["../overrides"]
    write_toml(root / "app/.cargo/config.toml", configuration)
    prefix = rng.choice(["DEV", "RELEASE", "DEV_BUILD_OVERRIDE"])
    return {f"CARGO_PROFILE_{prefix}_OPT_LEVEL": rng.choice("012"), "CARGO_HOME": str(root / "cargo-home")}


def mutate_workspace(rng, root):
    """Make one edit that may outdate the lock file."""

    def edit(manifest):
        action = rng.choice(["version", "add", "remove", "features", "patch", "requirement"])
        dependencies = manifest.setdefault("dependencies", {})
        external = [entry for entry in dependencies.values() if "version" in entry]
        if action == "version":
            manifest["package"]["version"] = "0.1.7"
        elif action == "add":
            name, entry = rng.choice(sorted(generate_registry_candidates(rng).items()))
            manifest.setdefault("dev-dependencies", {}).setdefault(name, entry)
        elif action == "remove":
            manifest.pop("dev-dependencies", None)
            manifest["features"] = {name: [] for name in manifest["features"]}
        elif action == "features":
            for entry in dependencies.values():
                entry.update({"features": rng.sample("abc", 1), "default-features": rng.random() < 0.5})
        elif action == "requirement" and external:
            external[0]["version"] = rng.choice(["*", f"={external[0]['version']}"])
        elif "workspace" in manifest and not (manifest.pop("patch", None) or manifest.pop("replace", None)):
            manifest["patch"] = {"crates-io": {"reg3": {"path": "../patched"}}}

    edit_toml(root / rng.choice(["app", "app", "app/mem1", "outside"]) / "Cargo.toml", edit)
