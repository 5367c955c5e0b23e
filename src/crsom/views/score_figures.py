"""The figures of a model's scores, on the rows that its verdict rests on."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from crsom.errors import InputError
from crsom.evaluate.class_scores import ClassScores, RiskScores, decimal
from crsom.evaluate.curves import Calibration, Curves
from crsom.evaluate.evaluation import ScoredRows
from crsom.study.findings import Study
from crsom.views import sheet
from crsom.views.palette import COLOURS, QUIET, class_styles
from crsom.views.sheet import FAINT, INK, literal

# Of many classes, only this many get a curve: those that are ranked worst.
_MOST_CURVES = 8
# A confusion table's cells have room for their counts, and its sides for their names, up to here.
_MOST_COUNTED, _MOST_NAMED = 16, 40
_GUIDE: dict[str, Any] = {"color": QUIET[0], "linestyle": ":", "linewidth": 1.2}


class _Line(NamedTuple):
    name: str
    curves: Curves
    #: Its scores by measure, and how it is drawn.
    scores: Any
    look: dict[str, Any]


def _class_evidence(study: Study) -> tuple[ScoredRows, ClassScores]:
    scored = study.evaluation.scored
    if not (scored and isinstance(scored.scores, ClassScores) and np.ptp(scored.truth)):
        raise InputError("This figure needs a classifier, and rows of two classes or more.")
    return scored, scored.scores


def _lines(study: Study) -> list[_Line]:
    """Of two classes, the map's and the linear model's. Of more, each class against the rest."""
    scored, scores = _class_evidence(study)
    if isinstance(scores, RiskScores):
        code = scores.target.positive
        positive, look = scored.truth == code, {"color": COLOURS[0][0], "lw": 2, "zorder": 3}
        curves = Curves.of(scored.outputs[:, code], positive)
        lines = [_Line("map", curves, scores.table["model"], look)]
        if scored.linear is not None:
            curves, look = Curves.of(scored.linear[:, code], positive), {"color": COLOURS[1][0]}
            lines.append(_Line("linear model", curves, scores.table["linear"], look | {"lw": 1.2}))
        return lines
    table, styles, lines = scores.by_class.reset_index(drop=True), class_styles(study), []
    for code in table["auc"].dropna().nsmallest(_MOST_CURVES).index:
        curves = Curves.of(scored.outputs[:, code], scored.truth == code)
        colour = styles[code][0]
        repeated = any(line.look["color"] == COLOURS[colour][0] for line in lines)
        look = {"color": COLOURS[colour][0], "lw": 1.5, "linestyle": "--" if repeated else "-"}
        lines.append(_Line(study.class_names[code], curves, table.loc[code], look))
    return lines


def _draw(
    study: Study,
    ax: Axes,
    points: Callable[[Curves], tuple[np.ndarray, np.ndarray]],
    measure: tuple[str, str] | None,
    **line: Any,
) -> list[_Line]:
    """Each line's `points`, keyed by a measure and its name, and the threshold on the first."""
    lines, scores = _lines(study), _class_evidence(study)[1]
    for own in lines:
        label = literal(own.name, 24)
        if measure:
            label += f": {measure[1]} {decimal(own.scores[measure[0]])}"
        ax.plot(*points(own.curves), label=f" {label}", clip_on=False, **own.look, **line)
    if isinstance(scores, RiskScores) and (at := lines[0].curves.at(scores.target.threshold)):
        x, y = (values[at] for values in points(lines[0].curves))
        dot: dict[str, Any] = {"color": INK, "mec": "white", "ms": 8, "zorder": 4, "clip_on": False}
        ax.plot(x, y, "o", label=f" threshold {scores.target.threshold:g}", **dot)
    return lines


def _finish(study: Study, ax: Axes, what: str, across: str, up: str, corner: Any) -> None:
    scores = _class_evidence(study)[1]
    for axis, label in (ax.xaxis, across), (ax.yaxis, up):
        axis.set_label_text(label)
        axis.set_major_formatter(PercentFormatter(1, 0))
    ax.set_aspect("equal")
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(color=FAINT)
    worst = not isinstance(scores, RiskScores) and scores.by_class["auc"].count() > _MOST_CURVES
    heading = f"the {_MOST_CURVES} hardest classes" if worst and what != "Calibration" else None
    ax.legend(loc=corner, frameon=False, fontsize="small", title=heading, title_fontsize="small")
    _title(study, ax, what)


def _title(study: Study, ax: Axes, what: str) -> None:
    said = (
        what
        if study.evaluation.scores is None
        else f"{what}, on {study.evaluation.scores.scored_rows}"
    )
    sheet.title(ax, f"{said}: at chance" if study.evaluation.at_chance else said)


def _positives(study: Study) -> str:
    scores = study.evaluation.scores
    return (
        f"“{literal(scores.positive, 24)}” rows" if isinstance(scores, RiskScores) else "the class"
    )


