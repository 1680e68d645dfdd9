"""Monomorphization: the run-time form of concrete types and functions, as layouts, instances, shims and vtables."""
