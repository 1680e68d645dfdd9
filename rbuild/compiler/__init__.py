"""The Rust compiler. It knows nothing of manifests, doit, processes or the disk."""
