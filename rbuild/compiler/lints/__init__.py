"""Lints: warnings about valid code, with rustc's names and default levels."""
