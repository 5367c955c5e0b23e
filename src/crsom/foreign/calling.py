"""Calling another library's model, or a plain function, and checking what it returns."""

import threading
from time import perf_counter
from typing import Any, Self, cast

import numpy as np
import pandas as pd
from scipy.special import softmax

from crsom.data.frames import source_frame
from crsom.data.rows import Rows
from crsom.errors import InputError, listing
from crsom.schema import Schema

#: By default a report asks a model for about this many predictions, or this many for each column.
BUDGET, _BUDGET_PER_COLUMN = 1_000_000, 2_500
# A model may not be safe to call from two threads at once.
_ONE_AT_A_TIME = threading.RLock()


class ForeignModel:
    """A fitted model that is only ever called, and never fitted or changed.

    It is given the columns of the parsed `example` rows, as an array if they were one.
    """

    def __init__(
        self, model: Any, example: Rows, *, name: str = "", budget: int | None = None
    ) -> None:
        self.model, self.name = model, name or getattr(model, "__name__", type(model).__name__)
        classes = getattr(model, "classes_", None)  # CatBoost's regressor has an empty list.
        self.classes: Any = None if classes is None or len(classes) < 2 else classes
        methods = ["predict_proba", "decision_function"] * (self.classes is not None) + ["predict"]
        #: The method that gives its outputs.
        self.method = next((name for name in methods if hasattr(model, name)), "__call__")
        if not hasattr(model, self.method) or isinstance(model, type):
            raise InputError(f"A model must have a predict method or be a function: {model!r:.60}")
        #: The labels of the columns that it reads, or None if it takes an array.
        names, schema = example.names, cast(Schema, example.schema)
        self.columns = None if names is None else names[schema.find(names)]
        self.budget = budget or max(BUDGET, _BUDGET_PER_COLUMN * example.width)
        #: The threshold that its `predict` has for two classes, once that has been found.
        self.threshold: float | None = None
        #: The seconds that each row took in the latest call.
        self.pace = 0.0

    def __sklearn_clone__(self) -> Self:
        return self

    def __repr__(self) -> str:
        return f"<fitted {self.name}>"

    def frame(self, rows: Rows) -> pd.DataFrame:
        """The cells that the model reads."""
        frame = source_frame(rows)
        if self.columns is None or rows.names is None:
            return frame if self.columns is None else frame.set_axis(self.columns, axis=1)
        if len(absent := self.columns.difference(frame.columns)):
            raise InputError(f"The table lacks {listing(absent)}, which {self.name} reads.")
        return frame[self.columns]

    def as_given(self, frame: pd.DataFrame) -> Any:
        """The cells in the form that the model takes. They are a copy, which it may change."""
        if self.columns is None:
            return frame.to_numpy(copy=True)
        return frame.reset_index(drop=True).copy()

    def call(self, method: str, frame: pd.DataFrame) -> np.ndarray:
        """What one of the model's methods returns, with an entry for each row."""
        call, start = self._spelled(method, frame), perf_counter()
        try:
            with _ONE_AT_A_TIME:
                result = _in_order(getattr(self.model, method)(self.as_given(frame)))
        except Exception as error:
            raise InputError(f"{call} raised {type(error).__name__}: {error}") from error
        if result.ndim not in (1, 2) or len(result) != len(frame):
            problem = f"the shape {result.shape}, not an entry for each row"
            raise InputError(f"{call} returned {problem}.")
        self.pace = (perf_counter() - start) / len(frame)
        return result

    def outputs(self, frame: pd.DataFrame) -> np.ndarray:
        """(n, outputs): its values, or its probabilities in the order of `classes`."""
        result, call = self.call(self.method, frame), self._spelled(self.method, frame)
        result = result.reshape(len(frame), -1)
        if self.classes is not None and self.method == "predict":
            result = result == self.classes
        if result.dtype.kind not in "biuf" or not np.isfinite(result).all():
            raise InputError(f"{call} returned something other than finite numbers.")
        result = result.astype(np.float64)
        if self.classes is None:
            return result
        if self.method == "decision_function":
            result = softmax(result if result.shape[1] > 1 else result * [0, 1], axis=1)
        result = result if result.shape[1] > 1 else np.hstack([1 - result, result])
        if (width := result.shape[1]) != len(self.classes):
            raise InputError(f"{call} returned {width} columns for {len(self.classes)} classes.")
        return result

    def _spelled(self, method: str, frame: pd.DataFrame) -> str:
        name = self.name if method == "__call__" else f"{self.name}.{method}"
        return "{}, on {:,} rows of {} columns,".format(name, *frame.shape)


def _in_order(result: Any) -> np.ndarray:
    """A result as an array, in the order of any row numbers that its index ends with.

    A function that works group by group returns its rows in another order.
    """
    if isinstance(result, pd.Series | pd.DataFrame):
        numbers = result.index.get_level_values(-1)
        if set(numbers) == set(range(len(numbers))):
            result = result.iloc[numbers.argsort()]
    return np.asarray(result)
