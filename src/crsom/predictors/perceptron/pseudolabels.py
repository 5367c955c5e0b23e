"""Learning from rows without labels: confident guesses become their targets under noise."""

from collections.abc import Callable

import numpy as np

from crsom.lattice.search import Search
from crsom.tasks import UNLABELLED

POOL_ROWS = 3_000
_NEIGHBOURS = 3
# A guess mixes the network's prediction for a row with those for its nearest rows. They cannot
# outvote it, only withhold the guess, so columns that mislead a plain distance do little harm.
_OWN_SHARE = 0.55
_CLEAR_LEAD = 0.45


class PseudoLabeller:
    """Guesses labels from a model's predictions for a row and for its neighbours in a `pool`."""

    def __init__(self, pool: np.ndarray) -> None:
        self._pool, self._search = pool, Search(pool, pool.dtype)

    def complete(
        self, predict: Callable[[np.ndarray], np.ndarray], features: np.ndarray, truth: np.ndarray
    ) -> np.ndarray:
        """`truth`, with guesses where it is missing and one is safe."""
        if not (missing := truth == UNLABELLED).any():
            return truth
        # The nearest of all is left out, since it is often the row itself.
        near = self._search.nearest(features[missing], _NEIGHBOURS + 1)[1:]
        odds = _OWN_SHARE * predict(features[missing])
        voters, places = np.unique(near, return_inverse=True)
        votes = predict(self._pool[voters])[places.reshape(near.shape)]
        odds += (1 - _OWN_SHARE) * votes.mean(axis=0)
        second, first = np.sort(odds)[:, -2:].T
        truth = truth.copy()
        truth[missing] = np.where(first - second > _CLEAR_LEAD, odds.argmax(axis=1), UNLABELLED)
        return truth
