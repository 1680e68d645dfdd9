"""The commands that compile for aarch64 and run the result under qemu."""

TARGET = "aarch64-unknown-linux-gnu"
COMPILE = f"rbuild compile --backend native --edition 2021 --target {TARGET} main.rs -o native"
GCC = "aarch64-linux-gnu-gcc"
QEMU = "qemu-aarch64 -L /usr/aarch64-linux-gnu"
