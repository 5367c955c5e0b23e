"""Regression: the target `Values`, the objective `Deviance`, and `ValueMixture`."""
