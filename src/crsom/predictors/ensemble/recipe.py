"""The sizes that users should not need to choose, derived from the size of the table."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

# The linear member and the trees learn from a sample of at most this many rows and cells.
_SAMPLE_ROWS, _SAMPLE_CELLS = 200_000, 1 << 24
# A tree costs a pass over its rows' logits, and keeps a value for each logit in each leaf.
_MOST_TREES, _TREE_PASSES, _TREE_LOGITS = 900, 2e8, 24_000
_FEWEST_TREES = 48


@dataclass(frozen=True)
class Recipe:
    """How to train the encoder's members."""

    #: The perceptron's hidden layers, and its updates.
    widths: tuple[int, ...]
    steps: int
    batch: int
    #: The pull of its weights towards zero, in each step.
    decay: float
    sample_rows: int
    #: The most trees that may be grown; 0 if they would cost too much to be of use.
    trees: int

    @classmethod
    def of(cls, n_rows: int, n_features: int, n_logits: int, encoder: Any, epochs: Any) -> Self:
        """For a table with `n_rows` labelled rows."""
        large = n_rows >= 10_000
        batch = int(np.clip(n_rows // 8, 32, 128 if n_rows * n_features < 10**7 else 256))
        # Passes fall as rows grow. A smaller table trains several copies, so each gets fewer.
        usual = np.clip(60 * (2_500 / n_rows) ** 0.47, 2, 60) * n_rows / batch
        usual = usual if large else max(9 * n_rows**0.55, 160)
        steps = usual if epochs == "auto" else epochs * n_rows / batch
        widths = ((256, 128) if n_features > 256 else (192, 192)) if large else (96, 96)
        sampled = sample_rows(n_features + n_logits)
        passes = min(sampled, n_rows) * n_logits
        trees = int(min(_MOST_TREES, _TREE_PASSES / passes, _TREE_LOGITS / n_logits))
        return cls(
            widths=widths if encoder == "auto" else encoder,
            steps=max(round(steps), 1),
            batch=batch,
            decay=min(10 / n_rows, 0.03),
            sample_rows=sampled,
            trees=int(trees * min(steps / usual, 1)) if trees >= _FEWEST_TREES else 0,
        )


def sample_rows(width: int) -> int:
    return min(_SAMPLE_ROWS, max(_SAMPLE_CELLS // width, 500))


def auto_side(n_rows: int, n_outputs: int) -> int:
    """The side of the default grid: finer for more rows, with room for every class."""
    for_classes = min(np.sqrt(18 * n_outputs), 48)
    return int(np.ceil(max(np.clip(2.4 * n_rows**0.25, 12, 20), for_classes)))
