"""Early stopping: a member's copies train round by round, while the validation loss falls."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from crsom.runtime.threads import Job

#: One copy of a member as it trains. After each round it yields the logits of its validation rows,
#: without the prior, and its own state.
Rounds = Iterator[tuple[np.ndarray, Any]]

#: The loss must fall by this share to count as an improvement.
TOLERANCE = 1e-3


class Best(NamedTuple):
    """The round with the lowest validation loss."""

    loss: float
    #: The logits of all the validation rows.
    logits: np.ndarray
    #: Each copy's state.
    states: Sequence[Any]


def early_stopping(
    copies: Sequence[Rounds],
    loss_of: Callable[[np.ndarray], float],
    patience: int,
    best: Best | None = None,
) -> Job[Best]:
    """Train until `patience` rounds in a row bring no improvement, and return the best round.

    As in `lightgbm.cv`, all copies stop together, by the loss of their pooled validation rows. If
    there are no validation rows, every round is run and the last is returned.
    """
    stalled = 0
    while stalled < patience:
        # This many rounds will be run whatever they bring. A small table's rounds are short, so
        # threads are used better if each task runs them all.
        ahead = patience - stalled if len(copies) > 1 else 1
        results = yield [partial(list, islice(rounds, ahead)) for rounds in copies]
        for of_round in zip(*results, strict=True):
            parts, states = zip(*of_round, strict=True)
            logits = np.concatenate(parts)
            loss = loss_of(logits) if len(logits) else 0.0
            improved = not (best and len(logits)) or loss < best.loss * (1 - TOLERANCE)
            stalled = 0 if improved else stalled + 1
            if improved or (best and loss < best.loss):
                best = Best(loss, logits, states)
        if len(results[0]) < ahead:
            break
    assert best
    return best
