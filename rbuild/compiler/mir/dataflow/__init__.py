"""Dataflow analyses on MIR: move paths and maybe-initialized places."""
