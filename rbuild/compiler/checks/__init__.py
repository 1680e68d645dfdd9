"""Semantic checks other than name resolution, type inference and borrow checking. They run only on workspace crates."""
