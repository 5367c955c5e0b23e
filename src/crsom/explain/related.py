"""Columns that say nearly the same, such as a diamond's weight and its width.

A model shares their credit among them by chance, so explanations treat each set as one reason.
"""

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, linkage

from crsom.data.encoding import Encoding
from crsom.data.privacy import FEWEST_POOLED
from crsom.data.rows import Rows, sample_size
from crsom.data.sample import Sample
from crsom.lattice.unit_summaries import common_levels

# Two columns are related if one accounts for this share of the other: a rank correlation of 0.9.
_RELATED = 0.8
# That is measured on this many rows, and among this many of the most important columns.
_ROWS, _MOST_COLUMNS = 1_000, 300


def related_columns(encoding: Encoding, rows: Rows, importances: np.ndarray) -> list[list[int]]:
    """The positions of each set of columns that are all related to one another."""
    names, places = encoding.schema.names, encoding.schema.find(rows.names, encoding.ignored)
    ranked = np.argsort(-importances, kind="stable")
    read = np.sort([at for at in ranked if names[at] not in encoding.ignored][:_MOST_COLUMNS])
    frame = pd.DataFrame(rows.sample(min(_ROWS, sample_size(rows.width))))
    if len(read) < 2 or len(frame) < 20:
        return []
    frame = frame.iloc[:, np.take(places, read)].set_axis(np.take(names, read).tolist(), axis=1)
    cells = Sample.of(frame, encoding)
    # Each column becomes unit vectors: its ranks, or an orthonormal basis of its levels.
    ranks = pd.DataFrame(cells.values).rank()
    ranks = (ranks - ranks.mean()).fillna(0).to_numpy()
    bases = [column[:, None] / (np.linalg.norm(column) or 1) for column in ranks.T]
    for at in cells.levels:
        levels = np.nan_to_num(common_levels(cells.values[:, at], FEWEST_POOLED)[1])
        vectors, lengths, _ = np.linalg.svd(levels - levels.mean(axis=0), full_matrices=False)
        bases[at] = vectors[:, lengths > 1e-6] if (lengths > 1e-6).any() else 0 * ranks[:, :1]
    widths, joined = np.array([basis.shape[1] for basis in bases]), np.hstack(bases)
    starts = np.cumsum(widths) - widths
    overlap = np.add.reduceat(np.add.reduceat((joined.T @ joined) ** 2, starts), starts, axis=1)
    # For two numbers this is Spearman's ρ², and for a number and a category the correlation ratio.
    # Two categories must each account for the other, or a city would be related to its country.
    is_category = np.isin(range(len(read)), list(cells.levels)) | (frame.nunique().to_numpy() <= 2)
    overlap /= np.where(np.outer(is_category, is_category), np.maximum.outer(widths, widths), 1)
    distances = (1 - overlap[np.triu_indices(len(read), 1)]).clip(0)
    sets = fcluster(linkage(distances, "complete"), 1 - _RELATED, "distance")
    return sorted(read[sets == k].tolist() for k in np.flatnonzero(np.bincount(sets) > 1))


def merge_related(
    contributions: np.ndarray, related: list[list[int]]
) -> tuple[np.ndarray, list[list[int]]]:
    """Sum the contributions of each set of related columns. Also return what each sum is of."""
    merged = {at for columns in related for at in columns}
    sets = sorted([*related, *([at] for at in range(contributions.shape[1]) if at not in merged)])
    starts = np.cumsum([0, *map(len, sets[:-1])])
    return np.add.reduceat(contributions[:, np.concatenate(sets)], starts, axis=1), sets


def leader(columns: list[int], importances: np.ndarray) -> int:
    """The column that speaks for a set: its first, unless that matters much less than another.

    Which of two twins matters more is chance, so their order in the table is a steadier choice.
    """
    return next(at for at in columns if 3 * importances[at] >= importances[columns].max())
