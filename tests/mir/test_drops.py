"""Drop order, against rustc, and the layout of coroutines."""

import pytest
from mir.random_drops import generate_program


@pytest.mark.rustc
@pytest.mark.parametrize(("seed", "edition"), [(1, 2021), (2, 2024)])
def test_drop_order_matches_rustc(workspace, seed, edition):
    (workspace / "drops.rs").write_text(generate_program(seed, 18))
    workspace.run(f"rustc --edition {edition} drops.rs -o expected")
    workspace.run(f"rbuild compile --backend native --edition {edition} drops.rs -o actual")
    assert workspace.run("./actual").stdout.splitlines() == workspace.run("./expected").stdout.splitlines()


def test_sequential_awaits_share_storage(workspace):
    workspace.write("""
        //- sizes.rs
        async fn big() { let buffer = [0u8; 1000]; async {}.await; drop(&buffer) }
        fn main() { print!("{}", size_of_val(&async { big().await; big().await; big().await }) / 1000) }
    """)
    workspace.run("rbuild compile --backend native --edition 2021 sizes.rs -o sizes")
    assert workspace.run("./sizes").stdout == "1"
