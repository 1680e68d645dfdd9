"""The trait solver: parameter environments, impl selection, normalization and obligations."""
