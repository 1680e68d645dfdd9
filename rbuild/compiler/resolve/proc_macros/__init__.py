"""Runs procedural macros, caches pure expansions and replays impure ones."""
