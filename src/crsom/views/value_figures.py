"""The figures of a regression's errors, and of one column's effect on any model."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from crsom.data.rows import sample_positions
from crsom.errors import InputError
from crsom.evaluate.thresholds import output_word
from crsom.explain import effects
from crsom.schema.derived.words import texts
from crsom.study.explained_rows import Contributions, within_budget
from crsom.study.findings import Study
from crsom.study.survival_curves import survival_curves
from crsom.tasks import Rates
from crsom.views import sheet
from crsom.views.palette import COLOURS, DOWN, QUIET, UP
from crsom.views.series import output_names
from crsom.views.sheet import FAINT, INK, literal
from crsom.wording import counted, per

# A figure draws a sample of at most this many rows, and at most this many levels.
_MOST_DOTS, _MOST_BARS = 3_000, 20
_GUIDE: dict[str, Any] = {"color": QUIET[0], "linestyle": ":", "linewidth": 1.2, "zorder": 1}


def _dots_and_means(ax: Axes, x: np.ndarray, y: np.ndarray, spell: Any = np.asarray) -> None:
    """Draw some rows as dots, and the mean of y along x as a line."""
    shown, means = sample_positions(len(x), _MOST_DOTS), effects.along_values(x, y)
    alpha = float(np.clip(20 / np.sqrt(len(shown)), 0.25, 0.8))
    ax.scatter(spell(x[shown]), y[shown], 9, COLOURS[0][0], alpha=alpha, linewidths=0)
    ax.plot(spell(means.value), means.contribution, color=INK, lw=1.6, label="mean of similar rows")
    ax.legend(frameon=False, fontsize="small")
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(color=FAINT)
    ax.set_axisbelow(True)


def _errors(study: Study, ax: Axes, title: str, *, of_residuals: bool) -> None:
    if not (scored := study.evaluation.scores) or study.classifies:
        raise InputError("This figure needs a regressor, and held-out rows that have a value.")
    if isinstance(study.target, Rates):
        raise InputError('One row says little of a rate. Use scores_by("cluster") instead.')
    name, predicted = literal(study.target.output_names[0]), scored.outputs[:, 0]
    _dots_and_means(ax, predicted, scored.truth[:, 0] - of_residuals * predicted)
    start = predicted.mean()
    ax.axline((start, 0 if of_residuals else start), slope=0 if of_residuals else 1, **_GUIDE)
    ax.set_xlabel(f"predicted {name}")
    ax.set_ylabel("actual − predicted" if of_residuals else f"actual {name}")
    sheet.title(ax, f"{title}, on {scored.scored_rows}")


def predicted(study: Study, ax: Axes) -> None:
    _errors(study, ax, "Actual against predicted", of_residuals=False)


def residuals(study: Study, ax: Axes) -> None:
    _errors(study, ax, "Residuals", of_residuals=True)


def survival(study: Study, ax: Axes) -> None:
    """Draw the clusters' Kaplan–Meier curves, the safest first."""
    curves, clusters = survival_curves(study), study.main_clusters[::-1]
    ax.step(curves.index, curves["all"], where="post", label=" all rows", **_GUIDE)
    for at, cluster in enumerate(clusters):
        look: dict[str, Any] = {
            "color": COLOURS[at % len(COLOURS)][0],
            "ls": "-" if at < len(COLOURS) else "--",
        }
        label = f" {literal(cluster.name, 60)} ({counted(cluster.rows, 'row')})"
        ax.step(curves.index, curves[cluster.number], where="post", label=label, lw=1.8, **look)
    ax.set(xlim=(0, None), ylim=(0, 1.01), xlabel="time", ylabel="share without the event")
    ax.yaxis.set_major_formatter(PercentFormatter(1, 0))
    ax.legend(frameon=False, fontsize="small", loc="upper left", bbox_to_anchor=(0, -0.12))
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(color=FAINT)
    sheet.title(ax, f"Time to the event ({study.target.output_names[0]}), by cluster")


def effect(study: Study, axes: list[Axes], names: list[str], towards: Any) -> None:
    """Draw each column's contributions against its values, or their mean for each level or word."""
    evaluation, target, risk = study.evaluation, study.target, study.risk_target
    output = target.place(towards) if towards is not None else risk.positive if risk else 0
    index = within_budget(evaluation, np.arange(study.rows.total), _MOST_DOTS)
    explained, cells = Contributions.of(evaluation, index, output), study.rows.cells(index)
    what = f"{output_word(evaluation)} of " * study.classifies
    what += (study.class_names or output_names(study))[output] + per(study.period)
    label = literal(f"effect on {what}", 60)
    for ax, name in zip(axes, names, strict=True):
        at, related = cells.names.index(name), study.related.get(name, [])
        parts = explained.parts[[name, *related]].to_numpy().sum(axis=1) * study.period
        values, levels = cells.values[:, at], cells.levels.get(at)
        sheet.title(ax, f"The effect of {name}" + f", with {', '.join(related)}" * bool(related))
        if levels is None:
            _dots_and_means(ax, values, parts, partial(cells.spell, at))
            ax.axhline(0, **_GUIDE)
            ax.set(xlabel=literal(name), ylabel=label)
            continue
        means = effects.by_level(values, parts, _MOST_BARS)
        if cells.kinds[at] == "text":
            levels, present = effects.term_table(texts(pd.Series(cells.spell(at, values))))
            means = effects.by_term(levels, present, parts)
        colours = [(UP if mean > 0 else DOWN)[0] for mean in means.contribution]
        ax.barh(range(len(colours)), means.contribution, 0.62, color=colours)
        sheet.name_bars(
            ax, [literal(levels[int(x)], 24) if x >= 0 else "missing" for x in means.value]
        )
        ax.invert_yaxis()
        ax.set_xlabel(label)
