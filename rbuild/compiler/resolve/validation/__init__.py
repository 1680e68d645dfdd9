"""Syntactic validation of items, signatures and attributes, which needs no types."""
