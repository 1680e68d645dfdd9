"""The representation of types, with substitution, unification, formatting and serialization."""
