"""The values that a counterfactual may give a column: round ones, from within what training saw."""

from typing import Any

import numpy as np
import pandas as pd

from crsom.data.encoding import Encoding
from crsom.data.frames import source_frame
from crsom.data.privacy import FEWEST_POOLED
from crsom.data.rows import Rows, sample_positions, sample_size
from crsom.explain.formulas import Formula, find_formulas
from crsom.runtime.records import record

# A column has at most this many choices, found on this many rows, for this many columns.
_MOST_CHOICES, _ROWS, _MOST_COLUMNS = 60, 3_000, 200


@record("columns cells ranks formulas")
class Choices:
    """The settings of one column, or the typical joint settings of some related columns."""

    #: Their positions in the schema.
    columns: list[int]
    #: For each of them, its cell in each setting.
    cells: list[list[Any]]
    #: (settings,): the share of the rows below each, if the first column is a number.
    ranks: np.ndarray | None
    #: The columns that are computed from these, and so must change with them.
    formulas: list[Formula]


def learn_choices(
    encoding: Encoding, rows: Rows, related: list[list[int]], importances: np.ndarray
) -> list[Choices]:
    """The choices for the most important columns of numbers and categories."""
    rows = rows.subset(sample_positions(len(rows), min(_ROWS, sample_size(rows.width))))
    kinds = [*encoding.kinds.values()]
    places, given = encoding.schema.find(rows.names, encoding.ignored), source_frame(rows)
    parsed = pd.DataFrame(rows.take(slice(0, len(rows))))
    ranked = np.argsort(-importances, kind="stable")[:_MOST_COLUMNS].tolist()
    cells: dict[int, np.ndarray] = {}
    for at in ranked:
        column = given.iloc[:, places[at]]
        if kinds[at] == "number" and column.dtype.kind != "b":
            cells[at] = parsed.iloc[:, places[at]].to_numpy(float, na_value=np.nan)
        elif kinds[at] == "category" or column.dtype.kind == "b":
            plain = (x if type(x) in (bool, int, float) else str(x) for x in column.tolist())
            cells[at] = np.array(list(plain), object)
            cells[at][column.isna()] = None
    sets = [[at for at in columns if at in cells] for columns in related]
    sets += [[at] for at in cells if not any(at in columns for columns in related)]
    formulas = find_formulas({at: x for at, x in cells.items() if x.dtype != object})
    # A computed column is never set freely. It may share a set with a source, which then leads.
    computed = {formula.column for formula in formulas}
    sets = [sorted(some, key=computed.__contains__) for some in sets if set(some) - computed]
    choices = (_joint_choices(some, [cells[at] for at in some], formulas) for some in sets)
    return [each for each in choices if each.cells[0]]


def _joint_choices(columns: list[int], cells: list[np.ndarray], formulas: list[Formula]) -> Choices:
    """The first column's choices, each with what the others typically are in rows like that."""
    first, ranks = cells[0], None
    values = _usual_values(first)
    if first.dtype == object:
        alike = [np.flatnonzero(first == value) for value in values] if cells[1:] else []
    else:
        ranks = np.searchsorted(np.sort(first), values) / np.isfinite(first).sum()
        distances = np.abs(first - np.array(values)[:, None]) if cells[1:] else []
        alike = [np.flatnonzero(row <= np.sort(row)[2 * FEWEST_POOLED]) for row in distances]
    settings = [values]
    for other in cells[1:]:
        usual = _usual_values(other)
        settings.append([_nearest(usual, other[at][pd.notna(other[at])]) for at in alike])
    return Choices(columns, settings, ranks, [x for x in formulas if {*x.sources} & {*columns}])


def _nearest(values: list[Any], cells: np.ndarray) -> Any:
    """The one of the `values` that is nearest to some cells, or that most of them have."""
    if cells.dtype == object:
        return max(values, key=lambda value: np.sum(cells == value), default=None)
    return min(values, key=lambda value: np.abs(cells - value).sum(), default=None)


def _usual_values(cells: np.ndarray) -> list[Any]:
    """The values that several rows share or, if those are not most rows', rounded quantiles."""
    codes, values = pd.factorize(cells)
    counts = np.bincount(codes + 1, minlength=1)[1:]
    common = np.argsort(-counts, kind="stable")[:_MOST_CHOICES]
    common = common[counts[common] >= FEWEST_POOLED]
    if cells.dtype == object:
        return list(values[common].tolist())
    ordered, count = np.sort(cells[codes >= 0]), min(counts.sum() // FEWEST_POOLED, _MOST_CHOICES)
    if counts[common].sum() >= 0.9 * len(ordered) or count < 3:
        return sorted(values[common].tolist())
    # Each quantile is rounded as coarsely as its distance from its neighbours allows.
    quantiles = np.quantile(ordered, (np.arange(count) + 0.5) / count)
    gaps = np.maximum(np.gradient(quantiles), 0.1 * np.ptp(quantiles) / count + 1e-300)
    steps = 10 ** np.ceil(np.log10(gaps))
    steps = np.where(steps > 2 * gaps, steps / 2, steps).clip(1 if np.all(ordered % 1 == 0) else 0)
    rounded = np.array([float(f"{x:.12g}") for x in np.round(quantiles / steps) * steps])
    return np.unique(rounded[(rounded >= ordered[0]) & (rounded <= ordered[-1])]).tolist()
