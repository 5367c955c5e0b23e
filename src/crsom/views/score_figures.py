"""The figures of a model's scores, on the rows that its verdict rests on."""

from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from crsom.errors import InputError
from crsom.evaluate.class_scores import ClassScores, RiskScores, decimal
from crsom.evaluate.curves import Calibration, Curves
from crsom.study.findings import Study
from crsom.views import sheet
from crsom.views.palette import COLOURS, QUIET, class_styles
from crsom.views.sheet import FAINT, INK, literal

# Among many classes, only this many get a curve: those with the lowest AUC.
_MAX_CURVES = 8
# A confusion matrix writes its counts up to the first number of classes, and names every class up
# to the second.
_MAX_COUNTED, _MAX_NAMED = 16, 40
_MEASURE_NAMES = {"auc": "AUC", "average_precision": "average precision"}
# The style of the reference lines for chance and for perfect calibration.
_GUIDE: dict[str, Any] = {"color": QUIET[0], "linestyle": ":", "linewidth": 1.2}


class _Line(NamedTuple):
    name: str
    curves: Curves
    #: Its scores, by measure.
    scores: Any
    #: matplotlib's keywords for drawing it.
    look: dict[str, Any]


def _class_scores(study: Study) -> ClassScores:
    scores = study.evaluation.scores
    if not (isinstance(scores, ClassScores) and np.ptp(scores.truth)):
        raise InputError("This figure needs a classifier, and rows of two classes or more.")
    return scores


def _lines(study: Study) -> list[_Line]:
    """For two classes, the curves of the map and the linear model. For more, one-vs-rest curves."""
    scores = _class_scores(study)
    if isinstance(scores, RiskScores):
        code = scores.target.positive
        curves = Curves.of(scores.outputs[:, code], scores.truth == code, scores.sampling.weights)
        look = {"color": COLOURS[0][0], "lw": 2, "zorder": 3}
        lines = [_Line(study.subject.removeprefix("the "), curves, scores.table["model"], look)]
        if scores.linear is not None:
            curves = Curves.of(
                scores.linear[:, code], scores.truth == code, scores.sampling.weights
            )
            look = {"color": COLOURS[1][0], "lw": 1.2}
            lines.append(_Line("linear model", curves, scores.table["linear"], look))
        return lines
    table, styles, lines = scores.by_class.reset_index(drop=True), class_styles(study), []
    for code in table["auc"].dropna().nsmallest(_MAX_CURVES).index:
        curves = Curves.of(scores.outputs[:, code], scores.truth == code, scores.sampling.weights)
        colour = COLOURS[styles[code][0]][0]
        repeated = any(line.look["color"] == colour for line in lines)
        look = {"color": colour, "lw": 1.5, "linestyle": "--" if repeated else "-"}
        lines.append(_Line(study.class_names[code], curves, table.loc[code], look))
    return lines


def _draw(study: Study, ax: Axes, x: str, y: str, measure: str | None, **style: Any) -> None:
    """Plot the attribute `y` of each line's curves against `x`, and mark the model's threshold.

    The legend gives each line's score by `measure`.
    """
    lines, scores, points = _lines(study), _class_scores(study), attrgetter(x, y)
    for line in lines:
        label = f" {literal(line.name, 24)}"
        if measure:
            label += f": {_MEASURE_NAMES[measure]} {decimal(line.scores[measure])}"
        ax.plot(*points(line.curves), label=label, clip_on=False, **line.look, **style)
    if isinstance(scores, RiskScores) and (at := lines[0].curves.at(scores.target.threshold)):
        point = (values[at] for values in points(lines[0].curves))
        dot: dict[str, Any] = {"color": INK, "mec": "white", "ms": 8, "zorder": 4, "clip_on": False}
        ax.plot(*point, "o", label=f" threshold {scores.target.threshold:g}", **dot)


def _finish(study: Study, ax: Axes, title: str, x: str, y: str, loc: Any, end: float = 1) -> None:
    """Give a figure square axes from 0 to `end` with the labels `x` and `y`, and its legend."""
    scores = _class_scores(study)
    ax.set(xlim=(0, end), ylim=(0, end), xlabel=x, ylabel=y, aspect="equal")
    for axis in ax.xaxis, ax.yaxis:
        axis.set_major_formatter(PercentFormatter(1, 0))
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(color=FAINT)
    is_cut = not isinstance(scores, RiskScores) and scores.by_class["auc"].count() > _MAX_CURVES
    heading = f"the {_MAX_CURVES} hardest classes" if is_cut and title != "Calibration" else None
    ax.legend(loc=loc, frameon=False, fontsize="small", title=heading, title_fontsize="small")
    _title(study, ax, title)


def _title(study: Study, ax: Axes, title: str) -> None:
    if scores := study.evaluation.scores:
        title += f", on {scores.scored_rows}"
    sheet.title(ax, f"{title}: {study.chance_clause}" if study.at_chance else title)


