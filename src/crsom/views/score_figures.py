"""The figures of a model's scores and errors, of its learning, and of its clusters' survival."""

from operator import attrgetter
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from crsom.errors import InputError
from crsom.evaluate.class_scores import ClassScores, RiskScores, decimal
from crsom.evaluate.curves import Calibration, Curves
from crsom.study.findings import Study
from crsom.study.survival_curves import survival_curves
from crsom.views import sheet
from crsom.views.palette import COLOURS, QUIET, class_styles
from crsom.views.sheet import GUIDE, INK, literal
from crsom.wording import counted

# Among many classes, only this many get a curve: those with the lowest AUC.
_MAX_CURVES = 8
# A confusion matrix writes its counts up to the first number of classes, and names every class up
# to the second.
_MAX_COUNTED, _MAX_NAMED = 16, 40
_MEASURE_NAMES = {"auc": "AUC", "average_precision": "average precision"}


def _class_scores(study: Study) -> ClassScores:
    scores = study.evaluation.scores
    if not (isinstance(scores, ClassScores) and np.ptp(scores.truth)):
        raise InputError("This figure needs a classifier, and rows of two classes or more.")
    return scores


def _curves(study: Study, ax: Axes, x: str, y: str, measure: str = "", **style: Any) -> str:
    """Plot the field `y` of some `Curves` against `x`, and return the words for their positives.

    Two classes get the model's curve, with its threshold, and the linear model's. More classes get
    one-vs-rest curves. The legend gives each one's score by `measure`.
    """
    scores, points = _class_scores(study), attrgetter(x, y)

    def draw(name: str, outputs: np.ndarray, code: int, measures: Any, **look: Any) -> Curves:
        curves = Curves.of(outputs[:, code], scores.truth == code, scores.sampling.weights)
        score = measure and f": {_MEASURE_NAMES[measure]} {decimal(measures[measure])}"
        label = f" {literal(name, 24)}{score}"
        ax.plot(*points(curves), label=label, clip_on=False, **look, **style)
        return curves

    if not isinstance(scores, RiskScores):
        table, styles = scores.by_class.reset_index(drop=True), class_styles(study)
        for code in table["auc"].dropna().nsmallest(_MAX_CURVES).index:
            look = _line_look(ax, styles[code][0])
            draw(study.class_names[code], scores.outputs, code, table.loc[code], lw=1.5, **look)
        return "share of the class"
    name, code, table = study.subject.removeprefix("the "), scores.target.positive, scores.table
    curves = draw(name, scores.outputs, code, table["model"], c=COLOURS[0][0], lw=2, zorder=3)
    if scores.linear is not None:
        draw("linear model", scores.linear, code, table["linear"], c=COLOURS[1][0], lw=1.2)
    if at := curves.at(threshold := scores.target.threshold):
        dot: dict[str, Any] = {"color": INK, "mec": "white", "ms": 8, "zorder": 4, "clip_on": False}
        ax.plot(*np.array(points(curves))[:, at], "o", label=f" threshold {threshold:g}", **dot)
    return f"share of “{literal(scores.positive, 24)}” rows"


def _line_look(ax: Axes, colour: int) -> dict[str, Any]:
    """A line in this colour of the palette, which is dashed if the chart already has that one."""
    is_taken = any(line.get_color() == COLOURS[colour][0] for line in ax.lines)
    return {"color": COLOURS[colour][0], "linestyle": "--" if is_taken else "-"}


def _finish(study: Study, ax: Axes, title: str, x: str, y: str, loc: str, end: float = 1) -> None:
    """Give a figure square axes from 0 to `end` with the labels `x` and `y`, and its legend."""
    ax.set(xlim=(0, end), ylim=(0, end), aspect="equal")
    for axis in ax.xaxis, ax.yaxis:
        axis.set_major_formatter(PercentFormatter(1, 0))
    is_cut = _class_scores(study).by_class["auc"].count() > _MAX_CURVES
    heading = f"the {_MAX_CURVES} hardest classes" if is_cut and title != "Calibration" else None
    sheet.finish_chart(ax, _titled(study, title), x, y, loc=loc, title=heading)


def _titled(study: Study, title: str) -> str:
    if scores := study.evaluation.scores:
        title += f", on {scores.scored_rows}"
    return f"{title}: {study.chance_clause}" if study.at_chance else title


def roc(study: Study, ax: Axes) -> None:
    recall = _curves(study, ax, "false_alarms", "recall", "auc") + " flagged (recall)"
    ax.plot([0, 1], [0, 1], label=" chance", **GUIDE)
    _finish(study, ax, "ROC", "share of other rows flagged", recall, "lower right")


def precision_recall(study: Study, ax: Axes) -> None:
    share = _curves(study, ax, "recall", "precision", "average_precision", drawstyle="steps-pre")
    if isinstance(scores := study.evaluation.scores, RiskScores):
        ax.axhline(scores.table.loc["average_precision", "chance"], label=" chance", **GUIDE)
    precision = "share of flagged rows that are right (precision)"
    _finish(study, ax, "Precision and recall", f"{share} flagged (recall)", precision, "best")


