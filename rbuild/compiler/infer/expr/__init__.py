"""Type checking of expressions and patterns, including coercions and autoderef."""
