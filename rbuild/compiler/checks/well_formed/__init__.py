"""Well-formedness checks for item declarations."""
