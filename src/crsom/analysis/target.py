"""The labels or values that came with the rows, whatever the model was trained on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from crsom.analysis.model import unit_outputs
from crsom.core.base import ClassPredictor, MapEstimator
from crsom.core.columns import listing
from crsom.core.errors import InputError
from crsom.core.limits import within_limit
from crsom.core.targets import UNLABELLED, read_values

# Given to an unlabelled map, whole numbers with more distinct values than this are a quantity.
_MOST_NUMBERED_CLASSES = 30


@dataclass(frozen=True)
class Target:
    """What each row should be predicted as."""

    #: One name, or one for each output of a regression.
    names: list[str]
    #: The model's classes, then any that it never saw. Empty for a quantity.
    classes: list[Any]
    #: (n,) places among `classes` or `UNLABELLED`; for a quantity, (n, outputs) floats or NaN.
    values: np.ndarray

    @classmethod
    def read(
        cls, model: MapEstimator, parts: Sequence[tuple[Any, int]], name: str | None
    ) -> "Target":
        """Join the targets of several tables, each given as (y or None, number of rows)."""
        given = [_as_frame(y, count) for y, count in parts if y is not None]
        colours = unit_outputs(model)
        width = given[0].shape[1] if given else 1
        if colours is not None:
            width = 1 if isinstance(model, ClassPredictor) else colours.shape[1]
        if any(frame.shape[1] != width for frame in given):
            raise InputError(f"y must have {width} column{'s' * (width > 1)} for this model.")
        own = given[0].columns if given else pd.RangeIndex(width)
        stem = name or "target"
        names = [n if isinstance(n, str) else f"{stem} {i + 1}" for i, n in enumerate(own)]
        if width == 1 and (name or not isinstance(own[0], str)):
            names = [stem]
        if isinstance(model, ClassPredictor) or (colours is None and _are_labels(given)):
            return cls(names, *_coded(model, parts))
        values = [
            np.full((count, width), np.nan) if y is None else read_values(y, count)
            for y, count in parts
        ]
        return cls(names, [], np.concatenate([part.reshape(-1, width) for part in values]))

    @property
    def known(self) -> np.ndarray:
        """(n,): which rows have a label, or all of their values."""
        return self.values != UNLABELLED if self.classes else ~np.isnan(self.values).any(axis=1)

    @property
    def class_names(self) -> list[str]:
        return [str(label) for label in self.classes]

    def labels(self, codes: np.ndarray) -> np.ndarray:
        """Codes as the user's own labels, missing where `UNLABELLED`."""
        return pd.Series(self.classes).reindex(codes).to_numpy()

    def wanted(self, index: np.ndarray) -> np.ndarray:
        """The perfect outputs for some known rows: their values, or their labels as 0 and 1."""
        if not self.classes:
            return self.values[index]
        return np.eye(len(self.classes), dtype=np.float32)[self.values[index]]


def _as_frame(y: Any, count: int) -> pd.DataFrame:
    frame = pd.DataFrame(y if isinstance(y, list | pd.Series | pd.DataFrame) else np.asarray(y))
    if len(frame) != count:
        raise InputError(f"X and y have different numbers of rows: {count} and {len(frame)}.")
    return frame


def _are_labels(given: list[pd.DataFrame]) -> bool:
    if not given or given[0].shape[1] > 1:
        return False
    values = given[0].iloc[:, 0].dropna()
    if values.dtype.kind not in "iuf":
        return len(values) > 0
    return 0 < values.nunique() <= _MOST_NUMBERED_CLASSES and bool((values % 1 == 0).all())


def _coded(model: MapEstimator, parts: Sequence[tuple[Any, int]]) -> tuple[list[Any], np.ndarray]:
    columns = [
        np.full(count, None) if y is None else _as_frame(y, count).iloc[:, 0].to_numpy(object)
        for y, count in parts
    ]
    places, seen = pd.factorize(np.concatenate(columns))
    mark = getattr(model, "unlabelled", None)
    real = {label for label in seen if str(label).strip() and label != mark}
    classes = list(pd.Index(model.classes_)) if isinstance(model, ClassPredictor) else []
    unseen = sorted(real - set(classes), key=lambda label: (isinstance(label, str), label))
    if classes and real and len(unseen) == len(real):
        raise InputError(
            f"None of the labels {listing(unseen)} is among the model's classes {listing(classes)}."
        )
    classes += unseen
    within_limit("classes", len(classes), "The target", "Is it an identifier?")
    code = {label: place for place, label in enumerate(classes)}
    codes = np.array([*(code.get(label, UNLABELLED) for label in seen), UNLABELLED], np.int32)
    return classes, codes[places]
