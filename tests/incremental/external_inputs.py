"""Generates workspaces whose macros, build scripts and links read inputs outside the Rust sources, and mutates them.

The program of a workspace prints one line for each probe. A probe reads one input in one build unit.
"""

import copy
import os
import subprocess
from dataclasses import dataclass, field

CALLERS = ("sys", "middle", "app")  # in dependency order; each can call the macros
PACKAGES = ("macros", *CALLERS)
VARIABLES = ("PROBE_FIRST", "PROBE_SECOND")
SHARED_FILE = "shared/data.txt"
LIBRARIES = {"inside": "sys/native/libinside.a", "outside": "../libraries/liboutside.a"}
ASSET_NAMES = ("a.txt", "b.txt", ".hidden")

READERS = """
fn get_file(path: &str) -> String { std::fs::read_to_string(resolve(path)).unwrap_or("missing".into()) }
fn get_variable(name: &str) -> String { std::env::var(name).unwrap_or("missing".into()) }
fn get_listing(path: &str) -> String {
    let entries = std::fs::read_dir(resolve(path)).unwrap();
    let mut names: Vec<String> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names.join(",")
}
fn resolve(path: &str) -> String { format!("{}/../{path}", get_variable("CARGO_MANIFEST_DIR")) }
"""
MACROS = """
use proc_macro::TokenStream;
use std::sync::{atomic::{AtomicU32, Ordering}, Mutex, OnceLock};
static COUNTER: AtomicU32 = AtomicU32::new(0);
static REGISTRY: Mutex<Vec<String>> = Mutex::new(Vec::new());
static CACHE: OnceLock<String> = OnceLock::new();
fn unquote(input: TokenStream) -> String { input.to_string().trim_matches('"').to_string() }
macro_rules! define { ($($name:ident($argument:ident) $value:block)*) => { $(
    #[proc_macro] pub fn $name(input: TokenStream) -> TokenStream {
        let $argument = unquote(input);
        format!("{:?}", $value).parse().unwrap()
    }
)* } }
define! {
    pure(text) { format!("{text}.{VERSION}") }
    read_file(path) { get_file(&path) }
    read_variable(name) { get_variable(&name) }
    list_directory(path) { get_listing(&path) }
    read_cached_file(path) { CACHE.get_or_init(|| get_file(&path)) }
    run_process(path) {
        String::from_utf8(std::process::Command::new("cat").arg(resolve(&path)).output().unwrap().stdout).unwrap()
    }
    count(_text) { COUNTER.fetch_add(1, Ordering::SeqCst).to_string() }
    register(name) { let mut names = REGISTRY.lock().unwrap(); names.push(name); names.join(",") }
    read_script_output(_text) { env!("SCRIPT_FILE") }
}
#[proc_macro] pub fn read_tracked_file(input: TokenStream) -> TokenStream {
    let path = unquote(input);
    format!("{{ const _: &[u8] = include_bytes!({:?}); {:?} }}", resolve(&path), get_file(&path)).parse().unwrap()
}
#[proc_macro] pub fn read_tracked_variable(input: TokenStream) -> TokenStream {
    let name = unquote(input);
    format!("{{ const _: Option<&str> = option_env!({name:?}); {:?} }}", get_variable(&name)).parse().unwrap()
}
"""


@dataclass(frozen=True)
class Probe:
    expression: str
    input_name: str = ""  # a key of `State.inputs`; empty if the value depends only on the Rust sources
    unit: str = ""  # `compile PACKAGE` or `script PACKAGE`: where cargo reads the input
    is_constant: bool = False  # whether the expression is the value of a `const`, or the body of a function


@dataclass
class State:
    inputs: dict  # files, listings (`PATH/`), variables (`$NAME`) and libraries; None if missing
    directives: dict  # the `rerun-if` directives of each package's build script
    probes: dict = field(default_factory=dict)  # by package, then by name
    versions: dict = field(default_factory=lambda: dict.fromkeys(PACKAGES, 0))


