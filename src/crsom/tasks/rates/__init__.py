"""Rates over time at risk: the targets `Rates` and `Hazards`, and the objective `Poisson`."""
