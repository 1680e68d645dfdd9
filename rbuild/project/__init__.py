"""Loads manifests, and computes the same graph of crates as cargo."""
