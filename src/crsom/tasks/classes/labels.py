"""A target of class labels."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype
from sklearn.utils import column_or_1d

from crsom.data.interchange import as_array
from crsom.data.weighting import Weighting
from crsom.errors import DataWarning, InputError, listing, within_limit
from crsom.runtime.records import record
from crsom.schema import Column
from crsom.schema.kinds.category import Category
from crsom.schema.kinds.number import Number
from crsom.tasks.target import Target, check_length, names_of
from crsom.wording import percent

#: The truth of a row that has no label.
UNLABELLED = -1
#: Whole numbers may be class labels if there are at most `FEW_CLASSES` different ones, or at most
#: `MOST_CODES` that count up from 0 or 1.
FEW_CLASSES, MOST_CODES = 20, 100
#: The default threshold. It stands for "predict the likeliest class", however many there are.
EVEN_ODDS = 0.5
# A description lists the classes one by one if there are at most this many.
_CLASSES_NAMED = 6


@record("labels unlabelled rarer positive threshold")
class Classes(Target):
    """The target of classification.

    The truth is each row's position in `labels`, or `UNLABELLED`. The outputs are probabilities.
    """

    kind = "classification"
    #: In the order in which they are shown: sorted or, for ordered categories, their own.
    labels: np.ndarray
    #: A label that means "no label". None, NaN and blank text always do.
    unlabelled: Any = None
    #: For two classes, the position of the one that was rarer in training.
    rarer: int = 1
    #: For two classes, the position of the one that the threshold applies to.
    positive: int = 1
    #: The probability from which the positive class is predicted.
    threshold: float = EVEN_ODDS

    def __post_init__(self) -> None:
        if not ({self.rarer, self.positive} <= {0, 1} and 0 <= self.threshold <= 1):
            raise ValueError("its positive class or its threshold is out of range")

    @classmethod
    def learn(cls, y: Any, classes: Any = None, unlabelled: Any = None) -> Self:
        """Find the labels in `classes` if it is given, and otherwise in `y`.

        They are sorted by value, except that ordered categories keep their order.
        """
        names, source = names_of(y), _series(y if classes is None else classes)
        distinct = _factorize(source, unlabelled)[1]
        ordered = getattr(source.dtype, "ordered", False)
        labels = _typed(distinct.sort_values()) if ordered else np.unique(_typed(distinct))
        within_limit("classes", len(labels), "The target", "Is it a quantity, or an identifier?")
        target = cls(names, labels, unlabelled)
        if len(labels) != 2:
            return target
        y = source if classes is None else _series(y)
        _, first, second = np.bincount(target.encode(y, len(y)) + 1, minlength=3)
        rarer = int(second <= first)
        return replace(target, rarer=rarer, positive=rarer)

    def with_threshold(self, positive: Any, threshold: Any) -> Self:
        """Return this target with a `positive` label (None for the rarer) and a `threshold`."""
        if not (isinstance(threshold, Real) and 0 <= float(threshold) <= 1):
            raise InputError(f"threshold must be a number from 0 to 1, not {threshold!r}.")
        if self.n_outputs != 2 and (positive is not None or threshold != EVEN_ODDS):
            rule = "A positive class and a threshold are for two classes"
            raise InputError(f"{rule}, and the target has {self.n_outputs}.")
        # `cross_val_predict` and `VotingClassifier` replace the labels by 0 and 1, so that the one
        # named is lost. That changes no prediction unless there is a threshold.
        if (
            self.labels.dtype.kind == "i"
            and self.class_names == ["0", "1"]
            and positive not in (None, 0, 1)
        ):
            if threshold != EVEN_ODDS:
                lost = f"The labels are 0 and 1, so {positive!r} is taken to be the rarer"
                warnings.warn(
                    f"{lost}. To choose, give positive=0 or 1.", DataWarning, stacklevel=2
                )
            positive = None
        place = self.rarer if positive is None else self.place(positive)
        return replace(self, positive=place, threshold=float(threshold))

    @classmethod
    def to_train(cls, y: Any, classes: Any, unlabelled: Any, earlier: Target | None) -> "Classes":
        """Return the target for a classifier's fit. A continued fit keeps the `earlier` classes."""
        if isinstance(earlier, Classes):
            if classes is not None and set(classes) != set(earlier.labels):
                raise InputError(
                    "classes is not the same as on the first call to partial_fit: it must stay "
                    f"{listing(earlier.labels.tolist())}."
                )
            return replace(earlier, unlabelled=unlabelled)
        target = cls.learn(y, classes, unlabelled)
        if len(labels := target.labels.tolist()) < 2:
            problem = f"only one class, {labels[0]!r}" if labels else "no labels"
            raise InputError(f"The target has {problem}. A classifier needs at least two classes.")
        return target

    @classmethod
    def of_column(cls, column: pd.Series) -> pd.Series:
        y = as_labels(column)
        count, name = len(y.cat.categories), f"The target {column.name!r}"
        if count < 2:
            only = f"only one class, {str(y.cat.categories[0])!r}"
            raise InputError(f"{name} has {only}. A classifier needs at least two.")
        # Many classes with fewer than two rows each, on average, are probably an identifier.
        if count > max(FEW_CLASSES, y.count() / 2):
            raise InputError(
                f"{name} has {count:,} classes in {y.count():,} rows, which is too few rows a "
                "class to learn from. Is it an identifier? Turn dates or durations into numbers."
            )
        within_limit("classes", count, name, "Is it an identifier?")
        return y

    def describe(self, y: pd.Series) -> str:
        counts = y.value_counts(sort=False)
        sizes = ", ".join(f"{label} ({n:,})" for label, n in counts.items())
        if len(counts) > _CLASSES_NAMED:
            ends = sorted({counts.min(), counts.max()})
            sizes = f"{len(counts)} classes of {' to '.join(f'{n:,}' for n in ends)} rows"
        return f"classification, into {sizes}"

    @property
    def n_outputs(self) -> int:
        return len(self.labels)

    @cached_property
    def sorter(self) -> np.ndarray:
        """The positions that sort the labels. scikit-learn requires that order of a classifier."""
        return np.argsort(self.labels)

    def like_a_row(self, outputs: np.ndarray) -> np.ndarray:
        return outputs[self.sorter]

    @property
    def has_threshold(self) -> bool:
        """Whether a threshold has been set, so that the likeliest class may not be predicted."""
        return self.threshold != EVEN_ODDS

    @property
    def class_names(self) -> list[str]:
        return [str(label) for label in self.labels]

    @property
    def _listed(self) -> str:
        return f"the classes {listing(self.labels.tolist())}"

    def column(self, name: str) -> Column:
        numeric = self.labels.dtype.kind in "biuf"
        return Number(name) if numeric else Category(name, tuple(self.class_names))

    def extended(self, y: Any) -> Self:
        """Append any labels in `y` that the model never saw, in sorted order."""
        seen = _factorize(_series(y), self.unlabelled)[1]
        new = seen[self._places(seen) < 0].tolist()
        if not new:
            return self
        new.sort(key=lambda label: (isinstance(label, str), label))
        within_limit("classes", self.n_outputs + len(new), "The target", "Is it an identifier?")
        return replace(self, labels=np.array([*self.labels.tolist(), *new], object))

    def _places(self, labels: pd.Index) -> np.ndarray:
        """Return each label's position among the classes, or `UNLABELLED` if it is not one."""
        known = {label: place for place, label in enumerate(pd.Index(self.labels))}
        return np.array([known.get(label, UNLABELLED) for label in labels], np.int32)

    def encode(self, y: Any, n_rows: int) -> np.ndarray:
        places, seen = _factorize(_series(y), self.unlabelled)
        check_length(len(places), n_rows)
        codes = self._places(seen)
        if len(new := seen[codes < 0]):
            raise InputError(f"The labels {listing(new.tolist())} are not among {self._listed}.")
        return np.append(codes, np.int32(UNLABELLED))[places]

    def blank(self, n_rows: int) -> np.ndarray:
        return np.full(n_rows, UNLABELLED, np.int32)

    def decode(self, truth: np.ndarray) -> np.ndarray:
        return pd.Series(self.labels.tolist()).reindex(truth).to_numpy()

    def known(self, truth: np.ndarray) -> np.ndarray:
        return truth != UNLABELLED

    def strata(self, truth: np.ndarray) -> np.ndarray:
        return truth

    def encoded(self, truth: np.ndarray) -> np.ndarray:
        return np.eye(self.n_outputs, dtype=np.float32)[truth]

    def decisions(self, outputs: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(outputs[:, 0]), UNLABELLED, self.chosen(outputs))

    def chosen(self, outputs: Any) -> Any:
        """(n,): the position of each row's predicted class. ONNX export traces this."""
        if not self.has_threshold:
            return outputs.argmax(axis=1)
        flagged = outputs[:, self.positive] >= self.threshold
        return np.where(flagged, self.positive, 1 - self.positive)

    def confidence(self, outputs: np.ndarray) -> np.ndarray:
        """(n,): the probability of each row's predicted class."""
        return outputs[np.arange(len(outputs)), self.chosen(outputs)]

    def margin(self, outputs: np.ndarray) -> np.ndarray:
        """(n,): the confidence, rescaled to be 0 at the decision boundary and 1 at certainty."""
        boundary: Any = np.float64(1 / outputs.shape[1])
        if self.has_threshold:
            flagged = self.chosen(outputs) == self.positive
            boundary = np.where(flagged, self.threshold, 1 - self.threshold)
        return np.clip((self.confidence(outputs) - boundary) / np.maximum(1 - boundary, 1e-9), 0, 1)

    def place(self, output: Any) -> int:
        if (place := self._places(pd.Index([output]))[0]) < 0:
            raise InputError(f"{output!r} is not among {self._listed}.")
        return int(place)

    def predicted_output(self, outputs: np.ndarray) -> np.ndarray:
        return self.decisions(outputs)

    def compared_output(self, outputs: np.ndarray) -> np.ndarray:
        return (
            np.ones(len(outputs), np.intp)
            if self.n_outputs == 2
            else self.predicted_output(outputs)
        )

    def balanced(self, outputs: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        # Each class is weighted by the inverse of its predicted total. A thousandth of the whole
        # weight is added to each total, so that a class that is never predicted cannot dominate.
        return weights * (outputs @ (1 / (weights @ outputs + 1e-3 * weights.sum()))), outputs

    def orientation(self, outputs: np.ndarray) -> np.ndarray:
        return np.where((self.n_outputs == 2) & (self.predicted_output(outputs) == 0), -1, 1)

    def spell_change(self, change: float) -> str:
        # Small changes in a probability get up to four decimals, so that they do not read as zero.
        return f"{change:+z.{2 if abs(change) >= 0.02 else 3 if abs(change) >= 0.002 else 4}f}"

    def outcomes(
        self, truth: np.ndarray, weights: np.ndarray, group: np.ndarray, count: int
    ) -> dict[str, np.ndarray]:
        """Give the positive class's share or, among more classes, the commonest and its share."""
        cells = np.bincount(group * self.n_outputs + truth, weights, count * self.n_outputs)
        counts = cells.reshape(count, -1)
        shares = counts / np.where(counts.any(axis=1), counts.sum(axis=1), np.nan)[:, None]
        if self.n_outputs == 2:
            return {"outcome": shares[:, self.positive]}
        commonest = np.where(counts.any(axis=1), counts.argmax(axis=1), UNLABELLED)
        return {"outcome": self.decode(commonest), "share": shares.max(axis=1)}

    def spell_outcomes(self, outcomes: pd.DataFrame) -> list[str]:
        if self.n_outputs == 2:
            shares, labels = outcomes["outcome"], [self.labels[self.positive]] * len(outcomes)
        else:
            shares, labels = outcomes["share"], outcomes["outcome"].tolist()
        prefix = f"{self.names[0]} = " if self.names else "class "
        # A label such as 1 needs the target's name, or "17% 1" would be a riddle.
        named = (x if isinstance(x, str) and x[:1].isalpha() else f"{prefix}{x}" for x in labels)
        return [f"{percent(share)} {name}" for share, name in zip(shares, named, strict=True)]

    def predictions(self, outputs: np.ndarray) -> np.ndarray:
        return self.labels[self.chosen(outputs)]

    def columns(self, stem: str, truth: np.ndarray) -> dict[str, np.ndarray]:
        return {stem: self.decode(truth)}

    def predicted(self, outputs: np.ndarray) -> dict[str, np.ndarray]:
        return super().predicted(outputs) | {"confidence": self.confidence(outputs)}

    def bands(self, truth: np.ndarray) -> tuple[list[str], Callable[[np.ndarray], np.ndarray]]:
        return self.class_names, lambda codes: codes

    def main_score(self, truth: np.ndarray, outputs: np.ndarray, weighting: Weighting) -> float:
        return float(
            np.average(self.decisions(outputs) == truth, 0, weighting.weights.astype(float))
        )

    def suggestions(self, outputs: np.ndarray) -> np.ndarray:
        """Suggest the likeliest class, whatever the threshold."""
        return replace(self, threshold=EVEN_ODDS).decisions(outputs)


def are_whole(numbers: pd.Series) -> bool:
    """Whether the numbers are all integers that float64 holds exactly. Gaps are ignored."""
    return bool((numbers.dropna() % 1 == 0).all() and numbers.abs().max() < 2**53)


def as_labels(column: pd.Series) -> pd.Series:
    """Convert a column to categories.

    A missing cell makes pandas store whole numbers as floats, so those are turned back into
    integers: class 1 must not become class 1.0. Other floats become text.
    """
    labels = column.astype("category").cat.remove_unused_categories()
    if (names := labels.cat.categories).dtype.kind != "f":
        return labels
    return labels.cat.rename_categories(names.astype(int if are_whole(names.to_series()) else str))


def _series(y: Any) -> pd.Series:
    """Convert any one-column y to a Series, keeping a categorical type if it has one."""
    if isinstance(y, pd.DataFrame) and y.shape[1] == 1 and y.dtypes.iloc[0] == "category":
        return y.iloc[:, 0]
    if isinstance(y, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        return pd.Series(y, copy=False)
    return pd.Series(column_or_1d(as_array(y), warn=True), copy=False)


def _factorize(y: pd.Series, unlabelled: Any) -> tuple[np.ndarray, pd.Index]:
    """Return each row's position among the distinct labels (-1 for none), and those labels.

    Blank text and the `unlabelled` value count as no label.
    """
    places, seen = pd.factorize(y)
    real = np.array([bool(str(label).strip()) and label != unlabelled for label in seen], bool)
    return np.append(np.where(real, np.cumsum(real) - 1, -1), -1)[places], seen[real]


def _typed(labels: pd.Index) -> np.ndarray:
    """Convert distinct labels to an array of their natural type, or raise if they are no classes.

    The messages have the phrases that scikit-learn's estimator checks look for.
    """
    holds = infer_dtype(labels.tolist())
    if holds in ("mixed", "mixed-integer"):
        raise InputError(f"Unknown label type: the labels mix kinds: {listing(labels.tolist())}.")
    if isinstance(labels.dtype, np.dtype) and labels.dtype.kind in "iu":
        return labels.to_numpy()
    typed = np.array(labels.tolist(), dtype=object if holds == "string" else None)
    if typed.dtype.kind == "f" and not np.isfinite(typed).all():
        raise InputError("Input y contains infinity.")
    if typed.dtype.kind in "fc" and (typed != np.round(typed)).any():
        raise InputError(
            "Unknown label type: continuous. For a target that is a quantity, use MapRegressor."
        )
    return typed
