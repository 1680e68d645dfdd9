"""The backtrace of a panic has source locations, also in a patched executable."""

import re


def get_frames(workspace):
    output = workspace.run("rbuild run -q --backend native", 101, {"RUST_BACKTRACE": "1"}).stderr
    return re.findall(r"\d: (app::\S+)\n +at (\S+)", output)


def test_frames_have_files_and_lines(workspace):
    workspace.write("""
        //- Cargo.toml
        #package app
        //- src/main.rs
        mod table;
        fn main() {
            table::look_up(&[3]);
        }
        //- src/table.rs
        pub fn look_up(keys: &[usize]) -> usize {
            let follow = |key: usize| keys[key];
            follow(keys[0])
        }
    """)
    main = ("app::main", "src/main.rs:3")
    assert get_frames(workspace) == [
        ("app::table::look_up::{{closure}}", "src/table.rs:2"),
        ("app::table::look_up", "src/table.rs:3"),
        main,
    ]
    (workspace / "src/table.rs").write_text("\n" * 300 + "pub fn look_up(keys: &[usize]) -> usize {\n    keys[1]\n}\n")
    assert get_frames(workspace) == [("app::table::look_up", "src/table.rs:302"), main]
