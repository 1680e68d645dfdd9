"""Selects the tests that `rbuild test --affected` runs: `planning` in the server, and the rest in the client."""
