"""Const evaluation: the MIR interpreter that computes constants and statics."""
