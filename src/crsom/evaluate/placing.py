"""Placing a training row on the final map out of fold, as if it were a new row.

The final model cannot do that, because the row's own label shaped where the model puts it. So a
copy that never saw the row finds its nearest neighbours among the other training rows, and the row
goes where those lie on the final map.
"""

import numpy as np

from crsom.data.rows import Rows, sample_positions, sample_size
from crsom.evaluate.row_set import RowSet
from crsom.lattice.search import Search
from crsom.model.state import Model

#: More would draw the rows in from the map's edges, and one alone would stack them on each other.
NEIGHBOURS = 3
# Neighbours are sought among a sample of the training rows. Its size is chosen, within these
# limits, to give about this many pairs of rows to compare.
_CANDIDATES, _PAIRS = (500, 4_000), 200_000_000


def outputs_and_neighbours(copy: Model, training: Rows, test: Rows) -> tuple[np.ndarray, ...]:
    """Return the copy's outputs for the `test` rows, and each one's nearest `training` rows."""
    most = min(np.clip(_PAIRS // len(test), *_CANDIDATES), sample_size(copy.encoding.width))
    candidates = sample_positions(len(training), most)
    embedded = copy.over_blocks(training.subset(candidates), copy.network.embed, 1)
    search = Search(embedded, embedded.dtype)

    def of_block(features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        points, outputs = copy.network.run(features)
        return outputs, candidates[search.nearest(points.astype(embedded.dtype), NEIGHBOURS).T]

    return copy.over_blocks(test, of_block, 1)


def place(
    model: Model, rows: RowSet, mask: np.ndarray, neighbours: np.ndarray, outputs: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the winners and positions of the training rows in the `mask`, out of fold.

    Each row goes to the unit nearest the mean of its `neighbours`, among those of its district that
    agree with its out-of-fold `outputs`. The units were trained on the row's label, so the nearest
    of them all would be right more often than the copy was.
    """
    target, training, index = rows.target, rows.tables[-1], np.flatnonzero(mask[rows.trained])
    network, predictions = model.network, target.decisions(outputs)
    distinct, inverse = np.unique(neighbours, return_inverse=True)
    embedded = model.over_blocks(training.subset(distinct), network.embed, None)
    # Two predictions agree if they are the same class, or fall in the same band of values.
    band_of = target.bands(predictions)[1]
    row_bands, unit_bands = band_of(predictions), band_of(target.decisions(network.colours))
    winner, position = np.empty(len(index), np.intp), np.empty((len(index), 2))
    width = max(embedded.shape[1] * neighbours.shape[1], len(unit_bands))
    for span in Rows(index[:, None]).spans(width):
        points = embedded[inverse.reshape(neighbours.shape)[span]].mean(axis=1)
        barred = (row_bands[span, None] != unit_bands) * np.float32(1)
        if (outside := model.barred(training.subset(index[span]))) is not None:
            barred += 2 * outside
        winner[span] = network.winners(points, barred)
        position[span] = network.position(points, winner[span])
    return winner, position
