"""A rule that comes close to a district, which no rule defines."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from crsom.clusters.candidates import candidates
from crsom.clusters.rules import Clause, Rule
from crsom.clusters.table import RuleTable

#: A rule that has a lower F1 score than this, on validation rows, is not given.
_LEAST_F1 = 0.7
_MOST_CONDITIONS = 4
# A further condition must add this much to the F1 score.
_WORTH = 0.02


class Approximation(NamedTuple):
    rule: Rule
    #: On the validation rows.
    precision: float
    recall: float


def approximate(
    table: RuleTable, names: Iterable[str], wanted: np.ndarray, validation: np.ndarray
) -> Approximation | None:
    """Find conditions on the columns `names` that pick the `wanted` rows, greedily by F1 score.

    They are found without the `validation` rows, and scored on those.
    """
    training, is_wanted = table.subset(np.flatnonzero(~validation)), wanted[~validation]
    if not (is_wanted.any() and wanted[validation].any()):
        return None
    options = [x for name in names for x, _ in candidates(training, name, is_wanted * 1.0, None)]
    options += [~option for option in options]
    holds = np.array([option.holds(training) for option in options])
    picked, chosen, best = np.ones(len(training), bool), list[Clause](), 0.0
    while options and len(chosen) < _MOST_CONDITIONS:
        hits, sizes = holds[:, picked & is_wanted].sum(axis=1), holds[:, picked].sum(axis=1)
        scores = 2 * hits / (sizes + is_wanted.sum())
        if scores.max() < best + _WORTH:
            break
        picked, best = picked & holds[scores.argmax()], scores.max()
        chosen.append((options[scores.argmax()],))
    rule = Rule.of(chosen)
    picks, members = rule.holds(table)[validation], wanted[validation]
    # Nearly any rule picks most of a large district, so it must also leave out the other rows.
    right, wrong = np.sum(picks & members), np.sum(picks != members)
    agreed = 2 * min(right, len(picks) - right - wrong)
    if not chosen or agreed < _LEAST_F1 * (agreed + wrong):
        return None
    return Approximation(rule, right / picks.sum(), right / members.sum())
