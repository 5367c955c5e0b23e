"""Why a model predicts what it does: contributions, relevance, effects and contrasts."""