def gains(study: Study, ax: Axes) -> None:
    """Draw cumulative gains: the share of the positives that are among the riskiest rows."""
    recall = _curves(study, ax, "flagged", "recall") + " among them"
    ax.plot([0, 1], [0, 1], label=" chance", **GUIDE)
    if isinstance(scores := study.evaluation.scores, RiskScores):
        prevalence = scores.table.loc["average_precision", "chance"]
        ax.plot([0, prevalence, 1], [0, 1, 1], label=" perfect", color=QUIET[0], lw=1, ls="--")
        top_tenth = scores.table.loc["top_tenth", "model"]
        ax.plot([0.1, 0.1], [0, top_tenth], color=INK, lw=0.7)
        ax.text(0.115, 0.02, f"the top tenth holds {top_tenth:.0%}", size="small", color=INK)
    _finish(study, ax, "Gains", "share of all rows, the likeliest first", recall, "lower right")


def calibration(study: Study, ax: Axes) -> None:
    """Draw a reliability diagram of the positive class, or of the predicted class among many."""
    scores = _class_scores(study)
    code, name, outcome = scores.target.decisions(scores.outputs), "the predicted class", "right"
    if isinstance(scores, RiskScores):
        code[:] = scores.target.positive
        name = outcome = f"“{literal(scores.positive, 24)}”"
    probability = scores.outputs[np.arange(len(code)), code]
    bins = Calibration.of(probability, scores.truth == code, scores.sampling.weights)
    errors = [bins.observed - bins.low, bins.high - bins.observed]
    look: dict[str, Any] = {"color": COLOURS[0][0], "fmt": "o-", "elinewidth": 1, "clip_on": False}
    ax.errorbar(bins.predicted, bins.observed, errors, label=" with 95% intervals", **look)
    end = min(1.1 * max(bins.predicted.max(), bins.high.max()), 1)
    ax.plot([0, end], [0, end], label=" perfect", **GUIDE)
    weighted = "" if study.evaluation.class_weights is None else ", with class weights"
    labels = f"probability of {name}{weighted}", f"share that are {outcome}"
    _finish(study, ax, "Calibration", *labels, "best", end)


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
    sheet.title(ax, _titled(study, "Confusion"))


def _errors(study: Study, ax: Axes, title: str, y_label: str, slope: int) -> None:
    """Draw against the predictions, with a guide of this `slope` where they would be exact."""
    if not (scores := study.evaluation.scores) or study.classifies:
        raise InputError("This figure needs a regressor, and held-out rows that have a value.")
    if study.rate_unit:
        raise InputError('One row says little of a rate. Use scores_by("cluster") instead.')
    name, predictions = literal(study.target.output_names[0]), scores.outputs[:, 0]
    sheet.dots_and_means(ax, predictions, scores.truth[:, 0] - (1 - slope) * predictions)
    ax.axline((predictions.mean(), slope * predictions.mean()), slope=slope, **GUIDE)
    sheet.finish_chart(ax, _titled(study, title), f"predicted {name}", y_label.format(name))


def predicted(study: Study, ax: Axes) -> None:
    _errors(study, ax, "Actual against predicted", "actual {}", slope=1)


def residuals(study: Study, ax: Axes) -> None:
    _errors(study, ax, "Residuals", "actual − predicted", slope=0)


def learning(study: Study, ax: Axes) -> None:
    history = dict(study.model.history)
    epochs = history.pop("epoch", [])
    for at, (name, values) in enumerate(history.items()):
        line = ["-", "--", ":", "-."][at % 4] + ("o" if len(epochs) < 2 else "")
        ax.plot(epochs, values, line, color=COLOURS[at][0], label=name.replace("_", " "))
    sheet.finish_chart(ax, "Learning curve, on training rows", "epoch")


def survival(study: Study, ax: Axes) -> None:
    """Draw the clusters' Kaplan–Meier curves, the safest first."""
    curves = survival_curves(study)
    ax.step(curves.index, curves["all"], where="post", label=" all rows", **GUIDE)
    for at, cluster in enumerate(study.main_clusters[::-1]):
        label = f" {literal(cluster.name, 60)} ({counted(cluster.rows, 'row')})"
        look = _line_look(ax, at % len(COLOURS))
        ax.step(curves.index, curves[cluster.number], where="post", label=label, lw=1.8, **look)
    ax.set(xlim=(0, None), ylim=(0, 1.01))
    ax.yaxis.set_major_formatter(PercentFormatter(1, 0))
    title = f"Time to the event ({study.target.output_names[0]}), by cluster"
    legend = {"loc": "upper left", "bbox_to_anchor": (0, -0.12)}
    sheet.finish_chart(ax, title, "time", "share without the event", **legend)
