"""Builds the examples in a library's documentation as tests."""
