"""Runs build scripts and `[[rule]]` steps, and tracks their inputs as cargo does."""
