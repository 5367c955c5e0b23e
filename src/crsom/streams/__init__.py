"""Learning from a stream of chunks, which is what `partial_fit` does after its first call."""
