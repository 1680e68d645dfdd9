"""The incrementally maintained set of live items equals a plain fixed point."""

import random

from rbuild.compiler.lints.liveness import Liveness
from rbuild.compiler.resolve.api import get_crate_items

ITEM_COUNT = 12


def create_items(make_crate):
    crate = make_crate("".join(f"fn f{index}() {{}}" for index in range(ITEM_COUNT))).crate
    return [item for item in get_crate_items(crate) if item.parent is not None][:ITEM_COUNT]


def compute_live(references, roots):
    live, size = set(roots), -1
    while size != len(live):
        size = len(live)
        for path, entries in references.items():
            if any(entry[0] == "<" and live.issuperset(entry[1:].split()) for entry in entries):
                live.add(path)
            live.update(entry for entry in entries if path in live and entry[0] not in "<?")
    return live


def test_random_edits_agree_with_fixed_point(make_crate):
    items, rng = create_items(make_crate), random.Random(1)
    paths, liveness, references, roots = [item.path for item in items], Liveness(), {}, set()
    for _ in range(2000):
        for item in rng.sample(items, rng.randint(1, 2)):
            condition = "<" + " ".join(rng.sample(paths, rng.randint(0, 2)))
            entries = [*rng.sample(paths, rng.randint(0, 2)), condition if rng.random() < 0.2 else f"?{item.path}"]
            kept = references.get(item.path, []) if rng.random() < 0.5 else []
            references[item.path] = sorted({*kept, *entries}) if rng.random() < 0.9 else []
            liveness.set_references(item, references[item.path])
        roots = set(rng.sample(paths, rng.randint(0, 1))) if rng.random() < 0.2 else roots
        liveness.set_roots(roots)
        reportable = {entry[1:] for entries in references.values() for entry in entries if entry[0] == "?"}
        assert liveness.find_dead().keys() == reportable - compute_live(references, roots)


def test_only_removing_a_needed_reference_traverses_again(make_crate):
    main, first, second = create_items(make_crate)[:3]
    liveness = Liveness()
    liveness.set_references(main, ["<", first.path])
    liveness.set_references(second, [f"?{second.path}"])
    assert (list(liveness.find_dead()), liveness.traversal_count) == ([second.path], 1)
    liveness.set_references(first, [second.path])
    liveness.set_references(main, ["<", first.path, second.path])
    liveness.set_references(main, ["<", first.path])
    assert (list(liveness.find_dead()), liveness.traversal_count) == ([], 1)
    liveness.set_references(first, [])
    assert (list(liveness.find_dead()), liveness.traversal_count) == ([second.path], 2)
