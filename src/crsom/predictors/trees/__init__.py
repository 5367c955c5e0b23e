"""Gradient-boosted oblivious trees, and their exact Shapley values."""
