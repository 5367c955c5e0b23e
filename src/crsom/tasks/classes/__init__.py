"""Classification: the target `Classes`, the objective `LogLoss`, and `ClassMixture`."""
