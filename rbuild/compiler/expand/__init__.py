"""Macro expansion: `macro_rules!`, `cfg`, the built-in macros and derives, and the procedural macro protocol."""
