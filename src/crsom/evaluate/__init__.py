"""How well a model predicts: cross-validation, the linear baseline, scores and suspect labels."""
