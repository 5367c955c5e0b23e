"""What a table's target column asks for: classes or values."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from crsom.analysis.verdict import counted
from crsom.core.errors import InputError
from crsom.core.limits import within_limit
from crsom.core.rows import spread_over

_FEW_NUMBERS = 20
_MOST_CODES = 100
_NUMBERS_JUDGED = 200_000
_CLASSES_NAMED = 6
_MAY_MEAN_UNKNOWN = {"na", "n/a", "#n/a", "nan", "null"}


@dataclass(frozen=True)
class Task:
    """A target column, and how it is taken."""

    name: str
    #: "classification" or "regression".
    kind: str
    #: Each class's rows, under its spelling. None for regression.
    counts: dict[str, int] | None
    #: How many rows have no target.
    missing: int
    unlabelled: str | None
    description: str

    @classmethod
    def read(
        cls, column: pd.Series, kind: str | None = None, unlabelled: str | None = None
    ) -> tuple["Task", pd.Series]:
        """The task, which is worked out unless `kind` gives it, and the targets to train on."""
        name, y = str(column.name), _masked(column, unlabelled)
        if unlabelled is not None and y.count() == column.count():
            raise InputError(f"No row of {name!r} has the value {unlabelled!r} (--unlabelled).")
        if not y.count():
            raise InputError(f"The target {name!r} is empty.")
        if y.dtype.kind == "M":
            raise InputError(f"The target {name!r} holds dates. It must hold classes or numbers.")
        numeric, missing = y.dtype.kind in "iuf", len(y) - int(y.count())
        if numeric and np.isinf(y).any():
            raise InputError(f"There is an infinity in {name!r}. Give a number, or leave it empty.")
        guessed = numeric and kind is None
        if kind == "regression" or (guessed and not _are_classes(y)):
            if y.min() == y.max():
                raise InputError(f"The target {name!r} is {y.min():g} in every row.")
            told = f"{name}: regression, on numbers from {y.min():,.6g} to {y.max():,.6g}"
            doubt = guessed and _whole(y) and y.nunique() <= min(_MOST_CODES, y.count() / 2)
            told += ". If they are classes, give --task classification." if doubt else ""
            return cls(name, "regression", None, missing, unlabelled, told), y
        y = _as_classes(y)
        counts = {str(label): n for label, n in y.value_counts(sort=False).items() if n}
        if len(counts) < 2:
            only = f"only one class, {next(iter(counts))!r}"
            raise InputError(f"The target {name!r} has {only}. A classifier needs at least two.")
        if len(counts) > max(_FEW_NUMBERS, y.count() / 2):
            raise InputError(
                f"The target {name!r} has {len(counts):,} classes in {y.count():,} rows, which "
                "is too few rows a class to learn from. Is it an identifier?"
            )
        within_limit("classes", len(counts), f"The target {name!r}", "Is it an identifier?")
        sizes = ", ".join(f"{label} ({n:,})" for label, n in counts.items())
        if len(counts) > _CLASSES_NAMED:
            ends = sorted({min(counts.values()), max(counts.values())})
            sizes = f"{len(counts)} classes of {' to '.join(f'{n:,}' for n in ends)} rows"
        told = f"{name}: classification, into {sizes}"
        told += ". If it is a quantity, give --task regression." * (guessed and len(counts) > 2)
        return cls(name, "classification", counts, missing, unlabelled, told), y

    def align(self, column: pd.Series) -> pd.Series:
        """Another table's targets, taken in the same way."""
        y = _masked(column, self.unlabelled)
        if not y.count():
            raise InputError(f"The test table has no values of {self.name!r} to score against.")
        return _as_classes(y) if self.counts else y

    def notes(self, semi_supervised: bool) -> list[str]:
        """The traps in the target. A `semi_supervised` model learns from rows without one."""
        notes = [
            f"{label!r} is taken as a class. If it means “not known”, give --unlabelled {label}."
            for label in self.counts or ()
            if label.lower() in _MAY_MEAN_UNKNOWN
        ]
        if self.missing:
            part = "shape the map" if semi_supervised else "play no part in training"
            notes.append(
                f"{self.name!r} is missing in {counted(self.missing, 'row')}. Such rows {part}, "
                "are not scored, and get predictions in the report."
            )
        return notes


def _masked(column: pd.Series, unlabelled: str | None) -> pd.Series:
    if unlabelled is None:
        return column
    if column.dtype.kind in "iuf":
        return column.mask(column == pd.to_numeric(unlabelled, errors="coerce"))
    wanted = unlabelled.strip().casefold()
    return column.mask(column.isin([x for x in column.dropna().unique() if x.casefold() == wanted]))


def _whole(y: pd.Series) -> bool:
    return bool((y.dropna() % 1 == 0).all() and y.abs().max() < 2**53)


def _as_classes(y: pd.Series) -> pd.Series:
    """Sorted categories. A gap among whole numbers must not turn class 1 into class 1.0."""
    labels = y.astype("category").cat.remove_unused_categories()
    if (names := labels.cat.categories).dtype.kind != "f":
        return labels
    return labels.cat.rename_categories(names.astype(int if _whole(y) else str))


def _are_classes(y: pd.Series) -> bool:
    """Whether numbers name classes: two values, a few whole ones that recur, or even codes."""
    known = y.dropna()
    counts = known.iloc[spread_over(len(known), _NUMBERS_JUDGED)].value_counts()
    if len(counts) <= 2 or not _whole(known):
        return len(counts) <= 2
    if len(counts) <= _FEW_NUMBERS:
        return bool(counts.mean() >= (2 if len(counts) <= _FEW_NUMBERS // 2 else 5))
    # A count or an age thins out towards its ends. Classes numbered from 0 or 1 need not.
    first, last = counts.index.min(), counts.index.max()
    numbered = first in (0, 1) and last - first + 1 == len(counts) <= _MOST_CODES
    return bool(numbered and counts.min() >= max(5, counts.max() / 2))
