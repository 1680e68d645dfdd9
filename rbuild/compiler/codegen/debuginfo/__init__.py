"""DWARF debug information for functions and types."""
