"""The runtime routines that every program links once, and the C `main` function."""

from __future__ import annotations

from typing import Final

from rbuild.compiler.codegen.code import FRAGMENT_FUNCTION, INLINE_ASM_MARKER, AssemblyFragment
from rbuild.compiler.codegen.directives import define_runtime_routines
from rbuild.compiler.codegen.traps import (
    CATCH_UNWIND,
    NULL_POINTER_MESSAGE,
    TRAP_BOUNDS,
    TRAP_MESSAGES,
    TRAP_MISALIGNED,
    TRAP_NULL,
    RuntimeSpec,
)
from rbuild.compiler.mono.instance import Instance
from rbuild.compiler.mono.symbols import get_symbol_name

_ROUTINES: Final = {
    "__rbuild_personality": "b __gcc_personality_v0",
    CATCH_UNWIND: """
        .cfi_personality 0x1b,__rbuild_catching_personality
        stp x29,x30,[sp,-16]!
        .cfi_def_cfa_offset 16
        .cfi_offset x29,-16
        .cfi_offset x30,-8
        mov x29,sp
        mov x2,x0
        mov x0,x1
        blr x2
        mov x0,0
    .Lcaught:
        ldp x29,x30,[sp],16
        .cfi_def_cfa_offset 0
        .cfi_restore x29
        .cfi_restore x30
        ret""",
    # (version, actions, class, exception, context), by the Itanium C++ ABI. It stops all but a forced unwind.
    "__rbuild_catching_personality": """
        mov w0,8  # continue
        tbnz w1,3,1f
        mov w0,6  # handler found
        tbnz w1,0,1f
        stp x4,x30,[sp,-16]!
        .cfi_def_cfa_offset 16
        .cfi_offset x30,-8
        mov x0,x4
        mov w1,0
        mov x2,x3
        bl _Unwind_SetGR
        ldr x0,[sp]
        adr x1,.Lcaught
        bl _Unwind_SetIP
        ldp x4,x30,[sp],16
        .cfi_def_cfa_offset 0
        .cfi_restore x30
        mov w0,7  # install the context
    1:  ret""",
}
# A patchable image needs two program headers of notes to replace, and glibc's start files give it one. A note with
# another alignment gets a header of its own.
_SPARE_NOTE: Final = '.section .note.rbuild,"a",@note\n.balign 8\n.long 7,0,0\n.asciz "rbuild"\n.balign 8\n.text\n'


def define_runtime(spec: RuntimeSpec) -> AssemblyFragment:
    routines = dict(_ROUTINES)
    routines[TRAP_BOUNDS] = f"b {get_symbol_name(spec.panic_bounds_check)}"
    routines[TRAP_MISALIGNED] = f"b {get_symbol_name(spec.panic_misaligned)}"
    routines[TRAP_NULL] = _format_jump_with_message(spec.panic_nounwind, NULL_POINTER_MESSAGE)
    for name, message in TRAP_MESSAGES.items():
        routines[name] = _format_jump_with_message(spec.panic_str, message)
    fragment = define_runtime_routines(spec, routines)
    fragment.text = INLINE_ASM_MARKER + fragment.text + _SPARE_NOTE
    return fragment


def define_entry_point(entry: Instance) -> AssemblyFragment:
    """Generate `main`, which jumps to `entry`, an instance of `std::rt::entry`."""
    text = f".cfi_startproc\nb {get_symbol_name(entry)}\n.cfi_endproc\n"
    fragment = AssemblyFragment("main", FRAGMENT_FUNCTION, text)
    fragment.referenced_instances = [entry]
    return fragment


def _format_jump_with_message(callee: Instance, text: str) -> str:
    return f'adr x0,1f\nmov x1,{len(text)}\nb {get_symbol_name(callee)}\n1: .ascii "{text}"\n.balign 4'
