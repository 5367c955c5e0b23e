"""The charts of one column's effect, as the page draws them."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from crsom.clusters.aspects import VALUE, aspects_of
from crsom.data.sample import Sample
from crsom.explain import effects
from crsom.schema import Schema
from crsom.schema.derived.words import texts

# A chart holds at most this many levels. It is split by at most this many of another column's.
_MAX_LEVELS, _MAX_GROUPS = 200, 4


class Group(NamedTuple):
    """The rows whose value in another column is from `low` up to, but without, `high`."""

    name: str = ""
    low: float = -np.inf
    high: float = np.inf


def line(effect: effects.Effect, levels: list[str] | None, group: Group | None = None) -> Any:
    """One line or set of bars. It has its points' `levels` or, for a number, their `value`."""
    points = effect._asdict()
    if levels is not None:
        codes = points.pop("value")
        points["levels"] = [levels[int(code)] if code >= 0 else None for code in codes]
    return points | ({"name": group.name, "span": np.array(group[1:])} if group else {})


def column_terms(cells: Sample, at: int) -> tuple[list[str], Any]:
    """The terms that recur in a column of text, and a sparse (n, terms) of which rows have each."""
    return effects.term_table(texts(pd.Series(cells.spell(at, cells.values[:, at]))))


def column_charts(
    schema: Schema, cells: Sample, name: str, parts: np.ndarray, partner: str | None
) -> list[dict[str, Any]]:
    """The effect by value or level, split by any `partner`, and then by a date's cycles."""
    values, levels = cells.values[:, at := cells.names.index(name)], cells.levels.get(at)

    def effect_among(rows: Any) -> effects.Effect:
        if levels is None:
            return effects.along_values(values[rows], parts[rows])
        return effects.by_level(values[rows], parts[rows], _MAX_LEVELS)

    def split(groups: list[Group]) -> dict[Group, effects.Effect]:
        masks = {group: (other >= group.low) & (other < group.high) for group in groups}
        return {group: effect_among(rows) for group, rows in masks.items() if rows.any()}

    charts: list[dict[str, Any]] = [{"lines": [line(overall := effect_among(...), levels)]}]
    if partner:
        other = cells.values[:, cells.names.index(partner)]
        # The split that explains most of the contributions shows the interaction best.
        splits = map(split, _groupings(schema, cells, partner))
        best = max(splits, key=lambda s: sum(x.explained(parts) for x in s.values()), default={})
        if len(best) > 1:
            charts[0] = {"split": partner, "lines": [line(best[x], levels, x) for x in best]}
    for cycle in effects.telling_cycles(values, parts) if cells.kinds[at] == "date" else ():
        by_cycle = line(effects.by_code(cycle.codes, parts), cycle.levels)
        charts.append({"by": cycle.name, "lines": [by_cycle]})
    # Where a date acts only through its cycles, a chart along it would show nothing but noise.
    least = effects.LEAST_SHARE * parts.var() * len(parts)
    return charts[1:] if charts[1:] and overall.explained(parts) < least else charts


def _groupings(schema: Schema, cells: Sample, name: str) -> list[list[Group]]:
    """Ways to group rows by a column: by its commonest levels, or on either side of a round cut."""
    values = cells.values[:, at := cells.names.index(name)]
    if not len(values := values[np.isfinite(values)]) or cells.kinds[at] == "text":
        return []
    if levels := cells.levels.get(at):
        commonest = np.argsort(-np.bincount(values.astype(int)), kind="stable")[:_MAX_GROUPS]
        return [[Group(f"{name} = {levels[code]}", code, code + 1) for code in commonest]]
    aspect = aspects_of(schema.columns[schema.names.index(name)])[VALUE]
    edges = np.unique(np.quantile(values, np.linspace(0.02, 0.98, 17), method="lower"))
    thresholds = (aspect.threshold(low, high) for low, high in pairwise(edges.tolist()))
    cuts = {cut: aspect.spell(cut).words for cut in thresholds}
    return [
        [Group(f"{name} < {words}", high=cut), Group(f"{name} ≥ {words}", cut)]
        for cut, words in cuts.items()
    ]
