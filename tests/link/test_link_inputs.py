"""A build links again when a file that the linker opened or searched for changes."""

import os
import random
import subprocess

import pytest

from rbuild.link.archive import list_members
from rbuild.link.inputs import read_dependency_file

CALLER = """
extern "C" { fn get_version() -> i32; }
pub fn load_version() -> i32 { unsafe { get_version() } }
"""


def compile_object(path, version):
    path.parent.mkdir(exist_ok=True)
    source = f"int get_version(void) {{ return {version}; }}"
    subprocess.run(["cc", "-fPIC", "-xc", "-c", "-", "-o", path], input=source.encode(), check=True)
    return path


def create_archive(directory, version, options="rcs"):
    compile_object(directory / "version.o", version)
    (directory / "libversion.a").unlink(missing_ok=True)
    subprocess.run(["ar", options, "libversion.a", "version.o"], cwd=directory, check=True)


def run_program(project):
    return project.run("rbuild run -q").stdout


def test_libraries_outside_the_project(project, tmp_path):
    first, second, third = (tmp_path / name for name in ("first", "second directory", "third"))
    project.write(f"""
        //- Cargo.toml
        #package app
        //- src/main.rs
        #[link(name = "version")] {" ".join(CALLER.split())}
        fn main() {{ print!("{{}} before", load_version()); }}
    """)
    create_archive(second, 1)
    first.mkdir()
    project.env["LIBRARY_PATH"] = f"{first}:{second}"
    assert run_program(project) == "1 before"
    assert project.build()["units_compiled"] == 0

    create_archive(second, 2)
    source = project / "src/main.rs"
    source.write_text(source.read_text().replace("before", "after"))
    assert run_program(project) == "2 after", "an edit that could be a patch"

    create_archive(first, 3, "rcsT")
    assert run_program(project) == "3 after", "a previously failed library search"
    compile_object(first / "version.o", 4)
    assert run_program(project) == "4 after", "a member of a thin archive"

    create_archive(third, 5)
    project.env["LIBRARY_PATH"] = str(third)
    assert run_program(project) == "5 after"


def test_archive_that_a_dependency_bundles(project, tmp_path):
    project.write(f"""
        //- Cargo.toml
        #package app
        [dependencies]
        binding = {{ path = "binding" }}
        //- src/main.rs
        fn main() {{ print!("{{}}", binding::load_version()); }}
        //- binding/Cargo.toml
        #package binding
        //- binding/build.rs
        fn main() {{ println!("cargo:rustc-link-search=native={tmp_path}/native"); }}
        //- binding/src/lib.rs
        #[link(name = "version", kind = "static")] {" ".join(CALLER.split())}
    """)
    for version in (1, 2):
        create_archive(tmp_path / "native", version)
        assert run_program(project) == str(version)


def test_search_directory_behind_symbolic_link(project, tmp_path):
    project.env["RUSTFLAGS"] = "-Lnative=current/../lib -lversion"
    project.write(f"""
        //- Cargo.toml
        #package app
        //- src/main.rs
        {" ".join(CALLER.split())}
        fn main() {{ print!("{{}}", load_version()); }}
    """)
    for version in (1, 2):
        (tmp_path / f"v{version}/bin").mkdir(parents=True)
        create_archive(tmp_path / f"v{version}/lib", version)
        (project / "current").unlink(missing_ok=True)
        (project / "current").symlink_to(tmp_path / f"v{version}/bin")
        assert run_program(project) == str(version)


@pytest.mark.parametrize("argument", ["scripts/link.x", "-Wl,--version-script=scripts/link.x"])
def test_linker_scripts(project, argument):
    project.write(f"""
        //- Cargo.toml
        #package app
        //- .cargo/config.toml
        [build]
        rustflags = ["-Lscripts", "-Clink-arg={argument}", "-Clink-arg=-rdynamic"]
        //- src/main.rs
        fn main() {{}}
        //- scripts/link.x
        INCLUDE memory.x
    """)
    is_version_script = "version" in argument
    for visibility, address in (("global", 0x1000), ("local", 0x2000)):
        if is_version_script:
            (project / "scripts/link.x").write_text(f"{{ {visibility}: main; }};\n")
        (project / "scripts/memory.x").write_text(f"ram_origin = {address};\n")
        project.build()
        if is_version_script:
            assert (" main\n" in project.run("nm -D target/rbuild/debug/app").stdout) == (visibility == "global")
        else:
            assert f"{address:016x} A ram_origin" in project.run("nm target/rbuild/debug/app").stdout


def test_response_file(project):
    project.env["RUSTFLAGS"] = "-Clink-arg=-Wl,@options"
    project.write("//- Cargo.toml\n#package app\n//- src/main.rs\nfn main() {}")
    for address in (0x1000, 0x2000):
        (project / "options").write_text(f"--defsym=ram_origin={address:#x}\n")
        project.build()
        assert f"{address:016x} A ram_origin" in project.run("nm target/rbuild/debug/app").stdout


@pytest.mark.parametrize("seed", range(4))
def test_archive_members_match_ar(tmp_path, seed):
    generator = random.Random(seed)
    contents = {
        f"{index}{'n' * generator.randrange(30)}.o": generator.randbytes(generator.randrange(9)) for index in range(6)
    }
    for name, data in contents.items():
        (tmp_path / name).write_bytes(data)
    subprocess.run(["ar", "rcT" if seed % 2 else "rc", "all.a", *contents], cwd=tmp_path, check=True)
    assert {member.name: member.read_bytes() for member in list_members(str(tmp_path / "all.a"))} == contents


def test_dependency_file_with_and_without_escapes(tmp_path):
    (tmp_path / "a b.o").touch()
    (tmp_path / "inputs").write_text("out: \\\n a\\ b.o \\\n  ./a b.o \\\n /lib/c.so\n\n/lib/c.so:\n")
    expected = [os.path.join(tmp_path, "a b.o")] * 2 + ["/lib/c.so"]
    assert read_dependency_file(str(tmp_path / "inputs"), str(tmp_path)) == expected
