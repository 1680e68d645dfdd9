"""Late resolution: resolves the paths, patterns and expressions in signatures and bodies."""
