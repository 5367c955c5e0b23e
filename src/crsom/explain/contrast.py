"""Which columns set some rows apart from others.

The effect size is Cliff's delta: the probability that a chosen row is above another row, minus the
probability that it is below. It runs from −1 to 1, needs no scaling, and is robust to outliers. For
one level of a category, or for empty cells, it equals the difference in the two groups' shares.
A share is always of all of a group's rows, whether or not they have a value.
"""

import numpy as np
import pandas as pd

from crsom.data.privacy import FEWEST_POOLED
from crsom.data.sample import Sample
from crsom.lattice.unit_summaries import common_levels, group_sums
from crsom.schema.derived.words import counter, texts

#: The `level` of a column that differs most by its empty cells.
MISSING = "(missing)"
# These stand in for a level's code where a column differs by its values, or by its empty cells.
_BY_VALUE, _BY_MISSING = -1, -2
# A group has at most this many traits, and each has at least this effect size.
_MAX_TRAITS, _MIN_TRAIT_EFFECT = 3, 0.25

# A word marks a group if this share of its texts have it, and that is this many times the rest's.
_MIN_WORD_SHARE, _WORD_LIFT = 0.15, 2.0
_EMBEDDING_COLUMNS = 16


def _shares(group: np.ndarray, count: int, marks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean of `marks` inside each group and outside it, each (count, k). No rows give NaN."""
    hits, present = group_sums(group, count, marks * 1.0)
    with np.errstate(invalid="ignore"):
        return hits / present, (hits.sum(axis=0) - hits) / (present.sum(axis=0) - present)


def _effects(cells: Sample, group: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each group's delta against all others, and the level that gave it, each (count, columns).

    Rows whose group is negative are left out.
    """
    values, group = cells.values[group >= 0], group[group >= 0]
    rank_sums, n_inside = group_sums(group, count, pd.DataFrame(values).rank().to_numpy())
    n_pairs = n_inside * (n_inside.sum(axis=0) - n_inside)
    mann_whitney_u = rank_sums - n_inside * (n_inside + 1) / 2
    effects = np.where(n_pairs > 0, 2 * mann_whitney_u / np.maximum(n_pairs, 1) - 1, 0.0)
    codes = np.full(effects.shape, _BY_VALUE)
    for at in cells.levels:
        effects[:, at] = 0
        if not cells.used[at] or cells.kinds[at] == "text":
            continue
        levels, indicators = common_levels(values[:, at])
        if len(levels):
            deltas = np.nan_to_num(np.subtract(*_shares(group, count, indicators == 1)))
            # Two levels have equal and opposite deltas. Break the tie for the one the group has.
            best = np.abs(deltas + 1e-9).argmax(axis=1)
            effects[:, at], codes[:, at] = deltas[np.arange(count), best], levels[best]
    empty = _shares(group, count, np.isnan(values))
    deltas = np.nan_to_num(np.subtract(*empty))
    # A difference in numbers describes only the rows that have one, so it is discounted. A level
    # that differs just as much as the gaps do says more.
    reach = np.where(codes == _BY_VALUE, 1 - np.maximum(*empty), 1)
    missing = np.abs(deltas) > np.abs(effects) * reach + 1e-9
    return np.where(missing, deltas, effects) * cells.used, np.where(missing, _BY_MISSING, codes)


def contrast(cells: Sample, chosen: np.ndarray, others: np.ndarray) -> pd.DataFrame:
    """Compare two masks of the rows, in one table row for each column that the model reads.

    `selected` and `others` hold medians, or the shares of the `level` that differs most. That is a
    level of a category, or `MISSING`. The chosen rows may stand out by lacking it.
    """
    effects, levels = (part[0] for part in _effects(cells, np.where(chosen, 0, 2 * others - 1), 2))
    table = pd.DataFrame({"effect": effects}, pd.Index(cells.names, name="column"))
    table["level"] = [
        cells.levels[at][code] if code >= 0 else MISSING if code == _BY_MISSING else None
        for at, code in enumerate(levels)
    ]
    has_levels = [at in cells.levels for at in range(len(levels))]
    for side, mask in (("selected", chosen), ("others", others)):
        values = pd.DataFrame(cells.values[mask])
        shares = (values == levels).mean()
        typical = np.where(levels >= 0, shares, values.median().mask(has_levels))
        table[side] = np.where(levels == _BY_MISSING, values.isna().mean(), typical)
    return table[cells.used]


def traits(cells: Sample, group: np.ndarray, count: int) -> list[list[str]]:
    """For each of `count` groups of rows, the few ways in which it most stands out, in words."""
    effects, levels = _effects(cells, group, count)
    phrases, sizes = _word_traits(cells, group, count), np.bincount(group, minlength=count)
    for effect, level, size, words in zip(effects, levels, sizes, phrases, strict=True):
        # A trait must exceed two standard errors. With no real difference, a delta's standard
        # error is about 1 / √(3 size).
        floor = max(_MIN_TRAIT_EFFECT, 2 / np.sqrt(3 * size)) if size >= FEWEST_POOLED else np.inf
        best = [at for at in np.argsort(-np.abs(effect))[:_MAX_TRAITS] if abs(effect[at]) >= floor]
        # Beside a text, many columns of numbers are its embedding, and mean nothing to people.
        best = [] if words and cells.used.sum() >= _EMBEDDING_COLUMNS else best
        words += [_trait(cells, at, level[at], effect[at] > 0) for at in best]
    return [words[:_MAX_TRAITS] for words in phrases]


def _word_traits(cells: Sample, group: np.ndarray, count: int) -> list[list[str]]:
    """For each group, the words that many more of its texts have than the other rows' do.

    If there are none, the words that many fewer have are given instead.
    """
    phrases: list[list[str]] = [[] for _ in range(count)]
    finder = counter(ngram_range=(1, 1), stop_words="english", min_df=0.02, max_features=500)
    for at in (at for at, kind in enumerate(cells.kinds) if kind == "text"):
        try:
            present = finder.fit_transform(texts(pd.Series(cells.spell(at, cells.values[:, at]))))
        except ValueError:  # No word recurs, as among identifiers.
            continue
        inside, outside = np.nan_to_num(_shares(group, count, present.toarray()))
        more, less = np.maximum(inside, outside), np.minimum(inside, outside)
        is_marked = more >= np.maximum(_WORD_LIFT * less, _MIN_WORD_SHARE)
        is_marked &= (inside > outside) | (inside < _MIN_WORD_SHARE)
        is_marked &= more * np.bincount(group, minlength=count)[:, None] >= 2 * FEWEST_POOLED
        for traits, excess in zip(phrases, (inside - outside) * is_marked, strict=True):
            how, excess = ("often", excess) if excess.max() > 0 else ("seldom", -excess)
            best = np.argsort(-excess, kind="stable")[: min(_MAX_TRAITS, np.sum(excess > 0))]
            if listed := " or ".join(f"“{word}”" for word in finder.get_feature_names_out()[best]):
                traits.append(f"{cells.names[at]} {how} mentions {listed}")
    return phrases


def _trait(cells: Sample, column: int, level: int, more: bool) -> str:
    name = cells.names[column]
    if level == _BY_VALUE:
        low, high = ("early", "late") if cells.kinds[column] == "date" else ("low", "high")
        return f"{high if more else low} {name}"
    value = "missing" if level == _BY_MISSING else cells.levels[column][level]
    return f"{name} is {value}" if more else f"{name} is not {value}"
