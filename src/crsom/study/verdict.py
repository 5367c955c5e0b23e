"""What a study comes to, in plain words and plain data."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from crsom.evaluate.scores import Scores, Verdict
from crsom.study.cluster_table import judged_by_held_out
from crsom.study.findings import Study
from crsom.study.new_rows import DRIFTED, changes, of_new_rows, on_the_map
from crsom.wording import counted, percent

_COINCIDENCE = 1e-4


class ClusterLine(NamedTuple):
    """One cluster, in words."""

    #: Its rows and what became of them.
    size: str
    name: str
    #: How well its rule picks it out; empty if it has none, which its name then says.
    quality: str


def verdict(study: Study) -> Verdict:
    """Whether the map can be believed, for a reader who has never met one."""
    if (scores := study.evaluation.scores) is None:
        return _unscored(study)
    headline, detail = scores.verdict()
    if study.rows.held_out and _include_training_rows(study):
        headline = "These rows seem to include the training rows, so they cannot test the map."
        detail += " But the very rows that it was trained on flatter it."
    elif study.evaluation.flaw and scores.cross_validated:
        headline = f"{study.evaluation.flaw}, so these scores flatter the map."
    elif (held := study.evaluation.scores_in_question) and held is not scores:
        detail += f" {_held_out_alone(held)}"
        first = held.table.index[0]
        if held.table.loc[first, "high"] < scores.table.loc[first, "low"]:
            headline += " It does clearly worse on the held-out rows."
    elif not study.rows.held_out:
        detail += " Each row is scored and placed by copies of the model that never saw it."
    if not study.rows.held_out:
        return Verdict(headline, detail)
    changed = changes(study)
    if len(study.rows.tables) > 1:  # a split by time or by group is meant to part unlike rows
        # And a random one parts them a little, by luck.
        matters = study.drift >= DRIFTED or study.changed_columns["broken"].any()
        return Verdict(headline, f"{detail} {changed.detail}" if changed and matters else detail)
    if changed:
        headline, detail = f"{changed.headline} {headline}", f"{changed.detail} {detail}"
    if changed or study.drift >= DRIFTED:
        detail += f" {on_the_map(study)}"
    return Verdict(headline, detail)


def _held_out_alone(held: Scores) -> str:
    said = f"The {held.scored_rows} could prove little alone, so the training rows count too"
    if np.isnan(held.main["model"]):
        return f"{said}."
    return f"{said}; alone, the {held.measure_name} is {held.spell(held.main['model'])}."


def summary(study: Study) -> dict[str, Any]:
    """The verdict and the scores as plain data, with None for what is not known."""
    plain: dict[str, Any] = {"role": study.role, "rows": study.rows.count, "drift": study.drift}
    if own := study.evaluation.scores_in_question:
        plain |= own.summary()
        if study.evaluation.scores and study.evaluation.scores is not own:
            plain["cross_validated"] = study.evaluation.scores.summary()
    return plain | {"verdict": " ".join(verdict(study))}


def main_clusters(study: Study) -> list[ClusterLine]:
    """Those that the map predicts most unlike the rest come first, weighed by their rows."""
    if study.evaluation.at_chance or len(table := study.clusters) < 2:
        return []
    judged = np.bincount(
        study.cluster[study.rows.known & study.evaluation.unseen], minlength=len(table)
    )
    lines = []
    for number, cluster in table.iloc[study.cluster_order].iterrows():
        size = counted(cluster["rows"], "row")
        if pd.notna(cluster["outcome"]):
            size += f", {study.target.spell_outcome(cluster)}"
            if judged[number] < cluster["rows"]:
                size += f" of the {judged[number]:,} scored"
        lines.append(ClusterLine(size, cluster["name"], _quality(cluster)))
    return lines


def cluster_key(study: Study) -> str:
    """Which rows the figures of `main_clusters` are of."""
    rows = f"Figures are of all {counted(study.rows.total, 'row')}"
    if study.predicts and (study.rows.known & study.rows.trained).any():
        rows += ", with the training rows placed out of fold"
    judges = (
        "held-out rows"
        if judged_by_held_out(study.evaluation)
        else "rows that it was not found from"
    )
    return f"{rows}. A rule's precision and recall are on {judges}."


def _quality(cluster: pd.Series) -> str:
    if not cluster["rule"]:
        return ""
    if cluster[["precision", "recall"]].isna().any():
        return "too few rows to test the rule"
    return f"precision {percent(cluster['precision'])}, recall {percent(cluster['recall'])}"


def score_bars(study: Study) -> dict[str, tuple[float, str]]:
    """The main score of the map and of its rivals, each with its words."""
    if (scores := study.evaluation.scores) is None or "model" not in (main := scores.main.dropna()):
        return {}
    said = f"{scores.spell(main['model'])} {scores.how} {scores.measure_name}"
    bars = {"Map": (main["model"], said)}
    for name, key in {"Linear": "linear", "Chance": "chance"}.items():
        if key in main:
            bars[name] = main[key], scores.spell(main[key])
    return bars


def _include_training_rows(study: Study) -> bool:
    """Whether every unit has at least its training hits, where new rows would hardly do that."""
    hits = np.bincount(
        study.evaluation.fitted.placement.winner[: study.rows.count], minlength=study.grid.n_units
    )
    trained = study.model.counts.hits
    if (hits < trained).any():
        return False
    # New rows would get this share of each unit's rows, give or take a binomial's luck.
    both = np.rint(hits + trained).astype(int)
    by_luck = bdtrc((both - 1) // 2, both, hits.sum() / both.sum()).prod()
    return bool(by_luck < _COINCIDENCE or np.array_equal(hits, trained))


def _unscored(study: Study) -> Verdict:
    rows = counted(study.rows.count, "row")
    differ = study.rows.held_out and (study.drift >= DRIFTED or len(study.changed_columns))
    new = study.role == "new" and not _include_training_rows(study)
    if not (study.predicts or differ or new):
        clusters = counted(len(study.territories.names), "cluster")
        return Verdict(
            f"Similar rows sit together, in {clusters}.",
            f"The map of these {rows} was made without labels, so it has no score. Any map can be "
            "cut into clusters: believe the borders where the U-matrix shows a ridge.",
        )
    if not study.rows.held_out:
        return Verdict("The map has not been tested.", f"It shows only its {rows} of training.")
    return of_new_rows(study)