def _positives(study: Study) -> str:
    if isinstance(scores := study.evaluation.scores, RiskScores):
        return f"share of “{literal(scores.positive, 24)}” rows"
    return "share of the class"


def roc(study: Study, ax: Axes) -> None:
    _draw(study, ax, "false_alarms", "recall", "auc")
    ax.plot([0, 1], [0, 1], label=" chance", **_GUIDE)
    recall = f"{_positives(study)} flagged (recall)"
    _finish(study, ax, "ROC", "share of other rows flagged", recall, "lower right")


def precision_recall(study: Study, ax: Axes) -> None:
    _draw(study, ax, "recall", "precision", "average_precision", drawstyle="steps-pre")
    if isinstance(scores := study.evaluation.scores, RiskScores):
        ax.axhline(scores.table.loc["average_precision", "chance"], label=" chance", **_GUIDE)
    recall = f"{_positives(study)} flagged (recall)"
    precision = "share of flagged rows that are right (precision)"
    _finish(study, ax, "Precision and recall", recall, precision, "best")


def gains(study: Study, ax: Axes) -> None:
    """Draw cumulative gains: the share of the positives that are among the riskiest rows."""
    _draw(study, ax, "flagged", "recall", None)
    ax.plot([0, 1], [0, 1], label=" chance", **_GUIDE)
    if isinstance(scores := study.evaluation.scores, RiskScores):
        prevalence = scores.table.loc["average_precision", "chance"]
        ax.plot([0, prevalence, 1], [0, 1, 1], label=" perfect", color=QUIET[0], lw=1, ls="--")
        top_tenth = scores.table.loc["top_tenth", "model"]
        ax.plot([0.1, 0.1], [0, top_tenth], color=INK, lw=0.7)
        ax.text(0.115, 0.02, f"the top tenth holds {top_tenth:.0%}", size="small", color=INK)
    recall = f"{_positives(study)} among them"
    _finish(study, ax, "Gains", "share of all rows, the likeliest first", recall, "lower right")


def calibration(study: Study, ax: Axes) -> None:
    """Draw a reliability diagram of the positive class, or of the predicted class among many."""
    scores = _class_scores(study)
    target, outputs = scores.target, scores.outputs
    if isinstance(scores, RiskScores):
        bins = Calibration.of(
            outputs[:, target.positive], scores.truth == target.positive, scores.sampling.weights
        )
        name = f"“{literal(scores.positive, 24)}”"
        x_label, y_label = f"probability of {name}", f"share that are {name}"
    else:
        bins = Calibration.of(
            target.confidence(outputs),
            target.decisions(outputs) == scores.truth,
            scores.sampling.weights,
        )
        x_label, y_label = "probability of the predicted class", "share that are right"
    if study.evaluation.class_weights is not None:
        x_label += ", with class weights"
    errors = [bins.observed - bins.low, bins.high - bins.observed]
    look: dict[str, Any] = {"color": COLOURS[0][0], "fmt": "o-", "elinewidth": 1, "clip_on": False}
    ax.errorbar(bins.predicted, bins.observed, errors, label=" with 95% intervals", **look)
    end = min(1.1 * max(bins.predicted.max(), bins.high.max()), 1)
    ax.plot([0, end], [0, end], label=" perfect", **_GUIDE)
    _finish(study, ax, "Calibration", x_label, y_label, "best", end)


def confusion(study: Study, ax: Axes) -> None:
    """Draw the counts, each shaded by its share of its row, so that a rare class is not lost."""
    if (table := study.confusion) is None:
        raise InputError('The "confusion" figure needs labels or values: give y to explore.')
    counts = table.counts
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    ax.imshow(np.where(counts, shares, np.nan), cmap=sheet.ramp("value"), vmin=0, vmax=1)
    bar = sheet.colour_bar(ax, "value", (0, 1), (), "share of the row")
    bar.ax.yaxis.set_major_formatter(PercentFormatter(1, 0))
    if max(counts.shape) <= _MAX_COUNTED:
        size = "medium" if max(counts.shape) <= 6 else "x-small"
        for y, x in np.argwhere(counts):
            ink = "white" if shares[y, x] > 0.55 else INK
            ax.text(x, y, f"{counts[y, x]:,}", color=ink, ha="center", va="center", size=size)
    for axis, names in (ax.xaxis, table.predicted), (ax.yaxis, table.actual):
        ticks = range(0, len(names), len(names) // (_MAX_NAMED + 1) + 1)
        axis.set_ticks(ticks, [literal(names[at], 20) for at in ticks], size="small")
    if sum(map(len, table.predicted)) > 40:  # the names would overlap if they were level
        for label in ax.get_xticklabels():
            label.set(rotation=45, ha="right", rotation_mode="anchor")
    ax.set(xlabel="predicted" if study.predicts else "cluster", ylabel="actual")
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    _title(study, ax, "Confusion")
