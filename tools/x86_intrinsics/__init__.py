"""Generates the AVX-512 and newer VEX intrinsics of the sysroot's `core::arch::x86_64`."""
