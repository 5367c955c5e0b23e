"""The figure of one row's contributions, or of the mean of several rows'."""

import numpy as np
from matplotlib.axes import Axes

from crsom.evaluate.thresholds import output_word
from crsom.model.queries import require_explainer
from crsom.study.explained_rows import Contributions, affordable, said_of
from crsom.study.findings import Study
from crsom.views import sheet
from crsom.views.palette import ALARM, COLOURS, QUIET
from crsom.views.sheet import INK, literal
from crsom.wording import compact, counted

_MOST_BARS = 8


def _amounts(sizes: list[float]) -> list[str]:
    """All to the decimals that give the largest three digits, so that a rare risk's still show."""
    largest = max(map(abs, sizes), default=0) or 1
    decimals = max(2 - int(np.floor(np.log10(largest))), 0)
    spelled = [f"{size:+,.{decimals}f}".replace("-", "−") for size in sizes]
    return [
        said if round(size, decimals) else "0" for said, size in zip(spelled, sizes, strict=True)
    ]


def reasons(study: Study, ax: Axes, index: np.ndarray) -> None:
    """Signed bars for the rows at these sorted positions, from the base value to their output."""
    require_explainer(study.model)
    found = Contributions.of(study.evaluation, affordable(study.evaluation, index))
    own = found.commonest(np.ones(len(found.index), bool))
    parts, base = found.parts[own].mean(), found.base[own][0]
    parts = parts[parts != 0].sort_values(key=abs, ascending=False, kind="stable")
    names, sizes = list(parts.index[:_MOST_BARS]), list(parts[:_MOST_BARS])
    if len(index) == 1:
        names = [said_of(study.evaluation, found, name)[0] for name in names]
    if len(rest := parts[_MOST_BARS:]):
        names, sizes = [*names, counted(len(rest), "other column")], [*sizes, rest.sum()]
    levels = base + np.cumsum([0, *sizes])
    colours = [ALARM[0] if size > 0 else COLOURS[0][0] for size in sizes]
    bars = ax.barh(range(len(sizes)), sizes, 0.62, levels[:-1], color=colours)
    clear = {"fc": "white", "ec": "none", "pad": 0.5}  # of the lines behind them
    amounts = _amounts(sizes)
    ax.bar_label(bars, amounts, padding=3, size="small", color=INK, bbox=clear)
    ax.axvline(base, color=QUIET[0], linestyle=":", zorder=0)
    ax.axvline(levels[-1], color=INK, linewidth=0.8, zorder=0)
    ax.set_yticks(range(len(names)), [literal(name, 44) for name in names])
    ax.use_sticky_edges = False
    ax.margins(x=0.15)
    ax.invert_yaxis()
    ax.spines[["top", "right", "left"]].set_visible(False)
    ax.tick_params(axis="y", length=0)
    output, digits = f"predicted {study.target.output_names[0]}", 3
    if study.classifies:
        word = output_word(study.evaluation, "probability")
        output, digits = f"{word} of {study.class_names[found.towards[own][0]]}", 2
    start, end = compact(base, digits), compact(levels[-1], digits)
    ax.set_xlabel(literal(f"{output}: from a base of {start} to {end}", 90))
    whose = f"{study.rows.index.name or 'row'} {study.rows.index[index[0]]}"
    whose = whose if len(index) == 1 else f"{counted(own.sum(), 'row')}, on average"
    sheet.title(ax, f"Reasons for {whose}")
