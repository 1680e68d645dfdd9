"""Keeps the metadata of a crate up to date: builds it, patches it after an edit, or restores it from a snapshot."""
