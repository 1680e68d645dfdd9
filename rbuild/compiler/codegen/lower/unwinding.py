"""Landing pads. A cleanup path gets one only if it drops something once the types are known."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.codegen.lower.calls import emit_nullary_call
from rbuild.compiler.codegen.lower.context import FunctionContext, LoweringCallbacks
from rbuild.compiler.codegen.lower.int128 import emit_library_call
from rbuild.compiler.lir.ir import LANDING_PAD, NONE, UNREACHABLE, VARIABLE, LirBlock, Value
from rbuild.compiler.mir.ir import CALL, DROP, UNWIND_ABORT, UNWIND_CONTINUE
from rbuild.compiler.mono.dispatch import resolve_call, resolve_drop_glue
from rbuild.compiler.mono.instance import Instance
from rbuild.compiler.resolve.api import get_lang_item
from rbuild.compiler.types.ty.kinds import FN_DEF, NO_ARGS, mk_ty

_UNVISITED: Final = 0
_NO_EFFECT: Final = 1
_HAS_EFFECT: Final = 2


def resolve_panic_function(name: str) -> Instance:
    return resolve_call(mk_ty(FN_DEF, get_lang_item("core::panicking::" + name), NO_ARGS))


@final
class LandingPadBuilder:
    def __init__(self, cx: FunctionContext, aborts_on_unwind: bool) -> None:
        self.builder: Final = cx.builder
        self.substitution: Final = cx.substitution
        self.blocks: Final = cx.body.blocks
        self.aborts_on_unwind: Final = aborts_on_unwind
        self.cleanup_states: Final = [_UNVISITED] * len(cx.body.blocks)
        self.landing_pads: Final[dict[int, LirBlock]] = {}
        self.exception = NONE

    def emit_resume(self) -> None:
        builder = self.builder
        if self.aborts_on_unwind:
            emit_nullary_call(builder, resolve_panic_function("panic_cannot_unwind"))
        else:
            emit_library_call(builder, "_Unwind_Resume", [self.exception], 0, [])
        builder.append_instr(UNREACHABLE, 0, NONE, NONE)

    def get_landing_pad(self, unwind: int, callbacks: LoweringCallbacks) -> LirBlock | None:
        if unwind >= 0 and not self._has_cleanup_effect(unwind):
            unwind = UNWIND_CONTINUE
        if unwind == UNWIND_CONTINUE and not self.aborts_on_unwind:
            return None
        landing_pad = self.landing_pads.get(unwind)
        if landing_pad is None:
            builder = self.builder
            saved_block = builder.block
            landing_pad = LirBlock(0, True)
            self.landing_pads[unwind] = landing_pad
            builder.block = landing_pad
            landing = builder.append_instr(LANDING_PAD, 8, NONE, NONE)
            if unwind >= 0:
                if self.exception is NONE:
                    self.exception = Value(VARIABLE, 0)  # does not trigger the passes that other variables do
                    builder.function.values.append(self.exception)
                landing.dest = self.exception
                builder.emit_jump(callbacks.get_lir_block(unwind))
            else:
                name = "panic_in_cleanup" if unwind == UNWIND_ABORT else "panic_cannot_unwind"
                emit_nullary_call(builder, resolve_panic_function(name))
                builder.append_instr(UNREACHABLE, 0, NONE, NONE)
            builder.block = saved_block
        return landing_pad

    def _has_cleanup_effect(self, index: int) -> bool:
        """Return whether the cleanup path from block `index` has any effect for the concrete types."""
        state = self.cleanup_states[index]
        if state != _UNVISITED:
            return state == _HAS_EFFECT
        self.cleanup_states[index] = _HAS_EFFECT
        block = self.blocks[index]
        for statement in block.statements:
            dest = statement.dest
            if statement.kind == DROP:
                if resolve_drop_glue(self.substitution.get_layout(statement.operands[0].ty).ty) is not None:
                    return True
            elif statement.kind == CALL or dest is None or len(dest.projection) > 0:
                return True
        for target in block.targets:
            if self._has_cleanup_effect(target):
                return True
        self.cleanup_states[index] = _NO_EFFECT
        return False
