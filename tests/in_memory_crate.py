"""Crates whose sources are in memory, resolved against the real sysroot."""

import itertools
import re
import textwrap
from dataclasses import replace

from rbuild.compiler.model.crate import WORKSPACE, CrateSpec, FileLoader, declare_crate
from rbuild.compiler.model.defs import CONST, FN, STATIC
from rbuild.compiler.model.diagnostic import AlreadyReportedError, Diagnostic
from rbuild.compiler.model.spans import get_source_position
from rbuild.compiler.query.engine import DerivedNode, begin_tracking, collect_trace, end_tracking
from rbuild.compiler.resolve import api

_CRATE_IDS = itertools.count(1)


class InMemoryLoader(FileLoader):
    def __init__(self):
        self.files = {}

    def read_file(self, path):
        return self.files.get(path)


class InMemoryCrate:
    """A crate whose files each start with `//- NAME`; text before the first such line is `lib.rs`."""

    def __init__(self, text, edition=2021, externs=(), origin=WORKSPACE, is_test=False):
        self.loader = InMemoryLoader()
        extern_identities = tuple((name, other.crate.identity) for name, other in dict(externs).items())
        cfg = frozenset({("on", None), ("mode", "fast")})
        identity = f"app_{next(_CRATE_IDS):06}"
        spec = CrateSpec(
            identity,
            "app",
            "/app",
            "lib.rs",
            edition,
            origin=origin,
            cfg=cfg,
            test=is_test,
            externs=extern_identities,
            env={"WHO": "me"},
        )
        self.crate = declare_crate(spec)
        self.write_sources(text)

    def write_sources(self, text):
        files = re.findall(r"(?ms)^//- (.+?)\n(.*?)(?=^//- |\Z)", "//- lib.rs\n" + textwrap.dedent(text))
        self.loader.files = {f"/app/{name}": body.encode() for name, body in files}
        return self.refresh()

    def set_options(self, *names):
        """Replace the `cfg` options. The next `refresh` applies them."""
        declare_crate(replace(self.crate.spec, cfg=frozenset((name, None) for name in names)))

    def refresh(self):
        self.update = api.update_crate(self.crate, self.loader)
        return self.update

    def find_item(self, name):
        return next(item for item in api.get_crate_items(self.crate) if item.name == name)

    def resolve_item(self, item):
        """Return a query node that depends on the resolution of `item`, its body, and its errors."""
        node, body, side_effects = DerivedNode(), None, []
        outer_node = begin_tracking(node)
        try:
            api.get_signature(item)
            if item.kind in (FN, CONST, STATIC) and api.has_body(item):
                body = api.resolve_body(item)
        except AlreadyReportedError:
            pass
        finally:
            end_tracking(outer_node)
        node.add_reverse_edges()
        collect_trace(node, [], side_effects)
        return node, body, [effect for effect in side_effects if isinstance(effect, Diagnostic)]

    def list_errors(self):
        """Return the code, or else the message, and the line of each error."""
        diagnostics = self.update.diagnostics or [
            d for item in api.get_crate_items(self.crate) for d in self.resolve_item(item)[2]
        ]
        return sorted({(d.code or d.message, get_source_position(d.span)[1]) for d in diagnostics})

    def list_references(self, name):
        """Return the paths of the items that the body of `name` references."""
        _, body, errors = self.resolve_item(self.find_item(name))
        assert [error.message for error in errors + self.update.diagnostics] == []
        return ["::".join(re.findall(r"/.(\w+)", item.path)) for item in body.referenced_items]

    def dump_resolution(self):
        """Format all results of name resolution, without this crate's identity."""
        lines = [str(self.list_errors())]
        for item in [] if self.update.diagnostics else sorted(api.get_crate_items(self.crate), key=repr):
            body = self.resolve_item(item)[1]
            lines.append(
                f"{item} {get_source_position(api.get_item_span(item))} {body and (body.node_count, body.referenced_items)}"
            )
        return "\n".join(lines).replace(self.crate.identity, "")
