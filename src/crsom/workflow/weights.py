"""A table's columns of weights, counts and times at risk, and the events that end a duration."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from crsom.data.weighting import Weighting, as_numbers, first_fault
from crsom.errors import InputError, listing
from crsom.schema.guesses import Guess
from crsom.schema.spelling import words_of
from crsom.tables import TableFile
from crsom.workflow.options import WEIGHTS

# The labels that mean an event, and those that mean none. R's survival package also uses 2 and 1.
_EVENT = {"1", "true", "yes", "dead", "died", "death", "event"}
_NO_EVENT = {"0", "false", "no", "alive", "censored"}
# A column may be a duration if it has such a name, and it is this much shorter, as an AUC, in the
# rows that have the event.
_DURATION_NAME = re.compile(r"time|\bdur|surv|follow|tenure|spell|\b(?:day|week|month|year)s\b")
_SHORTER_AUC = 0.7
# These names say so by themselves.
_FOLLOW_UP_NAME = re.compile(r"\bfu ?time|\bsurv\w* ?time|follow ?up")


def read_weighting(frame: pd.DataFrame, columns: Mapping[str, str], source: Any) -> Weighting:
    """Check the `columns` that options name. An error gives the line, if the `source` is a file."""
    arrays = {}
    for option, name in columns.items():
        if name not in frame:
            raise InputError(f"The table has no column {name!r}, which --{option} names.")
        arrays[WEIGHTS[option]] = numbers = as_numbers(frame[name])
        if fault := first_fault(numbers, WEIGHTS[option]):
            place = place_of(frame.index, fault[0], source)
            raise InputError(f"The {option} in column {name!r} {fault[1]} in {place}.")
    return Weighting.read(len(frame), **arrays)


def place_of(index: pd.Index, at: int, source: Any) -> str:
    """Name the row at a position: by its line if the `source` is a file, and else by its label."""
    if not isinstance(source, TableFile):
        return f"row {index[at]}"
    position = index[at] if index.dtype.kind == "i" else at  # The rows may be a sample.
    return f"{source.notes.place} {source.written(np.array([position])).index[0]}"


def event_word(labels: pd.Series, named: Any) -> tuple[str, list[Guess]]:
    """Return the word that means an event, which the user may have `named`, and any guess."""
    words = set(map(_word, labels.dropna().unique()))
    if named is not None and _word(named) in words:
        return _word(named), []
    if named is None and words == {"1", "2"}:
        decision = "In {}, 2 is taken for the event and 1 for a censored row."
        return "2", [Guess(str(labels.name), decision, "Otherwise, give --positive 1.")]
    if named is None and len(events := words & _EVENT) == 1 and words - events <= _NO_EVENT:
        return events.pop(), []
    raise InputError(
        f"Give --positive the value of {labels.name!r} that means the event: one of "
        f"{listing(sorted(words))}. Every other row then counts as censored."
    )


def as_events(labels: pd.Series, word: str) -> pd.Series:
    """Convert labels to 1 where they are the event's `word`, and to 0 elsewhere. Gaps stay."""
    # A file may spell as True what a model learned as 1.
    words = _EVENT if word in _EVENT and word not in set(map(_word, labels.unique())) else {word}
    return labels.astype(object).map(lambda x: float(_word(x) in words), "ignore").astype(float)


def _word(label: Any) -> str:
    return str(label).strip().casefold().removesuffix(".0")


def durations(table: pd.DataFrame, y: pd.Series) -> list[Guess]:
    """Point out a column that seems to be the time until the target's event, or until censoring."""
    table, y = table[y.notna().to_numpy()], y.dropna()
    if y.nunique() != 2:
        return []
    event, aucs = (y.astype(str) == max(y.astype(str).unique(), key=_word)).to_numpy(), {}
    for name, column in table.select_dtypes("number", exclude="timedelta").items():
        if _DURATION_NAME.search(words_of(name)) and column.notna().all() and column.min() >= 0:
            is_follow_up = bool(_FOLLOW_UP_NAME.search(words_of(name)))
            aucs[name] = is_follow_up + roc_auc_score(event, -column.to_numpy(float))
    decision = "{} may be the time until the outcome, which is not known beforehand."
    remedy = "If some rows were followed only until then, give --duration {}."
    longest = max(aucs, key=aucs.__getitem__, default=None)
    return [Guess(longest, decision, remedy)] if longest and aucs[longest] > _SHORTER_AUC else []
