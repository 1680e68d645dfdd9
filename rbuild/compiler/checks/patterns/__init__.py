"""Exhaustiveness, reachability and refutability of patterns."""
