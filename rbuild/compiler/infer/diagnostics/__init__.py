"""Error reporting and suggestions for type inference."""
