"""Runs the compiler stages for a build and stores their output as cached results."""
