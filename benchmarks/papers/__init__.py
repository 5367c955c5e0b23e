"""The experiments of the two rRBF papers, with the published figures beside ours."""
