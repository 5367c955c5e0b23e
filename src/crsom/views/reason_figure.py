"""The figure of one row's contributions, or of the mean of several rows'."""

import numpy as np
from matplotlib.axes import Axes

from crsom.evaluate.thresholds import output_word
from crsom.study.explained_rows import Contributions, as_reasons, cell_phrases, within_budget
from crsom.study.findings import Study
from crsom.views import sheet
from crsom.views.palette import DOWN, QUIET, UP
from crsom.views.series import output_names
from crsom.views.sheet import INK, literal
from crsom.wording import counted, distinguishable, per

# This many columns get a bar each, and the rest share one.
_MAX_BARS = 8


def _spell(amounts: list[float]) -> list[str]:
    """Give all amounts the decimals at which the largest has three digits, so rare risks show."""
    decimals = max(2 - int(np.floor(np.log10(max(map(abs, amounts), default=0) or 1))), 0)
    return [f"{x:+,.{decimals}f}".replace("-", "−") if round(x, decimals) else "0" for x in amounts]


def reasons(study: Study, ax: Axes, index: np.ndarray) -> None:
    """Draw a waterfall from the base value to the output of the rows at these sorted positions."""
    explained = Contributions.of(study.evaluation, within_budget(study.evaluation, index))
    averaged = explained.commonest(np.ones(len(explained.index), bool))
    parts = as_reasons(explained.parts[averaged], study.related).mean() * study.period
    base = explained.base[averaged][0] * study.period
    parts = parts[parts != 0].sort_values(key=abs, ascending=False, kind="stable")
    names, amounts = list(parts.index[:_MAX_BARS]), list(parts[:_MAX_BARS])
    related = [study.related.get(name) for name in names]
    if len(index) == 1:
        names = [cell_phrases(study.evaluation, explained, name)[0] for name in names]
    if len(rest := parts[_MAX_BARS:]):
        names, amounts = [*names, counted(len(rest), "other column")], [*amounts, rest.sum()]
    levels = base + np.cumsum([0, *amounts])
    colours = [UP[0] if amount > 0 else DOWN[0] for amount in amounts]
    bars = ax.barh(range(len(amounts)), amounts, 0.62, levels[:-1], color=colours)
    backing = {"fc": "white", "ec": "none", "pad": 0.5}  # it hides the lines behind a label
    ax.bar_label(bars, _spell(amounts), padding=3, size="small", color=INK, bbox=backing)
    ax.axvline(base, color=QUIET[0], linestyle=":", zorder=0)
    ax.axvline(levels[-1], color=INK, linewidth=0.8, zorder=0)
    sheet.name_bars(ax, [literal(name, 44) for name in names], related)
    ax.use_sticky_edges = False
    ax.margins(x=0.15)
    ax.invert_yaxis()
    output = f"predicted {output_names(study)[0]}{per(study.period)}"
    (start, end) = distinguishable([base, levels[-1]])
    if study.classifies:
        name = study.class_names[explained.towards[averaged][0]]
        output = f"{output_word(study.evaluation)} of {name}"
    ax.set_xlabel(literal(f"{output}: from a base of {start} to {end}", 90))
    subject = f"{study.rows.index.name or 'row'} {study.rows.index[index[0]]}"
    subject = subject if len(index) == 1 else f"{counted(averaged.sum(), 'row')}, on average"
    sheet.title(ax, f"Reasons for {subject}")
