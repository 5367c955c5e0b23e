"""Training a member's copies round by round, for as long as the held-out rows gain."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from crsom.runtime.threads import Job

#: One copy of a member as it trains. After each round it gives the logits (less the prior) of the
#: rows that it holds out, and its own state.
Rounds = Iterator[tuple[np.ndarray, Any]]

# A round must lower the loss by this share to count as progress.
_TOLERANCE = 1e-3


class Best(NamedTuple):
    """The best round."""

    loss: float
    #: Of all the held-out rows.
    logits: np.ndarray
    #: Of each copy.
    states: Sequence[Any]


def early_stopping(
    copies: Sequence[Rounds],
    loss: Callable[[np.ndarray], float],
    patience: int,
    best: Best | None = None,
) -> Job[Best]:
    """All copies stop together, so that every held-out row has a say. With none, none stops."""
    idle = 0
    while idle < patience:
        # Whatever they bring, so many rounds are still to come. A small table's are short, and
        # threads do better with several at once.
        ahead = patience - idle if len(copies) > 1 else 1
        found = yield [partial(list, islice(rounds, ahead)) for rounds in copies]
        for results in zip(*found, strict=True):
            parts, states = zip(*results, strict=True)
            logits = np.concatenate(parts)
            now = loss(logits) if len(logits) else 0.0
            gains = not (best and len(logits)) or now < best.loss * (1 - _TOLERANCE)
            idle = 0 if gains else idle + 1
            if gains or (best and now < best.loss):
                best = Best(now, logits, states)
        if len(found[0]) < ahead:
            break
    assert best
    return best
