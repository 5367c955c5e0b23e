"""Regression: its quantities, their deviance, and the loss of a mixture of units."""
