"""Builds the definition map of a crate: collects items, expands item macros and resolves imports."""
