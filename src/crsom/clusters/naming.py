"""Describing a map's clusters: a name, a rule and an outcome for each."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from crsom.clusters.rules import RuleFinder, holds, spell
from crsom.lattice.neighbourhood import sum_by_unit
from crsom.schema import Column
from crsom.schema.aspects import Aspect
from crsom.schema.derived.base import Derived

#: A rule is given only if its F1 on the judging rows is at least this.
GOOD_RULE = 0.5
NO_RULE = "no simple rule"
# Too few judging rows cannot refute a rule, and its F1 on the rows that it came from stands in.
_FEWEST_JUDGES = 5
_NAME_LENGTH = 84


@dataclass(frozen=True)
class Description:
    name: str
    #: A query, or "" if no good rule was found.
    rule: str
    precision: float
    recall: float


def describe(aspects: list[Aspect], wanted: np.ndarray, judging: np.ndarray) -> Description:
    """Of the `wanted` rows. The rule is found without the `judging` rows, and tried on them."""
    rule = RuleFinder(aspects, wanted, ~judging).find() if not wanted.all() else []
    if not rule:
        return Description("all rows" if wanted.all() else NO_RULE, "", np.nan, np.nan)
    picked = holds(rule, aspects)

    def measures(among: np.ndarray) -> tuple[float, float, float]:
        right = int((picked & wanted & among).sum())
        picks, total = int((picked & among).sum()), int((wanted & among).sum())
        f1 = 2 * right / max(picks + total, 1)
        return right / (picks or np.nan), right / (total or np.nan), f1

    precision, recall, f1 = measures(judging)
    if np.count_nonzero(wanted & judging) < _FEWEST_JUDGES:
        f1 = measures(np.ones_like(judging))[2]
    if f1 < GOOD_RULE:
        return Description(NO_RULE, "", np.nan, np.nan)
    query, clauses = spell(rule, aspects)
    shown = max(int((np.cumsum([len(words) + 2 for words in clauses]) < _NAME_LENGTH).sum()), 1)
    name = ", ".join(clauses if shown == len(clauses) else [*clauses[:shown], "…"])
    if wanted.mean() > 0.5 and picked[~wanted].mean() > 0.5:
        name = "the rest"  # a rule that picks nearly every row fits it, but says little
    return Description(name, query, precision, recall)


def cluster_order(cluster: np.ndarray, outputs: np.ndarray | None) -> np.ndarray:
    """The clusters that have rows: by how far their `outputs` are from the usual, or by size."""
    sizes = np.bincount(cluster)
    weight = sizes.astype(float)
    if outputs is not None:
        departures = outputs - outputs.mean(axis=0)
        totals = sum_by_unit(cluster, len(sizes), departures / (np.abs(departures).max() or 1))
        weight = np.square(totals).sum(axis=1) / np.maximum(sizes, 1)
    return np.array([at for at in np.argsort(-weight, kind="stable") if sizes[at]])


def aspects_of(
    columns: Sequence[Column], frame: pd.DataFrame, deriveds: Sequence[Derived]
) -> list[Aspect]:
    kinds, aspects = Counter(column.kind for column in columns), []
    for column in columns:
        values = frame[column.name]
        found = column.aspects(values)
        for derived in deriveds:
            if derived.column == column.name:
                found += derived.aspects(values, column.subject)
        for aspect in found:
            is_unclear = kinds[column.kind] > 1 and aspect.name != column.name
            aspects.append(replace(aspect, source=column.name) if is_unclear else aspect)
    return aspects
