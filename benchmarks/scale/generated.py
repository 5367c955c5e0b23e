"""Long generated tables, each with 19 numbers and a category of 300 levels."""

import numpy as np
import pandas as pd
from scipy.special import expit

NUMBERS, LEVELS = 19, 300
SHAPES = "thresholds", "levels", "smooth", "rules", "classes"


def generate(shape: str, count: int, seed: int):
    """Return X and y. The `seed` sets the rows, and also the law that they follow."""
    law, rng = np.random.default_rng(seed).spawn(2)
    x = rng.standard_normal((NUMBERS, count), np.float32)
    shares = law.gamma(2, size=LEVELS)
    level = rng.choice(LEVELS, count, p=shares / shares.sum())
    X = pd.DataFrame(x.T, copy=False).add_prefix("x")
    X["level"] = pd.Categorical.from_codes(level, [f"L{at}" for at in range(LEVELS)])

    def effects(spread):
        return law.normal(0, spread, LEVELS)[level]

    def rules(n_rules, longest, spread):
        total = np.zeros(count)
        for _ in range(n_rules):
            holds = np.ones(count, bool)
            for column in law.choice(12, law.integers(1, longest + 1), replace=False):
                holds &= (x[column] > law.normal(0, 0.7)) == law.integers(2)
            total += law.normal(0, spread) * holds
        return total - total.mean()

    if shape == "classes":
        logits = [rules(8, 2, 1.2) + effects(0.5) + np.sin(x[k]) for k in range(5)]
        return X, np.argmax(logits + rng.gumbel(size=(5, count)), axis=0)
    if shape == "levels":  # Each level has a slope of its own, too.
        return X, rules(12, 2, 1) + effects(1) + effects(0.3) * x[0] + rng.normal(size=count)
    if shape == "smooth":
        curve = np.sin(x[0] * x[1]) + x[2] ** 2 / 2 + np.tanh(x[3:12].sum(axis=0) / 2)
        return X, curve + effects(0.5) + rng.normal(size=count)
    logit = rules(12, 3, 2) if shape == "thresholds" else rules(200, 4, 0.5)
    return X, (rng.random(count) < expit(logit + effects(0.8))).astype(np.int8)
