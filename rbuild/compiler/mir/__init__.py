"""MIR: control-flow graphs built from typed bodies, with explicit moves, drops and unwinding."""
