"""Data types shared by all stages: crates, definitions, spans and diagnostics."""
