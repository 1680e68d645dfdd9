"""What `watch run` does with the old program and with its terminal."""

import contextlib
import fcntl
import os
import select
import termios

PROGRAM = """
//- src/main.rs
fn main() {
    SETUP
    println!("started");
    for line in std::io::stdin().lines() { println!("echo {}", line.unwrap()); }
}
"""


@contextlib.contextmanager
def watch_in_terminal(workspace, options, setup):
    workspace.write("//- Cargo.toml\n#package app" + PROGRAM.replace("SETUP", setup))
    terminal, device = os.openpty()
    process = workspace.start(
        f"rbuild watch run --backend native {options}",
        stdin=device,
        stdout=device,
        stderr=device,
        start_new_session=True,
        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
    )
    try:
        yield terminal
    finally:
        process.terminate()
        process.wait(30)
        os.close(terminal)
        os.close(device)


def read_until(terminal, expected):
    output = b""
    while expected not in output:
        assert select.select([terminal], [], [], 120)[0], output
        output += os.read(terminal, 1)
    return output


def test_program_survives_failed_build(workspace):
    with watch_in_terminal(workspace, "--clear", "") as terminal:
        read_until(terminal, b"started")
        workspace.write("//- src/main.rs\nfn main() { missing() }")
        assert b"\x1b[2J" in read_until(terminal, b"failed in")
        os.write(terminal, b"alive\n")
        read_until(terminal, b"echo alive")
        workspace.write('//- src/main.rs\nfn main() { println!("replaced"); }')
        read_until(terminal, b"replaced")


def test_terminal_modes_are_restored(workspace):
    setup = 'std::process::Command::new("stty").arg("raw").status().unwrap();'
    with watch_in_terminal(workspace, "", setup) as terminal:
        read_until(terminal, b"started")
        assert not termios.tcgetattr(terminal)[3] & termios.ISIG
        workspace.write("//- src/main.rs\nfn main() { missing() }")
        read_until(terminal, b"failed in")
        assert termios.tcgetattr(terminal)[3] & termios.ISIG
