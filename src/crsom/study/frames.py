"""A study's findings as DataFrames, under the user's own index, column names and units."""

from typing import Any

import numpy as np
import pandas as pd

from crsom.data.rows import sample_positions
from crsom.errors import InputError
from crsom.evaluate.class_scores import ClassScores
from crsom.evaluate.scores import COLUMNS
from crsom.explain.contrast import contrast
from crsom.lattice.regions import topographic_errors
from crsom.lattice.unit_summaries import typical_values
from crsom.study.explained_rows import Contributions, said_of
from crsom.study.findings import Study
from crsom.tasks import Classes

# Beyond this many rows, the errors of rough contributions average out.
_FEW_ROWS = 20
# So many of the leading contributions are put into words.
_WORDED = 20
_TYPICAL = ["selected", "rest"]


def row_table(study: Study) -> pd.DataFrame:
    placement, target = study.evaluation.placement, study.target
    table: dict[str, Any] = {
        "split": np.where(study.rows.trained, "training", study.role),
        "map_x": placement.position[:, 0],
        "map_y": placement.position[:, 1],
        "unit": placement.winner,
        "cluster": study.cluster,
    }
    labelled = study.rows.known.any()
    if labelled:
        table |= target.columns("label", study.rows.truth)
    if study.predicts:
        table |= target.predicted(study.evaluation.outputs)
    table["novelty"] = study.novelty
    if labelled and study.predicts:
        table |= target.columns("suggested", study.evaluation.suggested)
        table |= {"suspicion": study.evaluation.suspicion, "suspect": study.evaluation.suspect}
    return pd.DataFrame(table, study.rows.index)


def probability_table(study: Study) -> pd.DataFrame:
    if not (study.predicts and isinstance(study.target, Classes)):
        raise InputError("This model predicts no classes.")
    return pd.DataFrame(
        study.evaluation.outputs, study.rows.index, pd.Index(study.target.labels, name="class")
    )


def class_table(study: Study) -> pd.DataFrame:
    if not isinstance(scores := study.evaluation.scores, ClassScores):
        raise InputError("Scores by class need a classifier, and rows with labels.")
    return scores.by_class


def class_hits(study: Study, index: np.ndarray, winner: np.ndarray) -> np.ndarray:
    """(units, classes): each unit's rows by label, of those at `index` with these winners."""
    known, shape = study.rows.known[index], (study.grid.n_units, len(study.class_names))
    cell = winner[known] * shape[1] + study.rows.truth[index[known]]
    return np.bincount(cell, minlength=np.prod(shape)).reshape(shape)


def unit_table(study: Study) -> pd.DataFrame:
    grid, winner, own = (
        study.grid,
        study.evaluation.placement.winner,
        study.evaluation.fitted.placement.winner,
    )
    table: dict[str, Any] = {
        "map_x": grid.coordinates[:, 0],
        "map_y": grid.coordinates[:, 1],
        "hits": np.bincount(winner[: study.rows.count], minlength=grid.n_units),
        "training_hits": study.model.counts.hits,
        "cluster": study.unit_clusters,
        "u_matrix": study.model.network.u_matrix,
    }
    if study.rows.held_out and study.rows.trained.any():
        table["training_hits"] = np.bincount(own[study.rows.trained], minlength=grid.n_units)
    if study.unit_outputs is not None:
        table |= study.target.predicted(study.unit_outputs)
    if study.class_names and study.rows.known.any():
        hits = class_hits(
            study, np.flatnonzero(study.evaluation.unseen), winner[study.evaluation.unseen]
        )
        shares = hits / np.where(hits.any(axis=1), hits.sum(axis=1), np.nan)[:, None]
        table |= {f"share_{c}": shares[:, k] for k, c in enumerate(study.class_names)}
    cells = study.rows.cells(study.rows.sample)
    typical = typical_values(grid, own[study.rows.sample], cells)
    for at in np.flatnonzero(cells.used).tolist():
        name = cells.names[at]
        table[f"typical_{name}" if name in table else name] = cells.spell(at, typical[:, at])
    return pd.DataFrame(table).rename_axis("unit")


def score_table(study: Study) -> pd.DataFrame:
    placement, count, scores = (
        study.evaluation.fitted.placement,
        study.rows.count,
        study.evaluation.scores_in_question,
    )
    measures = {
        "quantization_error": placement.distance[:count].mean(dtype=np.float64),
        "topographic_error": topographic_errors(study.grid, placement)[:count].mean(),
        "drift": study.drift,
    }
    table = pd.DataFrame({"model": measures}, columns=COLUMNS)
    parts = [scores.table] if scores else []
    return pd.concat([*parts, table.astype(np.float64)]).rename_axis("measure")


def explanation(study: Study, chosen: np.ndarray) -> pd.DataFrame:
    """How the rows in the mask `chosen` differ from the rest, and from their rival territory."""
    if not chosen.any():
        raise InputError("No rows are selected.")
    rival = study.territories.rival_of(study.evaluation.placement.winner[chosen])
    own = np.flatnonzero(chosen)
    index = np.union1d(study.rows.sample, own[sample_positions(len(own), len(study.rows.sample))])
    # Like is compared with like: held-out rows with held-out rows, unless both kinds are chosen.
    others = (~chosen & np.isin(study.rows.trained, study.rows.trained[chosen]))[index]
    cells = study.rows.cells(index)
    table = contrast(cells, chosen[index], others).rename(columns={"others": "rest"})
    across = contrast(cells, chosen[index], others & (study.territory[index] == rival))
    table["rival"] = study.territories.names[rival] if rival >= 0 else None
    table[["rival_effect", "rival_level", "in_rival"]] = across[["effect", "level", "others"]]
    for at in np.flatnonzero(cells.used & (np.array(cells.kinds) == "date")).tolist():
        if pd.isna(table.at[name := cells.names[at], "level"]):
            table = table.astype(dict.fromkeys(_TYPICAL, object))
            table.loc[name, _TYPICAL] = cells.spell(at, table.loc[name, _TYPICAL].to_numpy(float))
    if not ((model := study.model).explainer and model.target):
        return table.sort_values("effect", key=abs, ascending=False, kind="stable")
    own = own[sample_positions(len(own), model.explainer.quick_rows)]
    towards = int(
        model.target.leading(
            study.evaluation.outputs[own, : model.target.n_outputs].mean(axis=0)[None]
        )[0]
    )
    found = Contributions.of(study.evaluation, own, towards, rough=len(own) > _FEW_ROWS)
    table.insert(0, "contribution", found.parts.mean())
    table = table.sort_values("contribution", key=abs, ascending=False, kind="stable")
    shared = {
        name: _shared(said_of(study.evaluation, found, name)) for name in table.index[:_WORDED]
    }
    table.insert(1, "reason", pd.Series(shared, dtype=object))
    return table


def _shared(words: np.ndarray) -> str | None:
    """What is said of most of the rows, if anything is."""
    counts = pd.Series(words).value_counts()
    return counts.index[0] if 2 * counts.iloc[0] > len(words) else None
