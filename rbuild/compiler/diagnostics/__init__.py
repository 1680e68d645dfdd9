"""Diagnostic output in rustc's formats: JSON, and the text rendered from it."""
