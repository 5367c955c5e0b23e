"""Training from start to end: from a table and its settings to a `Model`."""
