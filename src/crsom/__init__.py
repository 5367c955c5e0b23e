"""Supervised self-organizing maps."""