class ProbeProject:
    def __init__(self, workspace, rng):
        self.workspace, self.rng = workspace, rng
        self.serial = 0
        self.files = {}
        inputs = {name: "0" for name in (SHARED_FILE, *LIBRARIES.values(), *(f"${name}" for name in VARIABLES))}
        for package in PACKAGES:
            inputs |= {f"{package}/data.txt": "0", f"{package}/optional.txt": "0", f"{package}/assets/": "a.txt"}
        self.state = State(inputs, {package: self.generate_directives() for package in PACKAGES})
        for package in CALLERS:
            self.state.probes[package] = {}
            for _ in range(rng.randint(1, 6)):
                self.add_probe(package)
        self.earlier_states = []
        self.save()

    def get_environment(self):
        return {name: value for name in VARIABLES if (value := self.state.inputs[f"${name}"]) is not None}

    def get_probes(self):
        return {name: probe for package in CALLERS for name, probe in self.get_package_probes(package).items()}

    def get_package_probes(self, package):
        script = f"script {package}"
        probes = {
            "file": Probe('env!("SCRIPT_FILE")', f"{package}/data.txt", script),
            "optional": Probe('env!("SCRIPT_OPTIONAL")', f"{package}/optional.txt", script),
            "listing": Probe('env!("SCRIPT_LISTING")', f"{package}/assets/", script),
            "variable": Probe('env!("SCRIPT_VARIABLE")', f"${VARIABLES[0]}", script),
            "generated": Probe('include!(concat!(env!("OUT_DIR"), "/generated.rs"))', SHARED_FILE, script),
            "version": Probe(str(self.state.versions[package])),
        }
        if package == "middle":
            probes["metadata"] = Probe('env!("SCRIPT_METADATA")', "sys/data.txt", "script sys")
        elif library := {"sys": "inside", "app": "outside"}[package]:
            probes[library] = Probe(f"unsafe {{ {library}() }}", LIBRARIES[library], f"compile {package}")
        return {f"{package}_{name}": probe for name, probe in (probes | self.state.probes[package]).items()}

    def generate_directives(self):
        paths = ("build.rs", "data.txt", "optional.txt", "assets", "stamp", f"../{SHARED_FILE}")
        choices = [*(f"rerun-if-changed={path}" for path in paths), f"rerun-if-env-changed={VARIABLES[0]}"]
        return self.rng.sample(choices, self.rng.choice([0, 1, 1, 2, 3]))

    def add_probe(self, package):
        rng, unit = self.rng, f"compile {package}"
        path, variable = rng.choice([f"{package}/data.txt", SHARED_FILE]), rng.choice(VARIABLES)
        optional, assets = f"{package}/optional.txt", f"{package}/assets/"
        self.serial += 1
        expression, input_name, unit = rng.choice(
            [
                ('macros::pure!("text")', "", ""),
                ('macros::count!("")', "", ""),
                (f'macros::register!("{self.serial}")', "", ""),
                (f'macros::read_file!("{path}")', path, unit),
                (f'macros::read_file!("{optional}")', optional, unit),
                (f'macros::read_tracked_file!("{path}")', path, unit),
                (f'macros::read_cached_file!("{SHARED_FILE}")', SHARED_FILE, unit),
                (f'macros::run_process!("{path}")', path, unit),
                (f'macros::list_directory!("{assets}")', assets, unit),
                (f'macros::read_variable!("{variable}")', f"${variable}", unit),
                (f'macros::read_tracked_variable!("{variable}")', f"${variable}", unit),
                ('macros::read_script_output!("")', "macros/data.txt", "script macros"),
                (f'include_str!("../../{path}")', path, unit),
            ]
        )
        probes = list(self.state.probes[package].items())
        for _ in range(rng.choice([1, 1, 2])):  # equal calls at two sites
            self.serial += 1
            entry = (f"probe{self.serial}", Probe(expression, input_name, unit, rng.random() < 0.5))
            probes.insert(rng.randint(0, len(probes)), entry)
        self.state.probes[package] = dict(probes)
        return f"add {expression} to {package}"

    def mutate(self):
        """Apply one random mutation, and return its description."""
        self.earlier_states.append(copy.deepcopy(self.state))
        mutations = [self.change_input, self.touch_file, self.edit_source, self.edit_script, self.revert]
        description = self.rng.choices(mutations, [10, 3, 4, 1, 2])[0]()
        self.save()
        return description

    def change_input(self):
        name = self.rng.choice(list(self.state.inputs))
        self.serial += 1
        value = str(self.serial)
        if name.endswith("/"):
            value = ",".join(sorted(self.rng.sample(ASSET_NAMES, self.rng.randint(1, len(ASSET_NAMES)))))
        elif (name.startswith("$") or name.endswith("optional.txt")) and self.rng.random() < 0.3:
            value = None
        self.state.inputs[name] = value
        return f"set {name} to {value}"

    def touch_file(self):
        name = self.rng.choice([name for name in self.files if not name.endswith(".toml")])
        os.utime(self.workspace / name)
        return f"touch {name}"

    def edit_source(self):
        package = self.rng.choice([*CALLERS, *PACKAGES])
        probes = self.state.probes.get(package)
        choice = self.rng.random()
        if probes is not None and choice < 0.3:
            return self.add_probe(package)
        if probes and choice < 0.6:
            return f"remove {probes.pop(self.rng.choice(list(probes))).expression} from {package}"
        self.state.versions[package] += 1
        return f"edit a constant in {package}"

    def edit_script(self):
        package = self.rng.choice(PACKAGES)
        self.state.directives[package] = self.generate_directives()
        return f"set the directives of {package} to {self.state.directives[package]}"

    def revert(self):
        distance = self.rng.randint(1, min(5, len(self.earlier_states)))
        self.state = copy.deepcopy(self.earlier_states[-distance])
        return f"revert {distance - 1} mutations"

    def save(self):
        """Write only the files that changed, so that the others keep their modification times."""
        files = self.render_files()
        for name in self.files.keys() - files.keys():
            (self.workspace / name).unlink()
        for name, text in files.items() - self.files.items():
            path = self.workspace / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if name.endswith(".a"):
                self.compile_library(path, text)
            else:
                path.write_text(text)
        self.files = files

    def compile_library(self, path, value):
        source = f"int {path.stem.removeprefix('lib')}(void) {{ return {value}; }}"
        object_path = self.workspace.path.with_name("library.o")
        subprocess.run(["cc", "-xc", "-c", "-", "-o", object_path], input=source, text=True, check=True)
        subprocess.run(["ar", "rcs", path, object_path], check=True)

    def render_files(self):
        files = {"Cargo.toml": '[workspace]\nmembers = ["app"]\nresolver = "2"\n'}
        for name, value in self.state.inputs.items():
            if name.endswith("/"):
                files |= {name + entry: "" for entry in value.split(",")}
            elif value is not None and not name.startswith("$"):
                files[name] = value
        for package in PACKAGES:
            files[f"{package}/Cargo.toml"] = render_manifest(package)
            files[f"{package}/build.rs"] = render_script(package, self.state.directives[package])
            files[f"{package}/stamp"] = ""
        files["macros/src/lib.rs"] = f"const VERSION: u32 = {self.state.versions['macros']};{READERS}{MACROS}"
        for package in CALLERS:
            files[f"{package}/src/{'main' if package == 'app' else 'lib'}.rs"] = self.render_source(package)
        return files

    def render_source(self, package):
        probes = self.get_package_probes(package)
        lines = ["#![allow(warnings)]"]
        if package != "middle":
            library = "inside" if package == "sys" else "outside"
            attribute = '#[link(name = "outside", kind = "static")] ' * (package == "app")
            lines.append(f'{attribute}extern "C" {{ fn {library}() -> i32; }}')
        for name, probe in probes.items():
            if probe.is_constant:
                lines.append(f"const {name.upper()}: &str = {probe.expression};")
            value = name.upper() if probe.is_constant else probe.expression
            lines.append(f"fn {name}() -> String {{ let value = {value}; value.to_string() }}")
        lines.append("pub fn main() {")
        lines += [f"{dependency}::main();" for dependency in CALLERS[: CALLERS.index(package)][-1:]]
        lines += [f'println!("{name}={{}}", {name}());' for name in probes]
        return "\n".join([*lines, "}\n"])


