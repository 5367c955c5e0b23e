"""Benchmarks: each subpackage is one command that prints its tables."""
