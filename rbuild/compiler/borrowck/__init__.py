"""The borrow checker: moves, initialization, mutability, loans and regions, on the built form of MIR."""
