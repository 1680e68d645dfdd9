"""Name resolution: the metadata of a crate, and signatures and bodies with resolved paths. `api` is the entry point."""
