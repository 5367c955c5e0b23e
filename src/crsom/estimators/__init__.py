"""The scikit-learn estimators: their settings, and their interface to a fitted `Model`."""