def roc(study: Study, ax: Axes) -> None:
    _draw(study, ax, lambda own: (own.false_alarms, own.recall), ("auc", "AUC"))
    ax.plot([0, 1], [0, 1], label=" chance", **_GUIDE)
    ax.set(xlim=(0, 1), ylim=(0, 1))
    found = f"share of {_positives(study)} flagged (recall)"
    _finish(study, ax, "ROC", "share of other rows flagged", found, "lower right")


def precision_recall(study: Study, ax: Axes) -> None:
    measure = "average_precision", "average precision"
    _draw(study, ax, lambda own: (own.recall, own.precision), measure, drawstyle="steps-pre")
    if isinstance(scores := study.evaluation.scores, RiskScores):
        ax.axhline(scores.table.loc["average_precision", "chance"], label=" chance", **_GUIDE)
    ax.set(xlim=(0, 1), ylim=(0, 1))
    found = f"share of {_positives(study)} flagged (recall)"
    right = "share of flagged rows that are right (precision)"
    _finish(study, ax, "Precision and recall", found, right, "best")


def gains(study: Study, ax: Axes) -> None:
    """How many of the positives are found by working down the rows from the riskiest."""
    lines = _draw(study, ax, lambda own: (own.flagged, own.recall), None)
    ax.plot([0, 1], [0, 1], label=" chance", **_GUIDE)
    if isinstance(scores := study.evaluation.scores, RiskScores):
        share = scores.table.loc["average_precision", "chance"]
        ax.plot([0, share, 1], [0, 1, 1], label=" perfect", color=QUIET[0], lw=1, ls="--")
        held = lines[0].scores["top_tenth"]
        ax.plot([0.1, 0.1], [0, held], color=INK, lw=0.7)
        ax.text(0.115, 0.02, f"the top tenth holds {held:.0%}", size="small", color=INK)
    ax.set(xlim=(0, 1), ylim=(0, 1))
    found = f"share of {_positives(study)} among them"
    _finish(study, ax, "Gains", "share of all rows, the riskiest first", found, "lower right")


def calibration(study: Study, ax: Axes) -> None:
    """Of two classes, the positive one's probability. Of more, the predicted one's."""
    scored, scores = _class_evidence(study)
    target, outputs = scores.target, scored.outputs
    if isinstance(scores, RiskScores):
        bins = Calibration.of(outputs[:, target.positive], scored.truth == target.positive)
        name = f"“{literal(scores.positive, 24)}”"
        across, up = f"probability of {name}", f"share that are {name}"
    else:
        bins = Calibration.of(target.confidence(outputs), target.guesses(outputs) == scored.truth)
        across, up = "probability of the predicted class", "share that are right"
    if study.evaluation.class_weights is not None:
        across += ", with class weights"
    reach = [bins.observed - bins.low, bins.high - bins.observed]
    look: dict[str, Any] = {
        "color": COLOURS[0][0],
        "marker": "o",
        "elinewidth": 1,
        "clip_on": False,
    }
    ax.errorbar(bins.predicted, bins.observed, reach, label=" map, with 95% intervals", **look)
    end = min(1.1 * max(bins.predicted.max(), bins.high.max()), 1)
    ax.plot([0, end], [0, end], label=" perfect", **_GUIDE)
    ax.set(xlim=(0, end), ylim=(0, end))
    _finish(study, ax, "Calibration", across, up, "best")


def confusion(study: Study, ax: Axes) -> None:
    """Counts, each shaded by its share of its row, so that a rare class is not lost."""
    if (table := study.confusion) is None:
        raise InputError('The "confusion" figure needs labels or values: give y to explore.')
    counts = table.counts
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    ax.imshow(np.where(counts, shares, np.nan), cmap=sheet.ramp("value"), vmin=0, vmax=1)
    bar = sheet.key(ax, "value", (0, 1))
    bar.ax.yaxis.set_major_formatter(PercentFormatter(1, 0))
    bar.set_label("share of the row", size="small")
    if max(counts.shape) <= _MOST_COUNTED:
        size = "medium" if max(counts.shape) <= 6 else "x-small"
        for row, column in np.argwhere(counts):
            ink = "white" if shares[row, column] > 0.55 else INK
            place: dict[str, Any] = {"ha": "center", "va": "center", "size": size}
            ax.text(column, row, f"{counts[row, column]:,}", color=ink, **place)
    for axis, names in (ax.xaxis, table.predicted), (ax.yaxis, table.actual):
        ticks = range(0, len(names), len(names) // (_MOST_NAMED + 1) + 1)
        axis.set_ticks(ticks, [literal(names[at], 20) for at in ticks], size="small")
    if sum(map(len, table.predicted)) > 40:
        for label in ax.get_xticklabels():
            label.set(rotation=45, ha="right", rotation_mode="anchor")
    ax.set(xlabel="predicted" if study.predicts else "cluster", ylabel="actual")
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    _title(study, ax, "Confusion")
