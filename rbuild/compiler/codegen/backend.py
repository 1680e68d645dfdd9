"""The interface between lowering and a back end. `generate` chooses the implementation.

`lir.ir` defines the operations, symbols and data, `lir.signature` the calls, `lir.asm` inline assembly, and `traps` the
runtime's symbols. Every method returns an `AssemblyFragment`, in which the back end must record:

- each symbol that the code uses, including those of literals: DEFINED ones in `referenced_instances`, which is how
  reachability is computed, and EXTERNAL ones in `external_symbols`;
- each LOCATION in a workspace file in `spans`, as `code` describes, so that moving source text changes no fragment;
- `reads_overflow_setting`, and `is_patchable` if a patch cannot replace the definition.

The aarch64 back end describes no types. The LLVM back end implements only `emit_function` and `invert_overflow_setting`, and `llvm.modules` decides which of its
functions get a symbol. Every other definition is a global symbol with exactly the given name, in position-independent
code. A patch overwrites the start of a function with a jump, so the function must be long enough for one. Every
function needs unwind tables.
"""

from __future__ import annotations

from rbuild.compiler.codegen.code import AssemblyFragment
from rbuild.compiler.codegen.lower.function import LoweredFunction
from rbuild.compiler.codegen.traps import RuntimeSpec
from rbuild.compiler.lir.asm import InlineAssembly
from rbuild.compiler.lir.ir import Data
from rbuild.compiler.mono.instance import Instance


class Backend:
    """Translates the definitions of a codegen unit. A `section_name` is that of `#[link_section]`, or empty."""

    def emit_function(self, symbol: str, section_name: str, lowered: LoweredFunction) -> AssemblyFragment:
        """Define `symbol` as the function `lowered`, which the back end may mutate."""
        raise NotImplementedError

    def emit_naked_function(self, symbol: str, section_name: str, assembly: InlineAssembly) -> AssemblyFragment:
        """Define `symbol` as a function that consists of `assembly` alone."""
        raise NotImplementedError

    def emit_global_assembly(self, symbol: str, assembly: InlineAssembly) -> AssemblyFragment:
        """Emit a `global_asm!`. `symbol` names the fragment and is not defined."""
        raise NotImplementedError

    def emit_data(self, symbol: str, data: Data) -> AssemblyFragment:
        """Define `symbol` as the object `data`."""
        raise NotImplementedError

    def emit_debug_type(self, debug_type: Instance) -> AssemblyFragment:
        """Describe a type. Only `debuginfo` creates references to such an instance."""
        raise NotImplementedError

    def emit_runtime(self, spec: RuntimeSpec) -> AssemblyFragment:
        """Define the symbols in `traps`, and any private routines of this back end. A program has one such fragment."""
        raise NotImplementedError

    def emit_entry_point(self, entry: Instance) -> AssemblyFragment:
        """Define C's `main`, which passes its arguments to `entry` and returns its result."""
        raise NotImplementedError

    def invert_overflow_setting(self, text: str) -> str:
        """Return the fragment text `text`, changed to act as if OVERFLOW_CHECKS_FLAG had the opposite value."""
        raise NotImplementedError
