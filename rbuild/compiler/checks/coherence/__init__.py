"""Coherence and the validity of impls: the orphan rule, overlap, and conformance to the trait."""
