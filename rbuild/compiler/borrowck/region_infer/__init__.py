"""Region inference: generating outlives constraints from MIR, and checking them against the universal regions."""
