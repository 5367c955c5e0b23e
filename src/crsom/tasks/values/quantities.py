"""A target of quantities: one, or several at once."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from math import prod
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype
from sklearn.utils import check_array

from crsom.data.interchange import as_array
from crsom.data.rows import Rows
from crsom.data.weighting import Weighting
from crsom.errors import InputError, listing
from crsom.runtime.records import record
from crsom.schema import Column
from crsom.schema.guesses import Guess
from crsom.schema.kinds.number import Number
from crsom.schema.numerals import common_unit
from crsom.tasks.target import Target, check_length, names_of
from crsom.tasks.values.strays import CODE, screen_strays, strays
from crsom.wording import compact, distinguishable

# `bands` aims for this many bands.
_BANDS = 10


@record("shape unknown unit")
class Values(Target):
    """The target of regression.

    The truth is floats of shape (n, outputs), with NaN for a missing value.
    """

    kind = "regression"
    #: The shape of one row of y.
    shape: tuple[int, ...] = ()
    #: For each output, the sentinel values, such as -999, that stand for a missing value.
    unknown: tuple[tuple[float, ...], ...] = ()
    #: The unit or sign that a lone output was written with, such as "kg" or "$".
    unit: str = ""

    @classmethod
    def learn(cls, y: Any, unlabelled: Any = "auto") -> Self:
        """Learn y's shape. `unlabelled` is its sentinels, None for none, or "auto" to find them."""
        values = _floats(y)
        outputs = values.reshape(len(values), -1).T
        if unlabelled == "auto":
            codes = [[x for x, why in strays(output).items() if why == CODE] for output in outputs]
        else:
            codes = [np.ravel(() if unlabelled is None else unlabelled).tolist()] * len(outputs)
        written = Counter(x for x in as_array(y).ravel()[:100].tolist() if isinstance(x, str))
        unit = common_unit(written) if len(outputs) == 1 else ""
        return cls(names_of(y), values.shape[1:], tuple(map(tuple, codes)), unit)

    def spell(self, *values: float) -> list[str]:
        """Write some values in one style, with their unit."""
        return list(map(self.with_unit, distinguishable(list(values))))

    def with_unit(self, number: str) -> str:
        return Number("", unit=self.unit).with_unit(number)

    def screened(self, y: Any, n_rows: int) -> tuple[np.ndarray, list[Guess]]:
        truth, guesses = self.as_written.encode(y, n_rows), list[Guess]()
        index = y.index if isinstance(y, pd.Series | pd.DataFrame) else None
        for values, name in zip(truth.T, self.output_names, strict=True):
            unknown, more = screen_strays(pd.Series(values, index, name=name))
            values[unknown] = np.nan
            guesses += more
        return truth, guesses

    @property
    def as_written(self) -> Self:
        return replace(self, unknown=())

    @classmethod
    def of_column(cls, column: pd.Series) -> pd.Series:
        if column.min() == column.max():
            raise InputError(f"The target {column.name!r} is {column.min():g} in every row.")
        return column

    def describe(self, y: pd.Series) -> str:
        return f"regression, on numbers from {y.min():,.6g} to {y.max():,.6g}"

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
        truth = values.reshape(n_rows, -1).copy()
        for output, codes in zip(truth.T, self.unknown, strict=False):
            output[np.isin(output, codes)] = np.nan
        return truth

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

    def decisions(self, outputs: np.ndarray) -> np.ndarray:
        return outputs

    def place(self, output: Any) -> int:
        places: dict[Any, int] = {at: at for at in range(self.n_outputs)}
        places |= {name: at for at, name in enumerate(self.names)}
        if output not in places:
            raise InputError(f"{output!r} is not among the outputs {listing(places)}.")
        return places[output]

    def balanced(self, outputs: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Centre each output, and scale it to the first one's mean absolute deviation."""
        centred = outputs - outputs.mean(axis=0)
        deviations = np.abs(centred).mean(axis=0) + 1e-300
        return weights, centred / deviations * deviations[0]

    def outcomes(
        self, truth: np.ndarray, weights: np.ndarray, group: np.ndarray, count: int
    ) -> dict[str, np.ndarray]:
        """Give each group's mean of the first output."""
        sizes, sums = (np.bincount(group, x, count) for x in (weights, weights * truth[:, 0]))
        return {"outcome": sums / np.where(sizes, sizes, np.nan)}

    def spell_outcomes(self, outcomes: pd.DataFrame) -> list[str]:
        return [f"mean {text}" for text in self.spell(*outcomes["outcome"])]

    def like_a_row(self, outputs: np.ndarray) -> Any:
        return self.decode(outputs[None])[0]

    def columns(self, stem: str, truth: np.ndarray) -> dict[str, np.ndarray]:
        names = self.names or range(1, self.n_outputs + 1)
        keys = [stem] if self.n_outputs == 1 else [f"{stem}_{name}" for name in names]
        return dict(zip(keys, truth.T, strict=True))

    def bands(self, truth: np.ndarray) -> tuple[list[str], Callable[[np.ndarray], np.ndarray]]:
        """Cut the middle 96% of the first output into about ten bands, with round edges."""
        low, high = np.percentile(truth[:, 0], [2, 98])
        # With few rows, narrow bands would reveal their values, so one coarse step is used.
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

    def main_score(self, truth: np.ndarray, outputs: np.ndarray, weighting: Weighting) -> float:
        from sklearn.metrics import r2_score

        return r2_score(truth, outputs, sample_weight=weighting.weights)


def _floats(y: Any) -> np.ndarray:
    """Check `y`, and convert it to float64. NaN is allowed, and so is text such as "$1,200"."""
    if y is None:
        raise InputError("A regressor requires y to be passed, but the target y is None.")
    holds = infer_dtype((cells := as_array(y)).ravel()[:1000])
    if holds.startswith(("date", "time")):
        raise InputError("The target holds dates or durations. Turn them into numbers first.")
    if holds in ("string", "mixed", "mixed-integer") and cells.ndim:
        frame = pd.DataFrame(cells, columns=names_of(y) or None).rename(columns=str)
        y = (
            Rows.of(frame)
            .parsed(dict.fromkeys(frame, "number"))
            .table.to_numpy(float)
            .reshape(cells.shape)
        )
    return check_array(
        y, ensure_2d=False, dtype=np.float64, ensure_all_finite="allow-nan", input_name="y"
    )
