"""Classification: its labels, its log loss, and the loss of a mixture of units."""
