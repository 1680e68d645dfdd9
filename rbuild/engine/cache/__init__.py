"""Decides whether an earlier result can be reused: file digests, the action cache and state in the target directory."""
