"""An incremental build tool for Rust, with its own compiler."""

__version__ = "0.1.0"
