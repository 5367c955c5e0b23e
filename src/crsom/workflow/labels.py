"""A table's target column: the task that it sets, and the traps in it."""

import shlex
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from crsom.errors import InputError, listing
from crsom.schema.guesses import Guess
from crsom.tasks import TARGETS, Classes, Hazards, Target, task_of
from crsom.tasks.classes.labels import MOST_CODES, are_whole, as_labels
from crsom.tasks.values.strays import AMBIGUOUS, strays
from crsom.workflow.weights import as_events, event_word

# A class with one of these names gets a note, since it may stand for a missing label.
_MAY_MEAN_UNKNOWN = {"na", "n/a", "#n/a", "nan", "null"}


@dataclass(frozen=True)
class Labels:
    """A target column, ready to train on."""

    y: pd.Series
    target: Target
    guesses: list[Guess]

    @classmethod
    def of_events(cls, column: pd.Series, unlabelled: Any, named: Any) -> Self:
        """Read the outcome of each row's duration as 1 for the event, and 0 for a censored row."""
        word, guesses = event_word(labels := _masked(column, unlabelled), named)
        y = as_events(labels, word)
        return cls(y, replace(Hazards.learn(y, None), event=word), guesses)

    @classmethod
    def read(
        cls, column: pd.Series, task: str | None = None, unlabelled: Any = None, keep: bool = False
    ) -> Self:
        """Check a target column, and infer the task unless it is given. `keep` keeps any strays."""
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
        target_type, guesses = TARGETS[task] if task else task_of(y), []
        # Only a few different whole numbers that recur could be either classes or a quantity.
        is_whole = numeric and are_whole(y)
        if not task and is_whole and 2 < y.nunique() <= min(MOST_CODES, y.count() / 2):
            [other] = TARGETS.keys() - {target_type.kind}
            decision = f"Chose {target_type.kind} for the whole numbers in {{}}."
            guesses.append(Guess(name, decision, f"To overrule this, give --task {other}."))
        target = target_type.learn(y := target_type.of_column(y))
        for label in getattr(target, "class_names", ()):
            if label.lower() in _MAY_MEAN_UNKNOWN:
                remedy = f"If it means “not known”, give --unlabelled {label}."
                guesses.append(Guess(name, f"In {{}}, {label!r} is taken as a class.", remedy))
        if keep or target_type is Classes:
            return cls(y, target.as_written, guesses)
        for value, verdict in strays(y.to_numpy(float, na_value=np.nan)).items():
            if verdict == AMBIGUOUS:
                raise InputError(
                    f"In {name!r}, {value:.12g} recurs and lies far from every other value. If it "
                    f"means “not known”, give --unlabelled {value:.12g}. If it is real, give "
                    f"--keep {shlex.quote(name)}."
                )
        truth, more = target.screened(y, len(y))
        return cls(y.mask(~target.known(truth)), target, guesses + more)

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
        if isinstance(self.target, Hazards):
            return as_events(y, self.target.event)
        return as_labels(y) if self.counts else y


def _masked(column: pd.Series, unlabelled: Any) -> pd.Series:
    """Make the cells that equal `unlabelled` missing, whatever their letter case.

    Among numbers it may be several, with commas between them.
    """
    if unlabelled is None:
        return column
    if column.dtype.kind in "iuf":
        return column.mask(column.isin(pd.to_numeric(str(unlabelled).split(","), errors="coerce")))
    folded = str(unlabelled).strip().casefold()
    spellings = [label for label in column.dropna().unique() if str(label).casefold() == folded]
    return column.mask(column.isin(spellings))
