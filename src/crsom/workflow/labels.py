"""A table's target column: the task that it sets, and the traps in it."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from crsom.errors import InputError, listing
from crsom.tasks import TARGETS, Classes, Target, task_of
from crsom.tasks.classes.labels import as_labels
from crsom.wording import counted

# A class with one of these names gets a note, since it may stand for a missing label.
_MAY_MEAN_UNKNOWN = {"na", "n/a", "#n/a", "nan", "null"}


@dataclass(frozen=True)
class Labels:
    """A target column, ready to train on."""

    y: pd.Series
    target: Target
    description: str

    @classmethod
    def read(cls, column: pd.Series, task: str | None = None, unlabelled: Any = None) -> Self:
        """Check a target column, and infer the task from it unless `task` is given."""
        name, y = str(column.name), _masked(column, unlabelled)
        if unlabelled is not None and y.count() == column.count():
            raise InputError(f"No row of {name!r} has the value {unlabelled!r} (--unlabelled).")
        if not y.count():
            raise InputError(f"The target {name!r} is empty.")
        if y.dtype.kind == "M":
            raise InputError(f"The target {name!r} holds dates. It must hold classes or numbers.")
        numeric = y.dtype.kind in "iuf"
        if numeric and np.isinf(y).any():
            raise InputError(f"There is an infinity in {name!r}. Give a number, or leave it empty.")
        target_type = TARGETS[task] if task else task_of(y)
        target = target_type.learn(y := target_type.of_column(y))
        return cls(y, target, f"{name}: {target.describe(y, guessed=numeric and not task)}")

    @property
    def counts(self) -> dict[str, int] | None:
        """The number of rows in each class, or None for regression."""
        if not isinstance(self.target, Classes):
            return None
        return {str(label): n for label, n in self.y.value_counts(sort=False).items()}

    def class_named(self, name: Any) -> Any:
        """Find the label that a user means, who may type "1" for 1 or "true" for True."""
        labels = self.y.cat.categories.tolist()
        exact = [label for label in labels if str(label) == str(name)]
        folded = str(name).strip().casefold()
        matches = exact or [x for x in labels if name == x or folded == str(x).casefold()]
        if len(matches) != 1:
            raise InputError(f"--positive {name!r} is not among the classes {listing(labels)}.")
        return matches[0]

    def read_test(self, column: pd.Series, unlabelled: Any) -> pd.Series:
        """Read the test table's target column in the same way as this one."""
        if not (y := _masked(column, unlabelled)).count():
            raise InputError(f"The test table has no values of {column.name!r} to score against.")
        return as_labels(y) if self.counts else y

    def notes(self, semi_supervised: bool) -> list[str]:
        """Return notes on this target. A `semi_supervised` model learns from unlabelled rows."""
        notes = [
            f"{label!r} is taken as a class. If it means “not known”, give --unlabelled {label}."
            for label in self.counts or ()
            if label.lower() in _MAY_MEAN_UNKNOWN
        ]
        if missing := int(self.y.isna().sum()):
            role = "shape the map" if semi_supervised else "play no part in training"
            notes.append(
                f"{self.y.name!r} is missing in {counted(missing, 'row')}. Such rows {role}, "
                "are not scored, and get predictions in the report."
            )
        return notes


def _masked(column: pd.Series, unlabelled: Any) -> pd.Series:
    """Make the cells that equal `unlabelled` missing, whatever their letter case."""
    if unlabelled is None:
        return column
    if column.dtype.kind in "iuf":
        return column.mask(column == pd.to_numeric(unlabelled, errors="coerce"))
    folded = str(unlabelled).strip().casefold()
    spellings = [label for label in column.dropna().unique() if str(label).casefold() == folded]
    return column.mask(column.isin(spellings))
