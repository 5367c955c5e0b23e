"""What a study comes to, in plain words and plain data."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import bdtrc

from crsom.analysis.scores import FEW_ROWS, Scores
from crsom.analysis.study import Study

_DRIFTED = 0.15
_SLIGHT_SKILL = 0.2
_COINCIDENCE = 1e-4
NO_BETTER = "The map does no better than chance."
TOO_FEW = "Too few rows were scored to tell the map from chance."


class Verdict(NamedTuple):
    headline: str
    detail: str


def percent(share: float, rows: int = 0) -> str:
    """A share with as many digits as its rows support, never rounded up to a false 100%."""
    if 0.9995 <= share < 1:
        return ">99.9%"
    return f"{share:.{int(share < 1 and (rows >= 500 or share > 0.99))}%}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def verdict(study: Study) -> Verdict:
    """Whether the map can be believed, for a reader who has never met one."""
    scores = study.scores
    if scores is None:
        return _unscored(study)
    headline, detail = (_of_classes if study.classifies else _of_values)(study, scores)
    if scores.undecided and headline == NO_BETTER:
        headline = TOO_FEW
    elif headline == NO_BETTER:
        detail += " Any pattern on the map may be noise."
    if scores.rows < FEW_ROWS and headline != TOO_FEW:
        detail += " So few rows can prove little either way."
    if not study.held_out:
        detail += " No rows were held out, so the map shows training rows, which flatter it."
    elif _include_training_rows(study):
        headline = "These rows seem to include the training rows, so they cannot test the map."
        detail += " But the very rows that it was trained on flatter it."
    return Verdict(headline, detail)


def summary(study: Study) -> dict[str, Any]:
    """The verdict and the scores as plain data, with None for what is not known."""
    plain: dict[str, Any] = {"role": study.role, "rows": study.count, "drift": study.drift}
    if scores := study.scores:
        table = scores.table.astype(object).where(np.isfinite(scores.table), None)
        main = table.iloc[0]
        plain |= table["model"].to_dict() | {"rows": scores.rows}
        plain |= {"interval": [main["low"], main["high"]], **main[["chance", "linear"]].to_dict()}
        plain["beats_chance"] = scores.beats_chance
    return plain | {"verdict": " ".join(verdict(study))}


def _include_training_rows(study: Study) -> bool:
    """Whether every unit has at least its training hits, where new rows would hardly do that."""
    hits = np.bincount(study.landing.winner[: study.count], minlength=study.grid.n_units)
    trained = study.model.unit_hits_
    if (hits < trained).any():
        return False
    # New rows would get this share of each unit's rows, give or take a binomial's luck.
    both = np.rint(hits + trained).astype(int)
    by_luck = bdtrc((both - 1) // 2, both, hits.sum() / both.sum()).prod()
    return bool(by_luck < _COINCIDENCE or np.array_equal(hits, trained))


def _of_classes(study: Study, scores: Scores) -> Verdict:
    accuracy, balanced = scores.table.loc["accuracy"], scores.table.loc["balanced_accuracy"]
    said = {key: percent(value, scores.rows) for key, value in accuracy.dropna().items()}
    rows = counted(scores.rows, "held-out row" if study.held_out else "row")
    detail = (
        f"{'The map' if study.held_out else 'In cross-validation it'} gets {said['model']} of "
        f"{rows} right (95% interval: {said['low']} to {said['high']}), against {said['chance']} "
        "for always guessing the commonest class"
    ) + (f" and {said['linear']} for a linear model." if "linear" in said else ".")
    if scores.uneven:
        detail += (
            " The classes are uneven; with each counted equally, its balanced accuracy is "
            f"{percent(balanced['model'], scores.rows)}."
        )
    skill = (balanced["model"] - balanced["chance"]) / max(1 - balanced["chance"], 1e-9)
    if balanced["chance"] == 1:
        headline = "These rows are all of one class, so they cannot test the map."
    elif scores.at_chance:
        headline = NO_BETTER
    elif not scores.beats_chance:
        headline = "The map is right more often than chance, but its confidence cannot be trusted."
    elif skill >= 0.9:
        headline = "The classes can be told apart."
    elif skill >= 0.6:
        headline = "The classes can mostly be told apart."
    elif skill >= _SLIGHT_SKILL or accuracy["low"] > accuracy["chance"]:
        headline = "The classes can be told apart only in part."
    else:
        headline = "The map's probabilities beat chance, but its predicted classes hardly do."
        if scores.uneven and getattr(study.model, "class_weight", "") is None:
            detail += " Balanced class weights would make it choose rare classes more often."
    return Verdict(headline, detail)


def _of_values(study: Study, scores: Scores) -> Verdict:
    r2, names = scores.table.loc["r2"], study.target.names
    rows = counted(scores.rows, "held-out row" if study.held_out else "cross-validated row")
    if np.isnan(r2["model"]):
        return Verdict("These rows cannot test the map.", f"The target is the same in {rows}.")
    detail = (
        f"On {rows} its R² is {r2['model']:.2f} (95% interval: {r2['low']:.2f} to "
        f"{r2['high']:.2f}), against 0 for always guessing the mean"
    ) + ("." if np.isnan(r2["linear"]) else f" and {r2['linear']:.2f} for a linear model.")
    if len(names) == 1:
        miss = float(f"{scores.table.loc['mae', 'model']:.3g}")
        detail += f" On average it misses by {miss:,.12g}."
    what = names[0] if len(names) == 1 else f"{len(names)} targets"
    explains = f"The map explains {percent(r2['model'])} of the variation in {what}."
    return Verdict(explains if scores.beats_chance else NO_BETTER, detail)


def _unscored(study: Study) -> Verdict:
    rows, drift = counted(study.count, "row"), study.drift
    novel = percent(study.novel_share, study.count)
    moved = (
        f"Their drift from the training rows is {drift:.2f}, on a scale from 0 (alike) to 1 "
        f"(unrelated), and {novel} lie farther from the map than 95% of training rows do."
    )
    if not study.predicts and (drift < _DRIFTED or not study.held_out):
        clusters = counted(len(study.territories.names), "cluster")
        return Verdict(
            f"Similar rows sit together, in {clusters}.",
            f"The map of these {rows} was made without labels, so it has no score. Any map can be "
            "cut into clusters: believe the borders where the U-matrix shows a ridge.",
        )
    if not study.held_out:
        return Verdict("The map has not been tested.", f"It shows only its {rows} of training.")
    if drift < _DRIFTED and study.count < FEW_ROWS:
        return Verdict(
            f"The map has placed {rows}, too few to show drift.",
            f"Of these, {novel} lie farther from the map than 95% of training rows do.",
        )
    state = (
        "look like" if drift < _DRIFTED else "have drifted from" if drift < 0.5 else "are unlike"
    )
    return Verdict(
        f"These rows {state} the training rows.",
        f"The map has placed {rows}, with no score to go by. {moved}",
    )
