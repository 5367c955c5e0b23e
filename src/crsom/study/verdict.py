"""A study's conclusions, as sentences and as plain data."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import bdtrc

from crsom.clusters.clustering import Clustering
from crsom.clusters.partition import Partition
from crsom.data.encoding import Encoding
from crsom.evaluate.scores import FEW_ROWS, Scores, Verdict
from crsom.model.queries import clustering_of
from crsom.monitoring.detector import REFIT_ADVICE
from crsom.study.findings import Study
from crsom.wording import counted, percent

# The p-value below which the explored rows are taken to include the training rows.
_SIGNIFICANCE = 1e-4
# From the first `metrics.drift` on, rows are said to have drifted from the training rows. From
# the second on, they are said to be unlike them.
_DRIFTED, _UNLIKE = 0.15, 0.5
# On the latest rows, a loss that is this many times the usual one is worth a headline.
_WORSE = 1.5
# A verdict names this many of the changed columns, and counts the rest.
_NAMED_COLUMNS = 3


class ClusterLine(NamedTuple):
    """One cluster, in words."""

    #: The number of its rows, and their outcome.
    size: str
    name: str
    #: Its full rule, if the name is not that, and a warning if it may not recur. It may be empty.
    quality: str


def verdict(study: Study, *, with_weak_spots: bool = True) -> Verdict:
    """Say whether the model can be believed, for a reader who has never seen a map."""
    rows, evaluation, subject = study.rows, study.evaluation, study.subject
    if (scores := evaluation.scores) is None:
        headline, detail = _unscored(study)
        if study.at_chance:
            detail = f"Its predictions are all much the same. {headline} {detail}"
            name = study.target.output_names[0]
            headline = f"In training, the map did no better than chance at predicting {name}."
        return Verdict(headline, detail)
    headline, detail = scores.verdict(subject)
    if rows.held_out and _include_training_rows(study):
        headline = f"These rows seem to include the training rows, so they cannot test {subject}."
        detail += " But the very rows that it was trained on flatter it."
    elif evaluation.leakage_reason and scores.cross_validated:
        headline = f"{evaluation.leakage_reason}, so these scores flatter {subject}."
    elif (test_scores := evaluation.explored_scores) and test_scores is not scores:
        detail += f" {_test_rows_alone(test_scores)}"
        measure = test_scores.table.index[0]
        if test_scores.table.loc[measure, "high"] < scores.table.loc[measure, "low"]:
            headline += " It does clearly worse on the held-out rows."
    elif not rows.held_out:
        detail += " Each row is scored and placed by copies of the model that never saw it."
    for spot in study.weak_spots * with_weak_spots:
        detail += f" Where {spot.name} ({counted(spot.rows, 'row')}), {spot.finding}."
    if evaluation.latest:
        headline, detail = _with_latest(scores, *evaluation.latest, headline, detail)
    return _with_drift(study, headline, detail) if rows.held_out else Verdict(headline, detail)


def _with_latest(scores: Scores, name: str, latest: Scores, headline: str, detail: str) -> Verdict:
    """Add to a verdict the score on the latest rows, by the date that has this `name`."""
    if np.isnan(score := latest.main["model"]):
        return Verdict(headline, detail)
    # A short period varies less, which lowers R² by itself. So the errors must have grown too.
    loss = scores.loss
    has_grown = latest.table.loc[loss, "model"] > _WORSE * scores.table.loc[loss, "model"]
    if has_grown and latest.main["high"] < scores.table.loc[latest.measure, "low"]:
        headline += " It does clearly worse on the latest rows."
    detail += (
        f" Since {name!r} matters, a copy was also trained on the earlier rows and scored on the "
        f"latest {latest.rows:,}, where the {latest.measure_name} is {latest.spell(score)}."
    )
    if "coverage" in latest.table.index:
        detail += f" There its ranges hold {percent(latest.table.loc['coverage', 'model'])}."
    return Verdict(headline, detail)


def _with_drift(study: Study, headline: str, detail: str) -> Verdict:
    """Add to a verdict how the test rows differ from the training rows."""
    changed = _describe_changes(study)
    if len(study.rows.tables) > 1:
        # These are the two sides of a split. One by time or by group is meant to make them differ,
        # and a random one does so a little by chance, so only large changes are mentioned.
        matters = study.drift >= _DRIFTED or study.changed_columns["broken"].any()
        return Verdict(headline, f"{detail} {changed.detail}" if changed and matters else detail)
    if changed:
        headline, detail = f"{changed.headline} {headline}", f"{changed.detail} {detail}"
    if changed or study.drift >= _DRIFTED:
        detail += f" {_describe_drift(study)}"
    return Verdict(headline, detail)


def _test_rows_alone(scores: Scores) -> str:
    reason = f"The {scores.scored_rows} could prove little alone, so the training rows count too"
    if np.isnan(score := scores.main["model"]):
        return f"{reason}."
    return f"{reason}; alone, the {scores.measure_name} is {scores.spell(score)}."


def summary(study: Study) -> dict[str, Any]:
    """The verdict and the scores as plain data, with None for what is not known."""
    plain: dict[str, Any] = {"role": study.role, "rows": study.rows.count, "drift": study.drift}
    if explored_scores := study.evaluation.explored_scores:
        plain |= explored_scores.summary()
        if (scores := study.evaluation.scores) and scores is not explored_scores:
            plain["cross_validated"] = scores.summary()
        if latest := study.evaluation.latest:
            plain["latest"] = {"column": latest[0]} | latest[1].summary()
    return plain | {"verdict": " ".join(verdict(study))}


def main_clusters(study: Study) -> list[ClusterLine]:
    """One line for each of the study's main clusters."""
    lines = []
    for cluster in study.main_clusters:
        size = ", ".join(filter(None, [counted(cluster.rows, "row"), cluster.outcome]))
        lines.append(ClusterLine(size + cluster.scope, cluster.name, cluster.remarks))
    return lines


