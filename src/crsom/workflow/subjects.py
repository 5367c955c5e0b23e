"""Subjects with several rows, such as patients or animals, which a split should keep whole."""

import re

import numpy as np
import pandas as pd

from crsom.schema.guesses import Guess
from crsom.schema.spelling import words_of
from crsom.workflow.leakage import ID_NAME, is_discrete, is_in_runs, unexplained_shares

# A subject's rows are usually adjacent, so this many of the first rows are looked at.
_INSPECTED_ROWS = 5_000
# A column of subjects has more different values than this.
_FEW_SUBJECTS = 5
_SUBJECT_NAME = re.compile(r"subject|patient|participant|speaker|person|animal|specimen|sample")
# Rows of one moment are one event if this share of rows repeat a moment, and if their targets
# differ at most this share as often as those of neighbouring moments.
_REPEATED, _DIFFERING = 0.2, 0.15
# The last part of an id such as 701_3 or 701b, which numbers a subject's replicates.
_SUFFIX = r"[-_./][^-_./]+$|(?<=\d)[A-Za-z]$"


def stems(ids: pd.Series) -> pd.Series:
    """Remove the last part of each id, so that 701_1 and 701_2 are both 701."""
    return ids.astype("string").str.replace(_SUFFIX, "", regex=True)


def has_stems(ids: pd.Series) -> bool:
    """Tell whether ids are text that never repeats, and yet their stems recur."""
    if ids.dtype.kind != "O" or not (ids := ids.iloc[:_INSPECTED_ROWS].dropna()).is_unique:
        return False
    return _FEW_SUBJECTS < stems(ids).nunique() <= len(ids) / 2


def group_numbers(ids: pd.Series, by_stem: bool, first: int) -> np.ndarray:
    """Hash each row's id, or its stem. Rows with none are groups apart, numbered from `first`."""
    hashes = pd.util.hash_pandas_object(stems(ids) if by_stem else ids, index=False).to_numpy()
    return np.where(ids.isna(), np.arange(first, first + len(ids), dtype=np.uint64), hashes)


def _are_events(times: pd.Series, y: pd.Series) -> bool:
    """Tell whether the rows of one moment share their target, as those of one incident would."""
    known = (times.notna() & y.notna()).to_numpy()
    moments, targets = pd.factorize(times[known], sort=True)[0], pd.factorize(y[known])[0]
    order = np.argsort(moments, kind="stable")
    repeats, differs = np.diff(moments[order]) == 0, np.diff(targets[order]) != 0
    if repeats.sum() <= _REPEATED * len(repeats) or differs[~repeats].sum() <= _FEW_SUBJECTS:
        return False
    return bool(differs[repeats].mean() < _DIFFERING * differs[~repeats].mean())


def subjects(table: pd.DataFrame, y: pd.Series) -> list[Guess]:
    """Point out the first column that seems to name subjects. Nothing is changed for it."""
    table, y = table.iloc[:_INSPECTED_ROWS], y.iloc[:_INSPECTED_ROWS]
    remedy = "If the model is meant for new ones, give --group {}, or the score may flatter it."
    for name, ids in table.items():
        is_named = ID_NAME.search(words := words_of(name)) or _SUBJECT_NAME.fullmatch(words)
        if is_named and is_discrete(ids) and _FEW_SUBJECTS < ids.nunique() < 0.9 * ids.count():
            return [Guess(name, "Rows share values of {}.", remedy)]
        if ids.dtype.kind == "M" and _are_events(ids, y):
            decision = "Rows with the same {} share their target, so they seem to be one event."
            return [Guess(name, decision, remedy, flatters=True)]
        shares = unexplained_shares(stems(ids).to_frame(), y) if has_stems(ids) else {}
        if shares and is_in_runs(shares[name], y):
            decision = "Rows seem to be replicates: ids in {} differ only in their last part."
            return [Guess(name, decision, remedy, flatters=True)]
    return []
