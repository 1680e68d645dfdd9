"""The resident process that keeps the compiler's state in memory, and the client's connection to it."""
