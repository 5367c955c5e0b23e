"""The sizes that users should not need to choose, derived from the size of the table."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

# The linear member and the trees learn from a sample of at most this many rows and cells.
_SAMPLE_ROWS, _SAMPLE_CELLS = 200_000, 1 << 24
# A tree costs a pass over its rows' logits, and keeps a value for each logit in each leaf.
_MOST_TREES, _TREE_PASSES, _TREE_LOGITS = 900, 2e8, 24_000
_FEWEST_TREES = 48
_LONGER = 2.0


@dataclass(frozen=True)
class Recipe:
    """How to train the encoder's members."""

    #: The perceptron's hidden layers, and its updates.
    widths: tuple[int, ...]
    steps: int
    batch: int
    dropout: float
    #: The pull of its weights towards zero, in each step.
    decay: float
    #: Whether it guesses the labels that are missing.
    guesses: bool
    sample_rows: int
    #: The most trees that may be grown; 0 if they would cost too much to be of use.
    trees: int
    #: The recipe to turn to if this perceptron proves too small.
    larger: "Recipe | None" = None

    @classmethod
    def of(
        cls,
        n_rows: int,
        n_labelled: int,
        n_features: int,
        n_logits: int,
        *,
        guesses: bool,
        encoder: Any = "auto",
        epochs: Any = "auto",
    ) -> Self:
        guesses = guesses and n_labelled < n_rows
        n_drawn = n_rows if guesses else n_labelled
        large = n_drawn >= 10_000
        batch = int(np.clip(n_drawn // 8, 32, 128 if n_drawn * n_features < 10**7 else 256))
        # Passes fall as rows grow. A smaller table trains several copies, so each gets fewer.
        usual = np.clip(60 * (2_500 / n_drawn) ** 0.47, 2, 60) * n_drawn / batch
        usual = usual if large or guesses else max(6 * n_drawn**0.55, 160)
        steps = usual if epochs == "auto" else epochs * n_drawn / batch
        widths = ((256, 128) if n_features > 256 else (192, 192)) if large else (64, 64)
        sampled = sample_rows(n_features + n_logits)
        passes = min(sampled, n_labelled) * n_logits
        trees = int(min(_MOST_TREES, _TREE_PASSES / passes, _TREE_LOGITS / n_logits))
        recipe = cls(
            widths=(128, 64)
            if encoder == "auto" and guesses and not large
            else widths
            if encoder == "auto"
            else encoder,
            steps=max(round(steps), 1),
            batch=batch,
            dropout=0.05 if n_labelled >= 10_000 else 0.15,
            decay=min(10 / n_drawn, 0.03),
            guesses=guesses,
            sample_rows=sampled,
            trees=int(trees * min(steps / usual, 1)) if trees >= _FEWEST_TREES else 0,
        )
        if large or guesses or (encoder, epochs) != ("auto", "auto") or n_drawn < 500:
            return recipe
        larger = replace(recipe, widths=(128, 128), steps=round(_LONGER * steps), dropout=0.1)
        return replace(recipe, larger=larger)


def sample_rows(width: int) -> int:
    return min(_SAMPLE_ROWS, max(_SAMPLE_CELLS // width, 500))


def auto_side(n_rows: int, n_outputs: int) -> int:
    """The side of the default grid: finer for more rows, with room for every class."""
    for_classes = min(np.sqrt(18 * n_outputs), 48)
    return int(np.ceil(max(np.clip(2.4 * n_rows**0.25, 12, 20), for_classes)))