def cluster_key(study: Study) -> str:
    """Say which rows the numbers in `main_clusters` were taken from."""
    rows = f"Figures are of all {counted(study.rows.total, 'row')}"
    if study.is_weighted:
        rows += ", and outcomes are weighted"
    if study.rate_unit:
        rows += f", and a rate is for {study.rate_unit}"
    if all(cluster.is_exact for cluster in study.clusters):
        return f"{rows}. Each cluster is exactly the rows that its rule picks."
    if isinstance(clustering_of(study.model), Partition):
        return f"{rows}. Each cluster is a group of like rows, which a rule can only approximate."
    if study.predicts and (study.rows.known & study.rows.trained).any():
        rows += ", with the training rows placed out of fold"
    return f"{rows}. The clusters are districts of the map, which a rule can only approximate."


def score_bars(study: Study) -> dict[str, tuple[float, str]]:
    """The main score of the map and of its baselines, each with its label."""
    if (scores := study.evaluation.scores) is None or "model" not in (main := scores.main.dropna()):
        return {}
    label = f"{scores.spell(main['model'])} {scores.how} {scores.measure_name}"
    baselines = main.filter(["linear", "chance"]).rename(str.capitalize)
    bars = {name: (baselines[name], scores.spell(baselines[name])) for name in baselines.index}
    return {"Model" if study.evaluation.foreign else "Map": (main["model"], label)} | bars


