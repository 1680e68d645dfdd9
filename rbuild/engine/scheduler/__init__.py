"""Runs a graph of tasks in the calling thread, in other threads and in forked worker processes."""
