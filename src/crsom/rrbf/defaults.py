"""What "auto" means for the papers' networks. docs/papers.md gives the reasons at more length."""

from dataclasses import dataclass, replace

import numpy as np

#: The least and the greatest side of an "auto" grid.
SIDES = (6, 20)
#: η2 for `hidden="som"`, whose δ is always 1, far larger than the error's δ.
KOHONEN_RATE = 0.03

# "auto" trains for this many epochs, within these numbers of steps. The least is the 2015 paper's.
_EPOCHS, _STEPS = 50, (30_000, 150_000)
# Up to this many rows × classes, a map has units to spare for empty margins between classes.
_SMALL = 2000
# A sigmoid's slope makes its errors about this many times smaller than a softmax's.
_SIGMOID_GAIN = 6


def steps(n_rows: int) -> int:
    """Return how many rows to present: a few seconds' worth, but never less than one epoch."""
    return max(int(np.clip(_EPOCHS * n_rows, *_STEPS)), n_rows)


@dataclass(frozen=True)
class Defaults:
    """The choices that the papers leave open, for one kind of problem."""

    #: Where the prototypes start: one of `starts.STARTS`.
    start: str
    #: η1 and η2.
    rates: tuple[float, float]
    #: The first bandwidth s_0, as a multiple of the grid's longer side, and the last, s_end.
    bandwidths: tuple[float, float]
    #: The rows' mean squared length. exp(−I) says little unless squared distances are near 1.
    norm: float


_ISLANDS = Defaults("huddled", (0.033, 0.033), bandwidths=(3, 0.12), norm=0.3)
_FULL_MAP = Defaults("ordered", (0.15, 0.033), bandwidths=(0.4, 1), norm=1.5)
# A stack keeps a wide neighbourhood. If little but the winner were active, the layer above could
# not tell near units from far ones.
STACK = Defaults("ordered", (0.1, 0.02), bandwidths=(3, 4), norm=1.5)
AUTOENCODER = Defaults("ordered", (1, 0.1), bandwidths=(0.4, 1), norm=1)


def classifier(n_rows: int, n_classes: int, softmax: bool) -> Defaults:
    """Choose islands for a small problem. On a large one they use too few units to be accurate."""
    recipe = _ISLANDS if n_rows * n_classes <= _SMALL else _FULL_MAP
    gain = 1 if softmax else _SIGMOID_GAIN
    return replace(recipe, rates=(gain * recipe.rates[0], gain * recipe.rates[1]))
