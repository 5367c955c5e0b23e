"""Why a model predicts what it does: contributions, effects and contrasts."""
