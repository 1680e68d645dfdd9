"""Lowering of monomorphized MIR to the low-level IR."""
