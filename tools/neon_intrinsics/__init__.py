"""Generates the intrinsics of the sysroot's `core::arch::aarch64`."""
