"""The back end that writes LLVM IR, for optimized instances."""
