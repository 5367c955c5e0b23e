"""A study's findings as DataFrames, under the user's own index, column names and units."""

from typing import Any

import numpy as np
import pandas as pd

from crsom.analysis.contrast import contrast
from crsom.analysis.quality import torn
from crsom.analysis.regions import u_matrix
from crsom.analysis.study import Study
from crsom.analysis.typical import typical_values
from crsom.core.errors import InputError
from crsom.core.rows import spread_over


def _each_output(stem: str, study: Study, values: np.ndarray) -> dict[str, np.ndarray]:
    names = study.target.names
    keys = [stem] if len(names) == 1 else [f"{stem}_{name}" for name in names]
    return dict(zip(keys, values.T, strict=True))


def row_table(study: Study) -> pd.DataFrame:
    landing, target = study.landing, study.target
    table: dict[str, Any] = {
        "split": np.where(study.trained, "training", study.role),
        "map_x": landing.position[:, 0],
        "map_y": landing.position[:, 1],
        "unit": landing.winner,
        "cluster": study.territories.cluster[landing.winner],
    }
    labelled = target.known.any()
    if labelled and target.classes:
        table["label"] = target.labels(target.values)
    elif labelled:
        table |= _each_output("label", study, target.values)
    if study.classifies:
        table["predicted"] = target.labels(study.outputs.argmax(axis=1))
        table["confidence"] = study.outputs.max(axis=1)
    elif study.predicts:
        table |= _each_output("predicted", study, study.outputs)
    table["novelty"] = study.novelty
    if labelled and study.classifies:
        table["suggested"] = target.labels(suggestions(study))
    elif labelled and study.predicts:
        table |= _each_output("suggested", study, study.unseen)
    if labelled and study.predicts:
        table |= {"suspicion": study.suspicion, "suspect": study.suspect}
    return pd.DataFrame(table, study.index)


def suggestions(study: Study) -> np.ndarray:
    """(n,): the class chosen by a model that never saw the row's label; -1 if there is none."""
    return np.where(np.isnan(study.unseen[:, 0]), -1, study.unseen.argmax(axis=1))


def class_hits(study: Study, among: np.ndarray) -> np.ndarray:
    """(units, classes): how many of the rows in the mask `among` each unit wins, by label."""
    index, shape = among & study.target.known, (study.grid.n_units, len(study.target.classes))
    cell = study.landing.winner[index] * shape[1] + study.target.values[index]
    return np.bincount(cell, minlength=np.prod(shape)).reshape(shape)


def unit_table(study: Study) -> pd.DataFrame:
    grid, territories, winner = study.grid, study.territories, study.landing.winner
    table: dict[str, Any] = {
        "map_x": grid.coordinates[:, 0],
        "map_y": grid.coordinates[:, 1],
        "hits": np.bincount(winner[: study.count], minlength=grid.n_units),
        "training_hits": study.model.unit_hits_,
        "cluster": territories.cluster,
        "u_matrix": u_matrix(study.model).ravel(),
    }
    if study.held_out and study.trained.any():
        table["training_hits"] = np.bincount(winner[study.trained], minlength=grid.n_units)
    if study.classifies:
        table["predicted"] = study.target.labels(territories.owner)
        table["confidence"] = territories.confidence
    elif study.unit_outputs is not None:
        table |= _each_output("predicted", study, study.unit_outputs)
    if study.target.classes and study.target.known.any():
        hits = class_hits(study, np.ones(study.total, bool))
        shares = hits / np.where(hits.any(axis=1), hits.sum(axis=1), np.nan)[:, None]
        table |= {f"share_{c}": shares[:, k] for k, c in enumerate(study.target.class_names)}
    cells = study.cells(study.sample)
    typical = typical_values(grid, winner[study.sample], cells)
    for at in np.flatnonzero(cells.used).tolist():
        name = cells.names[at]
        table[f"typical_{name}" if name in table else name] = cells.spell(at, typical[:, at])
    return pd.DataFrame(table).rename_axis("unit")


def score_table(study: Study) -> pd.DataFrame:
    landing, count = study.landing, study.count
    measures = {
        "quantization_error": landing.distance[:count].mean(dtype=np.float64),
        "topographic_error": torn(study.grid, landing)[:count].mean(),
        "drift": study.drift,
    }
    table = pd.DataFrame({"model": measures}, columns=["model", "low", "high", "chance", "linear"])
    parts = [study.scores.table] if study.scores else []
    return pd.concat([*parts, table.astype(np.float64)]).rename_axis("measure")


def explanation(study: Study, chosen: np.ndarray) -> pd.DataFrame:
    """How the rows in the mask `chosen` differ from the rest, and from their rival territory."""
    if not chosen.any():
        raise InputError("No rows are selected.")
    rival = study.territories.rival_of(study.landing.winner[chosen])
    own = np.flatnonzero(chosen)
    index = np.union1d(study.sample, own[spread_over(len(own), len(study.sample))])
    # Like is compared with like: held-out rows with held-out rows, unless both kinds are chosen.
    others = (~chosen & np.isin(study.trained, study.trained[chosen]))[index]
    cells = study.cells(index)
    table = contrast(cells, chosen[index], others).rename(columns={"others": "rest"})
    across = contrast(cells, chosen[index], others & (study.territory[index] == rival))
    table["rival"] = study.territories.names[rival] if rival >= 0 else None
    table[["rival_effect", "rival_level", "in_rival"]] = across[["effect", "level", "others"]]
    return table.sort_values("effect", key=abs, ascending=False, kind="stable")
