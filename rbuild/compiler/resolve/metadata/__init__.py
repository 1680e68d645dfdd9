"""The data structures of crate metadata, and the tracked inputs that represent them."""
