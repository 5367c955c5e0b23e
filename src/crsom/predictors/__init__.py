"""What predicts under a map of reasons: the `Predictor` interface, and the default ensemble."""
