"""The back end for aarch64: functions are LLVM IR, and the runtime and inline assembly are text for GNU `as`."""
