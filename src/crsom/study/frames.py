"""A study's findings as DataFrames, under the user's own index, column names and units."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from crsom.data.frames import mixed, stacked
from crsom.data.privacy import FEWEST_POOLED
from crsom.data.rows import sample_positions
from crsom.data.sample import Sample
from crsom.errors import InputError
from crsom.evaluate.scores import COLUMNS
from crsom.explain.contrast import contrast
from crsom.explain.interactions import interaction_strengths
from crsom.foreign.mapping import foreign_model
from crsom.lattice.regions import topographic_errors
from crsom.study.explained_rows import Contributions, affordable_rows, cell_phrases
from crsom.study.findings import Study

# Beyond this many rows, the errors of rough contributions average out, so those are used.
_MAX_EXACT_ROWS = 20
# An explanation gives a reason in words for this many of its leading columns.
_PHRASED_COLUMNS = 20

# Interactions are sought among this many of the most relevant columns, on this many rows.
_INTERACTING_COLUMNS, _INTERACTING_ROWS = 12, 1_000
# The columns of an explanation that hold medians.
_MEDIANS = ["selected", "rest"]


def row_table(study: Study) -> pd.DataFrame:
    evaluation, target = study.evaluation, study.target
    x, y = evaluation.placement.position.T
    table: dict[str, Any] = {"split": np.where(study.rows.trained, "training", study.role)}
    table |= {"map_x": x, "map_y": y, "unit": study.winner, "cluster": study.cluster}
    if study.has_labels:
        table |= target.columns("label", study.rows.labels)
    if study.predicts:
        table |= target.predicted(evaluation.outputs)
    if (ends := evaluation.ends) is not None:
        table |= target.columns("low", ends[:, 0]) | target.columns("high", ends[:, 1])
    table |= study.rows.weighting.arrays
    table["novelty"] = evaluation.fitted.novelty
    if study.has_labels and evaluation.has_suspects:
        table |= target.columns("suggested", evaluation.suggested)
        table |= {"suspicion": evaluation.suspicion, "suspect": evaluation.suspect}
    return pd.DataFrame(table, study.rows.index)


def class_hits(study: Study, index: np.ndarray, winner: np.ndarray) -> np.ndarray:
    """(units, classes): count the labelled rows at `index` by their `winner` and label."""
    known, shape = study.rows.known[index], (study.grid.n_units, len(study.class_names))
    cell = winner[known] * shape[1] + study.rows.truth[index[known]]
    return np.bincount(cell, minlength=np.prod(shape)).reshape(shape)


def unit_table(study: Study) -> pd.DataFrame:
    rows, training_hits = study.rows, study.model.counts.hits
    if rows.held_out and rows.trained.any():
        training_hits = study.hits(study.fitted_winner[rows.trained])
    table: dict[str, Any] = {
        "map_x": study.grid.coordinates[:, 0],
        "map_y": study.grid.coordinates[:, 1],
        "hits": study.hits(study.winner[: rows.count]),
        "training_hits": training_hits,
        "cluster": study.unit_clusters,
        "u_matrix": study.model.network.u_matrix,
    }
    if study.unit_outputs is not None:
        table |= study.target.predicted(study.unit_outputs)
    if study.class_names and study.has_labels:
        unseen = np.flatnonzero(study.evaluation.unseen)
        hits = class_hits(study, unseen, study.winner[unseen])
        shares = hits / np.where(hits.any(axis=1), hits.sum(axis=1), np.nan)[:, None]
        table |= {f"share_{name}": shares[:, code] for code, name in enumerate(study.class_names)}
    cells, typical = study.typical_values()
    for at in np.flatnonzero(cells.used).tolist():
        name = cells.names[at]
        table[f"typical_{name}" if name in table else name] = cells.spell(at, typical[:, at])
    return pd.DataFrame(table).rename_axis("unit")


def score_table(study: Study) -> pd.DataFrame:
    placement, count = study.evaluation.fitted.placement, study.rows.count
    measures = {
        "quantization_error": placement.distance[:count].mean(dtype=np.float64),
        "topographic_error": topographic_errors(study.grid, *placement[:2])[:count].mean(),
        "drift": study.drift,
    }
    table = pd.DataFrame({"model": measures}, columns=COLUMNS).astype(np.float64)
    scores = study.evaluation.explored_scores
    return (pd.concat([scores.table, table]) if scores else table).rename_axis("measure")


def explanation(study: Study, chosen: np.ndarray) -> pd.DataFrame:
    """Explain the predictions for the rows in the mask `chosen`, and say what sets them apart."""
    table, model, evaluation = _contrasts(study, chosen), study.model, study.evaluation
    if not (model.explainer and (target := model.target)):
        return table.sort_values("effect", key=abs, ascending=False, kind="stable")
    index = np.flatnonzero(chosen)
    index = index[sample_positions(len(index), affordable_rows(model, rough=True))]
    mean_outputs = evaluation.outputs[index, : target.n_outputs].mean(axis=0)
    towards = int(target.predicted_output(mean_outputs[None])[0])
    explained = Contributions.of(evaluation, index, towards, rough=len(index) > _MAX_EXACT_ROWS)
    table.insert(0, "contribution", explained.parts.mean())
    table = table.sort_values("contribution", key=abs, ascending=False, kind="stable")
    leading = table.index[:_PHRASED_COLUMNS]
    reasons = {name: _majority(cell_phrases(evaluation, explained, name)) for name in leading}
    table.insert(1, "reason", pd.Series(reasons, dtype=object))
    return table


def _contrasts(study: Study, chosen: np.ndarray) -> pd.DataFrame:
    """Compare the rows in the mask `chosen` with the rest, and with their rival territory."""
    rows, selected = study.rows, np.flatnonzero(chosen)
    rival = study.territories.rival_of(study.winner[chosen])
    index = np.union1d(rows.sample, selected[sample_positions(len(selected), len(rows.sample))])
    # Test rows are compared with test rows and training rows with training rows, unless both
    # kinds are chosen.
    others = (~chosen & np.isin(rows.trained, rows.trained[chosen]))[index]
    cells = rows.cells(index)
    table = contrast(cells, chosen[index], others).rename(columns={"others": "rest"})
    with_rival = contrast(cells, chosen[index], others & (study.territory[index] == rival))
    table["rival"] = study.territories.names[rival] if rival >= 0 else None
    table[["rival_effect", "rival_level", "in_rival"]] = with_rival[["effect", "level", "others"]]
    for at in np.flatnonzero(cells.used & (np.array(cells.kinds) == "date")).tolist():
        if pd.isna(table.at[name := cells.names[at], "level"]):  # turn seconds back into dates
            table = table.astype(dict.fromkeys(_MEDIANS, object))
            table.loc[name, _MEDIANS] = cells.spell(at, table.loc[name, _MEDIANS].to_numpy(float))
    return table


def _majority(phrases: np.ndarray) -> str | None:
    """The phrase that more than half of the rows share, if there is one."""
    counts = pd.Series(phrases).value_counts()
    return counts.index[0] if 2 * counts.iloc[0] > len(phrases) else None


def typical_cells(study: Study, cells: Sample, cluster: np.ndarray, *, pooled: bool) -> np.ndarray:
    """(clusters + 1, columns): each cluster's median or commonest level, and then all rows'.

    It is NaN where most cells are empty. If `pooled`, means take the place of medians, which are
    some row's own cells, and a value is given only if enough rows have it.
    """
    values, count = pd.DataFrame(cells.values), len(study.clusters)
    typical = np.full((count + 1, values.shape[1]), np.nan)
    for number, rows in [*values.groupby(cluster), (count, values)]:
        summary, support = rows.mean() if pooled else rows.median(), rows.count()
        is_filled = 2 * support >= len(rows)
        for at in cells.levels:
            counts = np.bincount(rows[at].dropna().astype(int), minlength=1)
            summary[at], support[at] = counts.argmax(), counts.max()
        typical[number] = summary.where(is_filled & (support >= FEWEST_POOLED * pooled))
    return typical


def profile_table(study: Study) -> pd.DataFrame:
    """Each cluster's median or commonest level of each column, and then the whole table's."""
    cells, table = study.rows.cells(study.rows.sample), {}
    typical = typical_cells(study, cells, study.cluster[study.rows.sample], pooled=False)
    for at in (cells.names.index(name) for name in study.relevance.index if name in cells.names):
        if cells.used[at] and cells.kinds[at] != "text":
            table[name := cells.names[at]] = cells.spell(at, typical[:, at])
            if study.model.encoding.kinds[name] in ("time", "duration"):
                table[name] = pd.to_timedelta(table[name], "s")
    return pd.DataFrame(table, pd.Index([*range(len(study.clusters)), "all"], name="cluster"))


def interaction_table(study: Study) -> pd.DataFrame:
    """The pairs of columns that interact, the strongest first."""
    model, names, pairs = study.model, study.model.encoding.schema.names, []
    if not study.predicts:
        raise InputError("This model predicts no target, so its columns have no interactions.")
    if not study.at_chance:
        leading = study.leading.index[:_INTERACTING_COLUMNS]
        sets = [list(map(names.index, [name, *study.related.get(name, [])])) for name in leading]
        most = affordable_rows(model, rough=True) if study.evaluation.foreign else _INTERACTING_ROWS
        index = sample_positions(study.rows.total, min(most, _INTERACTING_ROWS))
        strengths = interaction_strengths(_shuffling(study, index), sets)
        pairs = [(leading[i], leading[j], strength) for (i, j), strength in strengths.items()]
    table = pd.DataFrame(pairs, columns=["first", "second", "strength"])
    return table.sort_values("strength", ascending=False, kind="stable", ignore_index=True)


def _shuffling(study: Study, index: np.ndarray) -> Callable[[list[int]], np.ndarray]:
    """A function for the outputs of the rows at `index`, once some columns have been shuffled."""
    model, order = study.model, np.random.default_rng(0).permutation(len(index))
    if foreign := foreign_model(model):
        frame = reduce(stacked, [foreign.frame(x.subset(at)) for x, at in study.rows.split(index)])
        every = np.arange(frame.shape[1])[:, None]
        return lambda columns: foreign.outputs(
            mixed(frame, np.where(np.isin(every, columns), order, np.arange(len(order))))
        )
    features, owners = study.rows.features(index), model.encoding.owners
    return lambda columns: model.network.outputs(
        np.where(np.isin(owners, columns), features[order], features)
    ).astype(np.float64)
