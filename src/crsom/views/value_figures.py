"""The figures of a regression's errors, and of one column's effect on any model."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from crsom.data.rows import sample_positions
from crsom.errors import InputError
from crsom.explain import effects
from crsom.study.explained_rows import Contributions, cell_phrases, within_budget
from crsom.study.findings import Study
from crsom.views import sheet
from crsom.views.palette import COLOURS, QUIET
from crsom.views.sheet import FAINT, INK, literal

_MOST_DOTS = 3_000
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
    if not (scored := study.evaluation.scored) or study.classifies:
        raise InputError("This figure needs a regressor, and held-out rows that have a value.")
    name, predicted = literal(study.target.output_names[0]), scored.outputs[:, 0]
    _dots_and_means(ax, predicted, scored.truth[:, 0] - of_residuals * predicted)
    start = predicted.mean()
    ax.axline((start, 0 if of_residuals else start), slope=0 if of_residuals else 1, **_GUIDE)
    ax.set(
        xlabel=f"predicted {name}",
        ylabel="actual − predicted" if of_residuals else f"actual {name}",
    )
    sheet.title(ax, f"{title}, on {scored.scores.scored_rows}")


def predicted(study: Study, ax: Axes) -> None:
    _errors(study, ax, "Actual against predicted", of_residuals=False)


def residuals(study: Study, ax: Axes) -> None:
    _errors(study, ax, "Residuals", of_residuals=True)


def effect(study: Study, axes: list[Axes], names: list[str], towards: Any) -> None:
    """Draw each column's contributions against its values, or their mean for each level."""
    evaluation, target = study.evaluation, study.target
    output = (
        (risk.positive if (risk := study.risk_target) else 0)
        if towards is None
        else target.place(towards)
    )
    index = within_budget(evaluation, np.arange(study.rows.total), _MOST_DOTS)
    explained, cells = Contributions.of(evaluation, index, output), study.rows.cells(index)
    what = (
        f"probability of {study.class_names[output]}"
        if study.classifies
        else target.output_names[output]
    )
    for ax, name in zip(axes, names, strict=True):
        at, parts = cells.names.index(name), explained.parts[name].to_numpy()
        values, levels, label = (
            cells.values[:, at],
            cells.levels.get(at),
            f"effect on {literal(what)}",
        )
        if cells.kinds[at] == "text":
            values, levels = pd.factorize(cell_phrases(evaluation, explained, name))
        if levels is None:
            _dots_and_means(ax, values, parts, lambda numbers, at=at: cells.spell(at, numbers))
            ax.axhline(0, **_GUIDE)
            ax.set(xlabel=literal(name), ylabel=label)
        else:
            means = effects.by_level(values * 1.0, parts)
            ax.barh(range(len(means.value)), means.contribution, 0.62, color=COLOURS[0][0])
            sheet.name_bars(
                ax, ["missing" if np.isnan(x) else literal(levels[int(x)], 24) for x in means.value]
            )
            ax.invert_yaxis()
            ax.set_xlabel(label)
        sheet.title(ax, f"The effect of {name}")
