"""What "auto" means for the papers' networks. docs/papers.md gives the reasons at more length."""

from dataclasses import dataclass, replace

import numpy as np

# The least and the greatest side of an "auto" grid.
_SIDES = (6, 20)
#: η2 for `hidden="som"`, whose δ is always 1, far larger than the error's δ.
KOHONEN_RATE = 0.03

# "auto" trains for this many epochs, within these numbers of steps. The least is the 2015 paper's.
_EPOCHS, _STEPS = 50, (30_000, 150_000)
# Up to this many rows × classes, a map has units to spare for empty margins between classes.
_SMALL = 2000
# A sigmoid's slope makes its errors about this many times smaller than a softmax's.
_SIGMOID_GAIN = 6


def side(n_rows: int, tuned: bool) -> int:
    """Return the side of an "auto" grid. Tuning fits many output layers, so its map is smaller."""
    return int(np.clip(min(n_rows**0.5, 12 + n_rows / 400 if tuned else np.inf), *_SIDES))


def steps(n_rows: int, effort: float) -> int:
    """Return how many rows to present: a few seconds' worth, but never less than one epoch."""
    return max(int(min(effort * max(_EPOCHS * n_rows, _STEPS[0]), _STEPS[1])), n_rows)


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
    #: A factor on the usual number of steps. Their upper limit stays.
    effort: float = 1.0
    #: Whether the features are scaled by their relevance to the target.
    relevance: bool = False


_ISLANDS = Defaults("huddled", (0.033, 0.033), bandwidths=(3, 0.12), norm=0.3)
_FULL_MAP = Defaults("ordered", (0.15, 0.033), bandwidths=(0.4, 1), norm=1.5)
# A stack keeps a wide neighbourhood. If little but the winner were active, the layer above could
# not tell near units from far ones.
_STACK = Defaults("ordered", (0.1, 0.02), bandwidths=(3, 4), norm=1.5)
# A map that is to be tuned ends with a very narrow neighbourhood, under which the rule draws the
# units' borders along those of the classes. Its output layer is fitted afterwards, so it needs
# fewer steps.
_TUNED_MAP = Defaults("ordered", (0.3, 0.06), bandwidths=(0.2, 0.15), norm=1, effort=0.2)
AUTOENCODER = Defaults("ordered", (1, 0.1), bandwidths=(0.4, 1), norm=1)


def classifier(n_rows: int, n_classes: int, n_maps: int, softmax: bool) -> Defaults:
    """Choose islands for a small problem. On a large one they use too few units to be accurate."""
    if n_maps > 1:
        return _STACK
    return _for_link(_ISLANDS if n_rows * n_classes <= _SMALL else _FULL_MAP, softmax)


def to_tune(untuned: Defaults, softmax: bool, relevance: bool) -> list[Defaults]:
    """Return the recipe that tuning puts in place of `untuned`, and then any recipe for islands."""
    recipe = _STACK if untuned is _STACK else _for_link(_TUNED_MAP, softmax)
    return [replace(recipe, relevance=relevance)] + [untuned] * (untuned.start == _ISLANDS.start)


def _for_link(recipe: Defaults, softmax: bool) -> Defaults:
    gain = 1 if softmax else _SIGMOID_GAIN
    return replace(recipe, rates=(gain * recipe.rates[0], gain * recipe.rates[1]))
