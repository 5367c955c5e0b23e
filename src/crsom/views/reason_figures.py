"""The figures of contributions: the columns' relevance, their effects, and some rows' reasons."""

from collections.abc import Sequence
from functools import partial
from itertools import zip_longest
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from crsom.evaluate.thresholds import output_word
from crsom.explain import effects
from crsom.study.explained_rows import Contributions, as_reasons, cell_phrases, within_budget
from crsom.study.findings import Study
from crsom.views import sheet
from crsom.views.effect_charts import column_terms
from crsom.views.palette import COLOURS, DOWN, QUIET, UP
from crsom.views.series import output_names
from crsom.views.sheet import GUIDE, INK, literal
from crsom.wording import counted, distinguishable, per

# The most bars for columns by their relevance, for a column's levels, and for a row's reasons.
_MOST_COLUMNS, _MOST_LEVELS, _MOST_REASONS = 15, 20, 8


def _bars(ax: Axes, names: list[str], amounts: Any, related: Sequence = (), **style: Any) -> Any:
    """Draw bars from the top down, coloured by their signs and named with any `related` columns."""
    style.setdefault("color", [(UP if amount > 0 else DOWN)[0] for amount in amounts])
    asides = [f"\nwith {literal(', '.join(others), 30)}" if others else "" for others in related]
    ax.set_yticks(range(len(names)), list(map("".join, zip_longest(names, asides, fillvalue=""))))
    ax.spines[["top", "right", "left"]].set_visible(False)
    ax.tick_params(axis="y", length=0)
    ax.invert_yaxis()
    return ax.barh(range(len(names)), amounts, 0.62, **style)


def _output_name(study: Study, output: int, prefix: str = "") -> str:
    """What contributions to this output add up to. The `prefix` goes before a regressor's name."""
    if study.classifies:
        return f"{output_word(study.evaluation)} of {study.class_names[output]}"
    return prefix + output_names(study)[output] + per(study.period)


def relevance(study: Study, ax: Axes) -> None:
    top = study.leading.head(_MOST_COLUMNS) * study.period
    names, colour = list(top.index), QUIET[0] if study.at_chance else COLOURS[0][0]
    related = [study.related.get(name) for name in names]
    _bars(ax, sheet.distinct_literals(names, 30), top, related, color=colour)
    label = "mean size of its contribution" if study.predicts else "variance that the map explains"
    ax.set_xlabel(label + per(study.period))
    doubt = study.at_chance and f" may be luck: {study.chance_clause}"
    sheet.title(ax, "Column relevance" + (doubt or f", on {study.role} rows"))


def effect(study: Study, axes: list[Axes], names: list[str], towards: Any) -> None:
    """Draw each column's contributions against its values, or their mean for each level or word."""
    evaluation, risk = study.evaluation, study.risk_target
    output = study.target.place(towards) if towards is not None else risk.positive if risk else 0
    index = within_budget(evaluation, np.arange(study.rows.total), sheet.MOST_DOTS)
    explained, cells = Contributions.of(evaluation, index, output), study.rows.cells(index)
    label = literal(f"effect on {_output_name(study, output)}", 60)
    for ax, name in zip(axes, names, strict=True):
        at, related = cells.names.index(name), study.related.get(name, [])
        parts = explained.parts[[name, *related]].to_numpy().sum(axis=1) * study.period
        values, levels = cells.values[:, at], cells.levels.get(at)
        title = f"The effect of {name}" + f", with {', '.join(related)}" * bool(related)
        if levels is None:
            sheet.dots_and_means(ax, values, parts, partial(cells.spell, at))
            ax.axhline(0, **GUIDE)
            sheet.finish_chart(ax, title, literal(name), label)
            continue
        means = effects.by_level(values, parts, _MOST_LEVELS)
        if cells.kinds[at] == "text":
            levels, present = column_terms(cells, at)
            means = effects.by_term(levels, present, parts)
        shown = [literal(levels[int(code)], 24) if code >= 0 else "missing" for code in means.value]
        _bars(ax, shown, means.contribution)
        ax.set_xlabel(label)
        sheet.title(ax, title)


def _spell(amounts: list[float]) -> list[str]:
    """Give all amounts the decimals at which the largest has three digits, so rare risks show."""
    decimals = max(2 - int(np.floor(np.log10(max(map(abs, amounts), default=0) or 1))), 0)
    return [f"{x:+,.{decimals}f}".replace("-", "−") if round(x, decimals) else "0" for x in amounts]


def reasons(study: Study, ax: Axes, index: np.ndarray) -> None:
    """Draw a waterfall from the base value to the output of the rows at these sorted positions."""
    explained = Contributions.of(study.evaluation, within_budget(study.evaluation, index), None)
    averaged = explained.commonest(np.ones(len(explained.index), bool))
    parts = as_reasons(explained.parts[averaged], study.related).mean() * study.period
    parts = parts[parts != 0].sort_values(key=abs, ascending=False, kind="stable")
    names, amounts = list(parts.index[:_MOST_REASONS]), list(parts[:_MOST_REASONS])
    related = [study.related.get(name) for name in names]
    subject = f"{counted(averaged.sum(), 'row')}, on average"
    if len(index) == 1:
        subject = f"{study.rows.index.name or 'row'} {study.rows.index[index[0]]}"
        names = [cell_phrases(study.evaluation, explained, name)[0] for name in names]
    if len(rest := parts[_MOST_REASONS:]):
        names, amounts = [*names, counted(len(rest), "other column")], [*amounts, rest.sum()]
    levels = explained.base[averaged][0] * study.period + np.cumsum([0, *amounts])
    bars = _bars(ax, [literal(name, 44) for name in names], amounts, related, left=levels[:-1])
    backing = {"fc": "white", "ec": "none", "pad": 0.5}  # It hides the lines behind a label.
    ax.bar_label(bars, _spell(amounts), padding=3, size="small", color=INK, bbox=backing)
    ax.axvline(levels[0], color=QUIET[0], linestyle=":", zorder=0)
    ax.axvline(levels[-1], color=INK, linewidth=0.8, zorder=0)
    ax.use_sticky_edges = False
    ax.margins(x=0.15)
    output = _output_name(study, explained.towards[averaged][0], "predicted ")
    start, end = distinguishable([levels[0], levels[-1]])
    ax.set_xlabel(literal(f"{output}: from a base of {start} to {end}", 90))
    sheet.title(ax, f"Reasons for {subject}")
