"""Which columns set some rows apart from others.

The measure is Cliff's delta: the chance that a chosen row is above another row, less the chance
that it is below. It runs from −1 to 1, needs no scale, and shrugs off wild cells. For one level of
a category, or for empty cells, it comes to the difference between the two groups' shares.
"""

import numpy as np
import pandas as pd

from crsom.data.privacy import FEWEST_POOLED
from crsom.data.sample import Sample
from crsom.lattice.unit_summaries import common_levels, sums

#: The `level` of a column that differs most by its empty cells.
MISSING = "(missing)"
# In place of a level's code.
_BY_VALUE, _BY_GAPS = -1, -2
_TRAITS = 3
_WEAKEST_TRAIT = 0.25


def _shares(group: np.ndarray, count: int, marks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(count, k) twice: the mean of `marks` in each group and in the others; NaN of no rows."""
    hits, present = sums(group, count, marks)
    with np.errstate(invalid="ignore"):
        return hits / present, (hits.sum(axis=0) - hits) / (present.sum(axis=0) - present)


def _effects(cells: Sample, group: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """(count, columns) twice: each group's delta against all others, and the level that gave it.

    Rows whose group is negative take no part.
    """
    values, group = cells.values[group >= 0], group[group >= 0]
    totals, own = sums(group, count, pd.DataFrame(values).rank().to_numpy())
    others = own.sum(axis=0) - own
    above = totals - own * (own + 1) / 2  # Mann and Whitney's U
    effects = np.where(own * others > 0, 2 * above / np.maximum(own * others, 1) - 1, 0.0)
    chosen = np.full(effects.shape, _BY_VALUE)
    for at in cells.levels:
        effects[:, at] = 0
        if not cells.used[at] or cells.kinds[at] == "text":
            continue
        levels, indicators = common_levels(values[:, at])
        if len(levels):
            gaps = np.nan_to_num(np.subtract(*_shares(group, count, indicators)))
            # With two levels the gaps are equal and opposite: name the one that the rows have.
            best = np.abs(gaps + 1e-9).argmax(axis=1)
            effects[:, at], chosen[:, at] = gaps[np.arange(count), best], levels[best]
    empty = _shares(group, count, np.isnan(values) * 1.0)
    gaps = np.nan_to_num(np.subtract(*empty))
    # A difference in values speaks only for the rows that have one.
    by_gaps = np.abs(gaps) > np.abs(effects) * (1 - np.maximum(*empty))
    return np.where(by_gaps, gaps, effects) * cells.used, np.where(by_gaps, _BY_GAPS, chosen)


def contrast(cells: Sample, chosen: np.ndarray, others: np.ndarray) -> pd.DataFrame:
    """One row for each column that the model reads, comparing two masks of the rows.

    `selected` and `others` are medians, or the shares of the most telling `level`, which is one of
    a category's or `MISSING`. The chosen rows may stand out by lacking it.
    """
    effects, levels = (part[0] for part in _effects(cells, np.where(chosen, 0, 2 * others - 1), 2))
    table = pd.DataFrame({"effect": effects}, pd.Index(cells.names, name="column"))
    table["level"] = [
        cells.levels[at][code] if code >= 0 else MISSING if code == _BY_GAPS else None
        for at, code in enumerate(levels)
    ]
    worded = [at in cells.levels for at in range(len(levels))]
    for side, mask in (("selected", chosen), ("others", others)):
        values = pd.DataFrame(cells.values[mask])
        shares = (values == levels).sum() / values.count().clip(lower=1)
        usual = np.where(levels >= 0, shares, values.median().mask(worded))
        table[side] = np.where(levels == _BY_GAPS, values.isna().mean(), usual)
    return table[cells.used]


def traits(cells: Sample, group: np.ndarray, count: int) -> list[list[str]]:
    """For each of `count` groups of rows, the few ways in which it most stands out, in words."""
    effects, levels = _effects(cells, group, count)
    found = []
    for own, level, size in zip(effects, levels, np.bincount(group, minlength=count), strict=True):
        # Two standard errors of a delta between like rows, at most.
        floor = max(_WEAKEST_TRAIT, 2 / np.sqrt(3 * size)) if size >= FEWEST_POOLED else np.inf
        best = [at for at in np.argsort(-np.abs(own))[:_TRAITS].tolist() if abs(own[at]) >= floor]
        found.append([_trait(cells, at, level[at], own[at] > 0) for at in best])
    return found


def _trait(cells: Sample, column: int, level: int, more: bool) -> str:
    name = cells.names[column]
    if level == _BY_VALUE:
        low, high = ("early", "late") if cells.kinds[column] == "date" else ("low", "high")
        return f"{high if more else low} {name}"
    value = "missing" if level == _BY_GAPS else cells.levels[column][level]
    return f"{name} is {value}" if more else f"{name} is not {value}"
