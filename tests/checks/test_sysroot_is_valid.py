"""A user's build never checks the sysroot, so this does: all items if rbuild is compiled, else a seeded sample."""

import random

from rbuild.compiler.borrowck.check import check_borrows
from rbuild.compiler.checks import bodies
from rbuild.compiler.checks.context import BodyCheckContext
from rbuild.compiler.checks.well_formed.items import check_item
from rbuild.compiler.driver.analysis import has_mir
from rbuild.compiler.infer.body import infer_body
from rbuild.compiler.lints.bodies import BodyLints
from rbuild.compiler.mir.lower import build_mir
from rbuild.compiler.model.crate import CRATE_LIST, SYSROOT
from rbuild.compiler.model.diagnostic import ERROR, Diagnostic
from rbuild.compiler.model.spans import get_source_position
from rbuild.compiler.query.engine import DerivedNode, begin_tracking, collect_trace, end_tracking
from rbuild.compiler.resolve.api import get_crate_items, resolve_body
from rbuild.engine.cache.files import FileCache
from rbuild.engine.native.metadata import load_sysroot
from rbuild.engine.scheduler.stack import run_with_large_stack
from rbuild.store.local import Store

# These impls are disjoint because of a sealed trait with no reflexive impl, which coherence cannot know.
KNOWN_ERRORS = {("core/num/nonzero.rs", "E0119")}


def collect_errors(item):
    node, side_effects = DerivedNode(), []
    outer_node = begin_tracking(node)
    try:
        check_item(item)
        if has_mir(item):
            body = resolve_body(item)
            inference = infer_body(item, body)
            context = BodyCheckContext(item, body, inference)
            bodies.check_body(context, BodyLints(context))
            if not inference.is_tainted:
                check_borrows(build_mir(item, body, inference, True))
    finally:
        end_tracking(outer_node)
    collect_trace(node, [], side_effects)
    return [effect for effect in side_effects if isinstance(effect, Diagnostic) and effect.level == ERROR]


def test_sysroot_passes_every_check(tmp_path):
    errors = set()

    def check_sysroot():
        load_sysroot(Store(str(tmp_path)), FileCache())
        items = [item for crate in CRATE_LIST if crate.origin == SYSROOT for item in get_crate_items(crate)]
        if bodies.__file__.endswith(".py"):
            items = random.Random(0).sample(items, 200)
        for item in items:
            errors.update(
                (*get_source_position(error.span), error.code, error.message) for error in collect_errors(item)
            )
        return len(items)

    assert run_with_large_stack(check_sysroot) >= 200
    assert sorted(error for error in errors if (error[0], error[3]) not in KNOWN_ERRORS) == []
