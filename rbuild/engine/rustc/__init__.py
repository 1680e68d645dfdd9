"""The back end that runs rustc, once for each crate."""
