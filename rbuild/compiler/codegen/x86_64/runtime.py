"""The runtime routines that every program links once, and the C `main` function."""

from __future__ import annotations

from typing import Final

from rbuild.compiler.codegen.code import FRAGMENT_FUNCTION, AssemblyFragment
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

# The conversions and `count_ones` take and return RAX or XMM15, and preserve every allocatable register.
_ROUTINES: Final = {
    "__rbuild_f64_to_i64": """
        cvttsd2si %xmm15,%rax
        cmp $1,%rax
        jo 1f
        ret
    1:  xorps %xmm14,%xmm14
        ucomisd %xmm14,%xmm15
        jp 2f
        jb 3f
        not %rax
        ret
    2:  xor %eax,%eax
    3:  ret""",
    "__rbuild_f64_to_u64": """
        xor %eax,%eax
        xorps %xmm14,%xmm14
        ucomisd %xmm14,%xmm15
        jbe 1f
        cvttsd2si %xmm15,%rax
        test %rax,%rax
        jns 1f
        mov $0x43e0000000000000,%r11  # 2^63
        movq %r11,%xmm14
        subsd %xmm14,%xmm15
        cvttsd2si %xmm15,%r11
        or %r11,%rax
        sar $63,%r11
        or %r11,%rax
    1:  ret""",
    **{
        f"__rbuild_u64_to_f{bits}": f"""
        xorps %xmm15,%xmm15
        test %rax,%rax
        js 1f
        cvtsi2s{precision} %rax,%xmm15
        ret
    1:  mov %rax,%r11  # halve it, keeping the lowest bit for rounding
        shr %rax
        and $1,%r11d
        or %r11,%rax
        cvtsi2s{precision} %rax,%xmm15
        adds{precision} %xmm15,%xmm15
        ret"""
        for bits, precision in [(32, "s"), (64, "d")]
    },
    "__rbuild_count_ones": """
        mov %rax,%r11
        shr %r11
        and 1f(%rip),%r11
        sub %r11,%rax
        mov %rax,%r11
        shr $2,%r11
        and 1f+8(%rip),%r11
        and 1f+8(%rip),%rax
        add %r11,%rax
        mov %rax,%r11
        shr $4,%r11
        add %r11,%rax
        and 1f+16(%rip),%rax
        imul 1f+24(%rip),%rax
        shr $56,%rax
        ret
    1:  .quad 0x5555555555555555,0x3333333333333333,0x0f0f0f0f0f0f0f0f,0x0101010101010101""",
    # Touches each page of a frame of RAX bytes, so that none can lie beyond the guard page.
    "__rbuild_probe_stack": """
        mov %rsp,%r11
        .cfi_def_cfa_register %r11
    1:  sub $4096,%rsp
        test %rsp,8(%rsp)
        sub $4096,%rax
        cmp $4096,%rax
        jge 1b
        sub %rax,%rsp
        test %rsp,8(%rsp)
        mov %r11,%rsp
        .cfi_def_cfa_register %rsp
        ret""",
    "__rbuild_personality": "jmp __gcc_personality_v0",
    CATCH_UNWIND: """
        .cfi_personality 0x1b,__rbuild_catching_personality
        push %rax
        .cfi_def_cfa_offset 16
        mov %rdi,%rax
        mov %rsi,%rdi
        call *%rax
        xor %eax,%eax
    .Lcaught:
        pop %rcx
        .cfi_def_cfa_offset 8
        ret""",
    # (version, actions, class, exception, context), by the Itanium C++ ABI. It stops all but a forced unwind.
    "__rbuild_catching_personality": """
        mov $8,%eax  # continue
        test $8,%esi
        jnz 1f
        mov $6,%eax  # handler found
        test $1,%esi
        jnz 1f
        push %r8
        .cfi_def_cfa_offset 16
        mov %r8,%rdi
        xor %esi,%esi
        mov %rcx,%rdx
        call _Unwind_SetGR
        mov (%rsp),%rdi
        lea .Lcaught(%rip),%rsi
        call _Unwind_SetIP
        pop %rax
        .cfi_def_cfa_offset 8
        mov $7,%eax  # install the context
    1:  ret""",
}


def define_runtime(spec: RuntimeSpec) -> AssemblyFragment:
    routines = dict(_ROUTINES)
    routines[TRAP_BOUNDS] = _format_aligned_call(spec.panic_bounds_check)
    routines[TRAP_MISALIGNED] = _format_aligned_call(spec.panic_misaligned)
    routines[TRAP_NULL] = _format_call_with_message(spec.panic_nounwind, NULL_POINTER_MESSAGE)
    for name, message in TRAP_MESSAGES.items():
        routines[name] = _format_call_with_message(spec.panic_str, message)
    return define_runtime_routines(spec, routines)


def define_entry_point(entry: Instance) -> AssemblyFragment:
    """Generate `main`, which jumps to `entry`, an instance of `std::rt::entry`."""
    fragment = AssemblyFragment(
        "main", FRAGMENT_FUNCTION, f".cfi_startproc\n{{disp32}} jmp {get_symbol_name(entry)}\n.cfi_endproc\n"
    )
    fragment.referenced_instances = [entry]
    return fragment


def _format_call_with_message(callee: Instance, text: str) -> str:
    return f'lea 1f(%rip),%rdi\nmov ${len(text)},%esi\n{_format_aligned_call(callee)}\n1: .ascii "{text}"'


def _format_aligned_call(callee: Instance) -> str:
    """Return assembly that aligns the stack and calls `callee`. A leaf function does not keep the stack aligned."""
    frame = "push %rbp\n.cfi_def_cfa_offset 16\n.cfi_offset %rbp,-16\nmov %rsp,%rbp\n.cfi_def_cfa_register %rbp\n"
    return f"{frame}and $-16,%rsp\ncall {get_symbol_name(callee)}\nud2"
