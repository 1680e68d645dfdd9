"""The incremental query engine. It is independent of Rust."""
