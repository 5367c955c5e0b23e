"""What "auto" means for the papers' networks. docs/papers.md gives the reasons at more length."""

import math
from dataclasses import dataclass

import numpy as np

#: A stream's size is unknown, so its map is sized as if for at least this many rows.
STREAM_ROWS = 2000
SIDES = (6, 20)
FIRST_SIZE_PER_SIDE = 3.0
#: η2 for `hidden="som"`, whose δ of 1 is far above the error's.
KOHONEN_RATE = 0.03

_EPOCHS = 50
_STEPS = (30_000, 150_000)
# Between these numbers of rows × classes, a map goes from units to spare to needing all.
_ROOMY, _CROWDED = 750, 3000


def steps(n_rows: int) -> int:
    """How many rows to present: never less than one epoch, and otherwise seconds' worth."""
    return max(int(np.clip(_EPOCHS * n_rows, *_STEPS)), n_rows)


@dataclass(frozen=True)
class Recipe:
    """The choices that the papers leave open, for one kind of problem."""

    output_rate: float
    map_rate: float
    last_size: float
    #: The rows' mean squared length. exp(−I) says little unless squared distances are near 1.
    norm: float = 1.0
    #: How many spreads below the rows' mean the prototypes start. From outside the rows, only the
    #: units that the error attracts come to win any, and the rest are left as margins.
    offset: float = 0.0
    #: How many spreads they start from one another. Huddled, they are ordered by the error alone.
    jitter: float = 2e-4


AUTOENCODER = Recipe(output_rate=1.0, map_rate=0.1, last_size=0.3)
# With little but the winner active, a layer above could not tell near units from far ones.
STACK = Recipe(output_rate=0.1, map_rate=0.02, last_size=4.0, norm=1.5, jitter=1.0)


def classifier(n_rows: int, n_classes: int, softmax: bool) -> Recipe:
    """Wide margins for a small problem, and none for a large one, where they cost accuracy."""
    spare = math.log(_CROWDED / (n_rows * n_classes), _CROWDED / _ROOMY)
    spare = min(max(spare, 0), 1)
    rate = 0.033 if softmax else 0.2  # a sigmoid's slope makes its errors about six times smaller
    return Recipe(rate, 2 * rate * 0.5**spare, 0.3 * 0.4**spare, 0.3**spare, 1.2 * spare)
