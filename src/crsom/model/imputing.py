"""Filling a table's gaps from the prototypes of a map without labels.

A row is compared with the prototypes on the cells that it has, and the nearest are blended. Those
cells still differ from the blend, and that residual is carried over to the gaps along the
prototypes' principal axes, as in a regularised iterative PCA.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from crsom.data.pca import principal_axes
from crsom.data.rows import Rows
from crsom.model.state import Model

# A unit's share of the blend falls by e as its squared distance grows by this share of the least.
_TEMPERATURE = 0.6
# The residual is carried along this many axes, in this many iterations. The ridge penalty is this
# share of a feature's mean variance.
_AXES, _ITERATIONS, _RIDGE = 24, 10, 0.3


def imputed(model: Model, rows: Rows) -> pd.DataFrame:
    """Return the table of parsed `rows`, with its gaps filled in the prototypes' columns."""
    encoding, parsed = model.encoding, pd.DataFrame(rows.take(slice(None)))
    table = (parsed if rows.source is None else rows.source).copy()
    places = np.array(encoding.schema.find(rows.names, encoding.ignored))
    gaps = parsed.isna().to_numpy()[:, places] & (places >= 0)
    if not len(index := np.flatnonzero(gaps.any(axis=1))):
        return table
    imputer, gapped, plain = _Imputer(model), rows.subset(index), replace(encoding, cosine=False)
    parts = (
        imputer.estimate(plain.encode(gapped, span), gaps[index[span]])
        for span in gapped.spans(max(encoding.width, model.network.grid.n_units))
    )
    estimates = encoding.decode(np.concatenate(list(parts)))
    for name, place, is_gap in zip(encoding.schema.names, places, gaps.T, strict=True):
        if is_gap.any() and name in estimates and name not in encoding.ignored:
            cells, values = table.iloc[:, place], estimates[name][is_gap[index]]
            table.isetitem(place, _filled(cells, parsed.iloc[:, place], is_gap, values))
    return table


def _filled(cells: pd.Series, parsed: pd.Series, is_gap: np.ndarray, values: Any) -> pd.Series:
    """Put `values`, which are in the type of the `parsed` cells, into the gaps of the `cells`."""
    if isinstance(parsed.dtype, pd.CategoricalDtype):
        spellings = {"True": True, "False": False} if cells.dtype.kind == "b" else {}
        spellings |= dict(zip(parsed[~is_gap], cells[~is_gap], strict=True))
        values = values.map(lambda level: spellings.get(level, level))
        if isinstance(cells.dtype, pd.CategoricalDtype):
            cells = cells.cat.add_categories(pd.Index(values).difference(cells.cat.categories))
        elif cells.dtype.kind == "f" and pd.to_numeric(values, errors="coerce").isna().any():
            cells = cells.astype(object)  # pandas holds a column of nothing but gaps as floats.
    elif zone := getattr(cells.dtype, "tz", None):
        values = values.dt.tz_localize(zone, ambiguous=False, nonexistent="shift_forward")
    elif (cells := parsed).dtype.kind in "iu":
        values = values.round()
    cells = cells.copy()
    cells[is_gap] = values.astype(cells.dtype).array
    return cells


class _Imputer:
    def __init__(self, model: Model) -> None:
        self._encoding = encoding = model.encoding
        prototypes, first = model.network.prototypes.astype(np.float64), encoding.n_scaled
        self._flags = flags = slice(first, first + len(encoding.gapped))
        # In training a gap counted as the mean. A unit's "is missing" indicator says how often.
        missing = prototypes[:, flags] / (encoding.scaling.gain * encoding.factors[flags])
        self._present = np.ones_like(prototypes)
        self._present[:, encoding.gapped] -= missing + encoding.shares[: len(encoding.gapped)]
        self._present = self._present.clip(0.05, 1)
        self._prototypes, self._prior = prototypes / self._present, np.log(model.counts.hits + 0.5)
        self._prototypes[:, flags] = 0
        self._axes, spreads = principal_axes(self._prototypes, min(_AXES, encoding.width))
        ridge = _RIDGE * self._prototypes.var(axis=0).mean() + 1e-30
        self._shrunk = (self._axes * spreads**2 / (spreads**2 + ridge)).T

    def estimate(self, features: np.ndarray, gaps: np.ndarray) -> np.ndarray:
        """Estimate every feature of some rows, whose `gaps` (n, columns) are ignored."""
        prototypes, known = self._prototypes, ~gaps[:, self._encoding.owners]
        known[:, self._flags] = False
        features = features.astype(np.float64) * known
        products, lengths = features @ prototypes.T, known @ prototypes.T**2
        # Under the cosine metric a prototype is a direction, which is stretched to fit each row.
        stretch = products.clip(0) / (lengths + 1e-30) if self._encoding.cosine else 1
        squared = np.vecdot(features, features)[:, None] + stretch * (
            stretch * lengths - 2 * products
        )
        least = squared.min(axis=1, keepdims=True).clip(1e-30)
        shares = softmax(self._prior - squared / (_TEMPERATURE * least), axis=1)
        blend = (shares * stretch) @ (prototypes * self._present) / (shares @ self._present)
        residual = (features - blend) * known
        for _ in range(_ITERATIONS):
            residual = np.where(known, residual, residual @ self._axes @ self._shrunk)
        ends = np.array([prototypes.min(axis=0), prototypes.max(axis=0)])[:, None]
        return np.clip(blend + residual, *(ends * (shares * stretch).sum(axis=1, keepdims=True)))
