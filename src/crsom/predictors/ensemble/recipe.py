"""The default hyperparameters, which are derived from the size of the table."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

# The linear model is fitted, and the trees are grown, on at most this many rows and cells.
_SAMPLE_ROWS, _SAMPLE_CELLS = 200_000, 1 << 24
# A tree costs a pass over all its rows' logits, and stores a value for each logit in each leaf. So
# besides the number of trees, these limit trees × rows × logits, and trees × logits.
_MAX_TREES, _TREE_PASSES, _TREE_LOGITS = 1_100, 2e8, 24_000
# If the limits allow fewer trees than this, none are grown.
_FEWEST_TREES = 48
# From this many rows only one perceptron is trained, so it can be larger and train for longer.
_LARGE_ROWS = 10_000
# It makes one pass over a long table, or more if that leaves it under this many rows in all.
_ENOUGH_ROWS = 2_000_000
# From this many rows it costs more than all the rest, so it first has a trial of this share of its
# steps.
_TRIAL_ROWS, _TRIAL = 500_000, 1 / 3
# The trees' settings stop changing once the table is this many times as long as the sample.
_MAX_SURPLUS = 5.0


@dataclass(frozen=True)
class Recipe:
    """The hyperparameters of the ensemble's members."""

    #: The sizes of the perceptron's hidden layers, its number of Adam steps, and its batch size.
    widths: tuple[int, ...]
    steps: int
    batch: int
    #: The share of those steps after which it is trained further only if it adds to the trees.
    trial: float
    #: The share by which its weights shrink in each step.
    weight_decay: float
    #: The most rows in the sample, and how many times as long the table is, from 1 to a limit.
    sample_rows: int
    surplus: float
    #: The most trees that may be grown.
    trees: int

    @classmethod
    def of(cls, n_rows: int, n_features: int, n_logits: int, encoder: Any, epochs: Any) -> Self:
        """Choose them for `n_rows` labelled rows. `encoder` and `epochs` are a user's settings."""
        batch = int(np.clip(n_rows // 8, 32, 128 if n_rows * n_features < 10**7 else 256))
        widths, auto_steps = (96, 96), 30 * n_rows**0.5
        if n_rows >= _LARGE_ROWS:
            widths = (256, 128) if n_features > 256 else (192, 192)
            auto_steps = min(auto_epochs(n_rows) * n_rows, max(n_rows, _ENOUGH_ROWS)) / batch
        steps = auto_steps if epochs == "auto" else epochs * n_rows / batch
        sampled = sample_rows(n_features + n_logits)
        surplus = float(np.clip(n_rows / max(sampled, _LARGE_ROWS), 1, _MAX_SURPLUS))
        passes = min(sampled, n_rows) * n_logits / surplus
        trees = int(min(_MAX_TREES, _TREE_PASSES / passes, _TREE_LOGITS / n_logits))
        return cls(
            widths=widths if encoder == "auto" else encoder,
            steps=max(round(steps), 1),
            batch=batch,
            trial=_TRIAL if n_rows >= _TRIAL_ROWS and epochs == "auto" else 1.0,
            weight_decay=min(10 / n_rows, 0.03),
            sample_rows=sampled,
            surplus=surplus,
            # A user who asks for under half the steps wants a quick fit, so the trees are cut too.
            trees=int(trees * min(2 * steps / auto_steps, 1)) if trees >= _FEWEST_TREES else 0,
        )


def auto_epochs(n_rows: int) -> float:
    """Return the default number of epochs: 60 up to 2,500 rows, and ever fewer beyond."""
    return float(np.clip(60 * (2_500 / n_rows) ** 0.47, 2, 60))


def sample_rows(width: int) -> int:
    """Return the most rows of this `width` that are held in memory as a sample."""
    return min(_SAMPLE_ROWS, max(_SAMPLE_CELLS // width, 500))


def auto_side(n_rows: int, n_outputs: int) -> int:
    """Return the side of the default grid: finer for more rows, with 18 units for each class."""
    for_classes = min(np.sqrt(18 * n_outputs), 48)
    return int(np.ceil(max(np.clip(2.4 * n_rows**0.25, 12, 20), for_classes)))
