"""Feature engineering: numbers derived from a column."""