def _include_training_rows(study: Study) -> bool:
    """Whether the explored rows seem to contain the training rows.

    They do if every unit has at least its training hits, and that is unlikely to be chance.
    """
    hits, trained = study.hits(study.fitted_winner[: study.rows.count]), study.model.counts.hits
    if (hits < trained).any() or study.rows.made_the_map:
        return False
    # If the rows were new, their number in each unit would be binomial. The p-value is the
    # probability that they would be at least half of the rows in every unit.
    both = np.rint(hits + trained).astype(int)
    p_value = bdtrc((both - 1) // 2, both, hits.sum() / both.sum()).prod()
    return bool(p_value < _SIGNIFICANCE or np.array_equal(hits, trained))


def _unscored(study: Study) -> Verdict:
    rows = counted(study.rows.count, "row")
    is_frozen_split = not study.evaluation.refits and len(study.rows.parts) > 1
    if study.rows.made_the_map or (is_frozen_split and not study.changed_columns.size):
        headline = f"This is a map of what {study.evaluation.estimator_name} predicts for {rows}."
        return Verdict(headline, "No held-out row has a label, so nothing is said of its accuracy.")
    has_drifted = study.rows.held_out and (study.drift >= _DRIFTED or len(study.changed_columns))
    is_new = study.role == "new" and not _include_training_rows(study)
    if not (study.predicts or has_drifted or is_new):
        headline, detail = _groups_verdict(clustering_of(study.model), study.model.encoding)
        unscored = f"The map of these {rows} was made without labels, so it has no score."
        return Verdict(f"Similar rows sit together, {headline}.", f"{unscored} {detail}")
    if not study.rows.held_out:
        return Verdict("The map has not been tested.", f"It shows only its {rows} of training.")
    return _new_rows_verdict(study)


def _groups_verdict(clustering: Clustering, encoding: Encoding) -> Verdict:
    """Say whether the clusters of a map without labels are distinct groups, or arbitrary cuts."""
    clusters = counted(count := len(clustering.stability), "cluster")
    if not isinstance(clustering, Partition):
        ridges = "believe the borders where the U-matrix shows a ridge"
        return Verdict(f"in {clusters}", f"Any map can be cut into clusters: {ridges}.")
    if clustering.natural == 1:
        cuts = f", so the cuts into {clusters} are arbitrary" * (count > 1)
        gapless = "No gap was found between one kind of row and another."
        gapless += " Ask for a number of clusters to cut the map anyway." * (count == 1)
        return Verdict(f"but there are no distinct groups{cuts}", gapless)
    if "text" in encoding.kinds.values():  # One shared word can set short texts apart.
        topics = "Texts that share words are grouped even by chance, so judge each by its words."
        return Verdict(f"in {clusters}", topics)
    if clustering.requested is None:
        return Verdict(f"in {clusters}", "They are distinct groups, with few rows between them.")
    cuts = ", so some of the cuts are arbitrary" * (count > clustering.natural)
    return Verdict(f"in {clusters}", f"The rows form {clustering.natural} distinct groups{cuts}.")


def _new_rows_verdict(study: Study) -> Verdict:
    """The verdict on rows that have no score. It claims no more likeness than was checked."""
    rows = counted(study.rows.count, "row")
    placed = f"The map has placed {rows}, with no score to go by. {_describe_drift(study)}"
    if changed := _describe_changes(study):
        return Verdict(changed.headline, f"{changed.detail} {placed}")
    is_detailed, checked = study.model.detector.profile.is_detailed, study.column_drift["checked"]
    unchanged = f"No change was found in the {counted(checked.sum(), 'column')} checked."
    detail = f"{placed} {unchanged if is_detailed else REFIT_ADVICE}"
    if study.drift >= _DRIFTED:
        state = "have drifted from" if study.drift < _UNLIKE else "are unlike"
        return Verdict(f"These rows {state} the training rows.", detail)
    if study.rows.count < FEW_ROWS:
        return Verdict(f"The map has placed {rows}, too few to show drift.", _novelty(study))
    if not is_detailed:
        return Verdict("These rows land on the map much as the training rows do.", detail)
    return Verdict("These rows look like the training rows.", detail)


def _describe_changes(study: Study) -> Verdict | None:
    """Say which columns have changed, and how. Return None if none has."""
    if not len(changed := study.changed_columns):
        return None
    named = changed[:_NAMED_COLUMNS]
    names = ", ".join(map(repr, named.index))
    if len(changed) > _NAMED_COLUMNS:
        names += f" and {len(changed) - _NAMED_COLUMNS:,} more"
    subject = f"Column {names} has" if len(changed) == 1 else f"Columns {names} have"
    reasons = (f"Column {name!r} {reason}." for name, reason in named["reason"].items())
    return Verdict(f"{subject} changed since training.", " ".join(reasons))


def _describe_drift(study: Study) -> str:
    """Give the drift on the map, if there are enough rows to measure it, and the novelty."""
    if study.rows.count < FEW_ROWS:
        return _novelty(study)
    scale = "on a scale from 0 (alike) to 1 (unrelated)"
    return f"Their drift on the map is {study.drift:.2f}, {scale}. {_novelty(study)}"


def _novelty(study: Study) -> str:
    novel = percent(study.novel_share, study.rows.count)
    return f"Of these rows {novel} are novel, where about 5% would be usual."
