"""A target of quantities: one, or several at once."""

from collections.abc import Callable
from itertools import pairwise
from math import prod
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype
from sklearn.utils import check_array

from crsom.errors import InputError, listing
from crsom.runtime.records import record
from crsom.schema import Column, Notes
from crsom.schema.kinds.number import Number
from crsom.tasks.classes.labels import MOST_CODES, are_whole
from crsom.tasks.target import Target, check_length, names_of
from crsom.tasks.values.strays import strays
from crsom.wording import compact

_BANDS = 10


@record("shape unknown")
class Values(Target):
    """The truth is floats of shape (n, outputs), with NaN for a missing one."""

    kind = "regression"
    #: The shape of one row of y.
    shape: tuple[int, ...] = ()
    #: Codes that stand for "not known", such as -999.
    unknown: tuple[float, ...] = ()

    @classmethod
    def learn(cls, y: Any) -> Self:
        values = _floats(y)
        found = (strays(own) for own in values.reshape(len(values), -1).T)
        codes = {value for own in found for value, count in own.items() if count > 1}
        return cls(names_of(y), values.shape[1:], tuple(sorted(codes)))

    def to_learn_from(self, y: Any, n_rows: int) -> np.ndarray:
        truth, labels = self.encode(y, n_rows), getattr(y, "index", None)
        given = _floats(y).reshape(n_rows, -1)
        for name, own, kept in zip(
            self.names or ["y"] * self.n_outputs, given.T, truth.T, strict=True
        ):
            for value in strays(own):
                kept[at := np.flatnonzero(own == value)] = np.nan
                named = labels[at] if isinstance(labels, pd.Index) else at
                (notes := Notes()).add(_stray_note(name, value), named.tolist())
                notes.warn()
        return truth

    @classmethod
    def of_column(cls, column: pd.Series) -> pd.Series:
        if column.min() == column.max():
            raise InputError(f"The target {column.name!r} is {column.min():g} in every row.")
        notes = Notes()
        for value in strays(column.to_numpy(float, na_value=np.nan)):
            notes.add(_stray_note(column.name, value), column.index[column == value].tolist())
            column = column.mask(column == value)
        notes.warn()
        return column

    def describe(self, y: pd.Series, guessed: bool) -> str:
        said = f"regression, on numbers from {y.min():,.6g} to {y.max():,.6g}"
        if guessed and are_whole(y) and y.nunique() <= min(MOST_CODES, y.count() / 2):
            return f"{said}. If they are classes, give --task classification."
        return said

    @property
    def n_outputs(self) -> int:
        return prod(self.shape)

    @property
    def output_names(self) -> list[str]:
        if self.names or self.n_outputs == 1:
            return super().output_names
        return [f"target {at + 1}" for at in range(self.n_outputs)]

    def column(self, name: str) -> Column:
        return Number(name)

    def encode(self, y: Any, n_rows: int) -> np.ndarray:
        check_length(len(values := _floats(y)), n_rows)
        if (width := values[0].size) != self.n_outputs:
            raise InputError(f"y has {width} outputs, but the model has {self.n_outputs}.")
        return np.where(np.isin(values, self.unknown), np.nan, values).reshape(n_rows, -1)

    def blank(self, n_rows: int) -> np.ndarray:
        return np.full((n_rows, self.n_outputs), np.nan)

    def decode(self, truth: np.ndarray) -> np.ndarray:
        return truth.reshape(-1, *self.shape)

    def predictions(self, outputs: np.ndarray) -> np.ndarray:
        return self.decode(outputs)

    def known(self, truth: np.ndarray) -> np.ndarray:
        return ~np.isnan(truth).any(axis=1)

    def encoded(self, truth: np.ndarray) -> np.ndarray:
        return truth

    def guesses(self, outputs: np.ndarray) -> np.ndarray:
        return outputs

    def place(self, output: Any) -> int:
        places = {
            name: at
            for names in (range(self.n_outputs), self.names)
            for at, name in enumerate(names)
        }
        if output not in places:
            raise InputError(f"{output!r} is not among the outputs {listing(places)}.")
        return places[output]

    def evened(self, outputs: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        centred = outputs - outputs.mean(axis=0)
        sizes = np.abs(centred).mean(axis=0) + 1e-300
        return weights, centred / sizes * sizes[0]

    def outcomes(self, truth: np.ndarray, group: np.ndarray, count: int) -> dict[str, np.ndarray]:
        """The mean of the first output."""
        sizes = np.bincount(group, minlength=count)
        return {"outcome": np.bincount(group, truth[:, 0], count) / np.where(sizes, sizes, np.nan)}

    def spell_outcome(self, outcome: pd.Series) -> str:
        return f"mean {compact(outcome['outcome'])}"

    def like_a_row(self, outputs: np.ndarray) -> Any:
        return self.decode(outputs[None])[0]

    def columns(self, stem: str, truth: np.ndarray) -> dict[str, np.ndarray]:
        names = self.names or range(1, self.n_outputs + 1)
        keys = [stem] if self.n_outputs == 1 else [f"{stem}_{name}" for name in names]
        return dict(zip(keys, truth.T, strict=True))

    def bands(self, truth: np.ndarray) -> tuple[list[str], Callable[[np.ndarray], np.ndarray]]:
        """Round edges cut the bulk of the first output into about ten bands."""
        low, high = np.percentile(truth[:, 0], [2, 98])
        # Fine bands round a few rows would give their values away.
        spread = high - low if len(truth) >= _BANDS else 0
        rough = spread / _BANDS or max(abs(low), abs(high)) or 1.0
        steps = 10 ** np.floor(np.log10(rough)) * np.array([1, 2, 5, 10])
        step = steps[np.abs(np.log(steps / rough)).argmin()]
        first = np.floor(low / step) + 1
        edges = np.arange(first, max(np.ceil(high / step), first + 1)) * step
        spelled = [compact(edge, 10) for edge in edges]
        inner = [f"{start} to {end}" for start, end in pairwise(spelled)]
        names = [f"under {spelled[0]}", *inner, f"{spelled[-1]} or more"]
        return names, lambda values: np.digitize(values[:, 0], edges)

    def main_score(self, truth: np.ndarray, outputs: np.ndarray, weights: np.ndarray) -> float:
        from sklearn.metrics import r2_score

        return r2_score(truth, outputs, sample_weight=weights)


def _stray_note(name: Any, value: float) -> str:
    return f"In {name!r}, {value:.12g} lies far from every other value, and counts as unknown"


def _floats(y: Any) -> np.ndarray:
    if y is None:
        raise InputError("A regressor requires y to be passed, but the target y is None.")
    if infer_dtype(np.asarray(y).ravel()[:1000]).startswith(("date", "time")):
        raise InputError("The target holds dates or durations. Turn them into numbers first.")
    return check_array(
        y, ensure_2d=False, dtype=np.float64, ensure_all_finite="allow-nan", input_name="y"
    )