def render_manifest(package):
    lines = ["[package]", f'name = "{package}"', 'version = "0.1.0"', 'edition = "2021"']
    lines += {"macros": ["[lib]", "proc-macro = true"], "sys": ['links = "inside"']}.get(package, [])
    dependencies = [f'{name} = {{ path = "../{name}" }}' for name in PACKAGES[: PACKAGES.index(package)]]
    return "\n".join([*lines, "[dependencies]", *dependencies, ""])


def render_script(package, directives):
    values = {
        "rustc-env=SCRIPT_FILE": f'get_file("{package}/data.txt")',
        "rustc-env=SCRIPT_OPTIONAL": f'get_file("{package}/optional.txt")',
        "rustc-env=SCRIPT_LISTING": f'get_listing("{package}/assets")',
        "rustc-env=SCRIPT_VARIABLE": f'get_variable("{VARIABLES[0]}")',
        "rustc-env=SCRIPT_METADATA": 'get_variable("DEP_INSIDE_VALUE")',
        "rustc-env=SCRIPT_STEP": 'get_variable("ORACLE_STEP")',
    }
    if package == "sys":
        values["metadata=value"] = 'get_file("sys/data.txt")'
        values["rustc-link-search=native"] = 'resolve("sys/native")'
        values["rustc-link-lib=static"] = '"inside"'
    if package == "app":
        values["rustc-link-search=native"] = 'resolve("../libraries")'
    lines = [f'println!("cargo::{key}={{}}", {value});' for key, value in values.items()]
    lines += [f'println!("cargo::{directive}");' for directive in directives]
    generated = f'format!("{{:?}}", get_file("{SHARED_FILE}"))'
    lines.append(f'std::fs::write(get_variable("OUT_DIR") + "/generated.rs", {generated}).unwrap();')
    return "\n".join([READERS, "fn main() {", *lines, "}\n"])
