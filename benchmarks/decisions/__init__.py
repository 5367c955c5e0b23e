"""Prediction intervals, rates and times to an event, beside their peers."""
