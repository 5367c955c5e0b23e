"""Mapping a model that is not ours: anything that can be called on the user's own table."""
