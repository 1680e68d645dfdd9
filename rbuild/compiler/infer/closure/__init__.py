"""Closures and async blocks: signature deduction and capture analysis."""
