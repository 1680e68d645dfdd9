"""Benchmarks that compare rbuild with cargo on generated workloads."""
