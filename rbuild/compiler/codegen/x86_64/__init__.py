"""The x86-64 back end: from the low-level IR to assembly."""
