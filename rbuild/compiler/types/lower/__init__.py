"""Lowering of type syntax and item signatures to `Ty`."""
