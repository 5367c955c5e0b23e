"""The grid of units, the search for a winner, and the batch and online training rules."""
