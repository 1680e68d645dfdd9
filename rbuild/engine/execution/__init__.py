"""Runs the steps that are programs, on this machine or on a remote executor."""
