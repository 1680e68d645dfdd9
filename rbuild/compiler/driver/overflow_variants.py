"""Programs whose crates differ in `overflow-checks`.

Generic and inline library code such as `u8::pow` checks for overflow if the crate that instantiates it does. Its one
compiled form reads the setting of the top crate. For the other crates, the link gets copies that invert that test.
"""

from __future__ import annotations

import re
from typing import Final, final

from rbuild.compiler.codegen.code import AssemblyFragment
from rbuild.compiler.codegen.generate import invert_overflow_setting
from rbuild.compiler.driver.instance_codegen import (
    INHERITS_OVERFLOW_SETTING,
    OVERFLOW_CHECKS_OFF,
    OVERFLOW_CHECKS_ON,
    READS_OVERFLOW_SETTING,
)
from rbuild.compiler.driver.results import (
    CodegenResult,
)
from rbuild.compiler.query.fingerprint import TEST_VARIANT, fingerprint_text

_MANGLED_SYMBOL: Final = re.compile(r"_ZN[\w$]+E")


@final
class OverflowVariants:
    def __init__(self, live: dict[str, CodegenResult], top_checks_overflow: bool) -> None:
        self.flag: Final = OVERFLOW_CHECKS_OFF if top_checks_overflow else OVERFLOW_CHECKS_ON  # of the other crates
        self.results: Final = dict(live)  # those that are linked unchanged
        self.codes: Final[list[AssemblyFragment]] = []
        self.copied_symbols: Final[list[str]] = []
        # The other crates' functions and all that they instantiate, each with its callers among them.
        self.callers: Final[dict[str, list[str]]] = {
            key: [] for key, result in live.items() if result.flags & self.flag
        }
        self._find_instances(live)
        affected = sorted(self._find_affected(live))
        self.copied_symbols.extend(
            [key.removesuffix(TEST_VARIANT) for key in affected if not live[key].flags & self.flag]
        )
        renamed = {key: f"{key[:-17]}{fingerprint_text(key)[:16]}E" for key in self.copied_symbols}
        for key in affected:
            self.codes.append(_invert_setting(live[key].decode_fragment(), renamed))
            if key.removesuffix(TEST_VARIANT) not in renamed:
                del self.results[key]

    def _find_instances(self, live: dict[str, CodegenResult]) -> None:
        pending = list(self.callers)
        while pending:
            caller = pending.pop()
            for key in live[caller].list_referenced_keys():
                if live[key].flags & INHERITS_OVERFLOW_SETTING:
                    if key not in self.callers:
                        self.callers[key] = []
                        pending.append(key)
                    self.callers[key].append(caller)

    def _find_affected(self, live: dict[str, CodegenResult]) -> set[str]:
        affected: set[str] = set()
        pending = [key for key in self.callers if live[key].flags & READS_OVERFLOW_SETTING]
        while pending:
            key = pending.pop()
            if key not in affected:
                affected.add(key)
                pending.extend(self.callers[key])
        return affected


def _invert_setting(code: AssemblyFragment, renamed: dict[str, str]) -> AssemblyFragment:
    text = _MANGLED_SYMBOL.sub(lambda match: renamed.get(match[0], match[0]), invert_overflow_setting(code))
    variant = AssemblyFragment(renamed.get(code.symbol, code.symbol), code.kind, text)
    variant.section, variant.spans, variant.location_count = code.section, code.spans, code.location_count
    variant.binary_data = code.binary_data
    variant.shared_data, variant.debug_info = code.shared_data, code.debug_info
    variant.outlined_routines = code.outlined_routines
    return variant
