"""The low-level IR and its passes: inlining, promotion of stack slots to variables, propagation and dead code
elimination.
"""
