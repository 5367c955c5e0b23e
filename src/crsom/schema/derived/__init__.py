"""Feature engineering: numbers derived from a column, for a model that has a target."""
