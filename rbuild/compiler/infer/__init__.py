"""Type inference for bodies."""
