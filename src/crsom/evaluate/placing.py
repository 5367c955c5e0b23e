"""Placing a training row on the final map as if it were new.

The final model cannot do that: its points were shaped by the row's own label. So a copy that never
saw the row says which other rows it is like, and the row goes where those lie on the final map.
"""

import numpy as np

from crsom.data.rows import Rows, sample_positions, sample_size
from crsom.lattice.search import Search
from crsom.model.state import Model
from crsom.tasks import Target

# More would draw the rows in from the map's edges, and one alone would stack them on each other.
NEIGHBOURS = 3
# They are sought among this many rows: fewer, if there would be more pairs than this to compare.
_CANDIDATES, _PAIRS = (500, 4_000), 200_000_000


def neighbours(copy: Model, training: Rows, test: Rows) -> tuple[np.ndarray, np.ndarray]:
    """The copy's outputs for the `test` rows, and (n, a few) the nearest of its `training` rows."""
    most = min(np.clip(_PAIRS // len(test), *_CANDIDATES), sample_size(copy.encoding.width))
    candidates = sample_positions(len(training), most)
    known = copy.over_points(training.subset(candidates), lambda points: points, 1)
    search = Search(known, known.dtype)

    def judge(features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        points, outputs = copy.network.run(features)
        return outputs, search.nearest(points.astype(known.dtype), NEIGHBOURS).T

    outputs, nearest = copy.over_blocks(test, judge, 1)
    return outputs, candidates[nearest]


def place(
    model: Model, target: Target, rows: Rows, alike: np.ndarray, outputs: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The winners and positions of rows with these `outputs`, which are `alike` some of `rows`.

    Each goes to a unit that predicts what it was predicted. The units have learned from its label,
    so the nearest of them all would be right more often than the copy was.
    """
    network, colours = model.network, model.network.colours
    used, slots = np.unique(alike, return_inverse=True)
    known = model.over_points(rows.subset(used), lambda points: points, None)
    slots, guesses = slots.reshape(alike.shape), target.guesses(outputs)
    band = target.bands(guesses)[1]
    of_rows, of_units = band(guesses), band(target.guesses(colours))
    winner, position = np.empty(len(alike), np.intp), np.empty((len(alike), 2))
    for wanted in np.unique(of_rows):
        units = np.flatnonzero(of_units == wanted)
        units = units if len(units) else np.arange(len(of_units))
        search = Search(network.prototypes[units], known.dtype)
        own = np.flatnonzero(of_rows == wanted)
        for span in Rows(own[:, None]).spans(known.shape[1] * alike.shape[1]):
            points = known[slots[own[span]]].mean(axis=1)
            winner[own[span]] = units[search.nearest(points)[0]]
            position[own[span]] = network.position(points, winner[own[span]])
    return winner, position
