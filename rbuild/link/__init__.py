"""Assembling, linking and patching executables."""
