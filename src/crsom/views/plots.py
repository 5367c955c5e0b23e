"""Choosing a figure by its name, and finding it axes."""

import math
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from crsom.errors import InputError, listing
from crsom.runtime.settings import check_choice
from crsom.study.findings import Study
from crsom.views import figures, reason_figure, score_figures
from crsom.views.fonts import find_fonts
from crsom.views.framing import Framing
from crsom.views.sheet import literal

#: The figures that need nothing but a study and one axes.
_PLAIN: dict[str, Callable[[Study, Axes], None]] = {
    "territories": figures.territories,
    "markers": figures.markers,
    "u_matrix": figures.gaps,
    "hits": figures.hits,
    "learning": figures.learning,
    "relevance": figures.relevance,
    "roc": score_figures.roc,
    "precision_recall": score_figures.precision_recall,
    "gains": score_figures.gains,
    "calibration": score_figures.calibration,
    "confusion": score_figures.confusion,
}


def plot(
    study: Study,
    framing: Framing,
    kind: str,
    ax: Any,
    columns: Any = None,
    rows: np.ndarray | None = None,
) -> Any:
    """As `Report.plot`, with the sorted positions of any `rows` to explain."""
    axes = _drawn(study, framing, kind, ax, columns, rows)
    for own in np.ravel(axes):
        find_fonts(own)
    return axes


def _drawn(
    study: Study, framing: Framing, kind: str, ax: Any, columns: Any, rows: np.ndarray | None
) -> Any:
    check_choice("kind", kind, *_PLAIN, "columns", "prototypes", "reasons")
    if kind == "columns":
        chosen = _columns(study, columns, 6 if ax is None else np.size(ax))
        axes = _axes(ax, len(chosen), 3.4)
        figures.columns(study, axes, chosen)
        return axes[0] if len(axes) == 1 else np.array(axes)
    if kind in _PLAIN:
        (ax,) = _axes(ax, 1, 6.0)
        _PLAIN[kind](study, ax)
    elif kind == "reasons":
        if rows is None or not study.predicts:
            raise InputError('The "reasons" figure needs a model with a target, and row=.')
        (ax,) = _axes(ax, 1, 6.4, 0.6)
        reason_figure.reasons(study, ax, rows)
    elif framing.image_shape:
        (ax,) = _axes(ax, 1, 6.0)
        figures.prototypes(study, ax, framing.image_shape)
    else:
        raise InputError('The "prototypes" figure needs explore(..., image_shape=).')
    return ax


def beside(sides: list[tuple[Study, Framing]], kind: str, ax: Any) -> np.ndarray:
    """One figure of each of two studies, named by their titles or else by their models."""
    axes, names = _axes(ax, 2, 5.4), [framing.title for _, framing in sides]
    if names[0] == names[1]:
        names = [study.evaluation.estimator_name for study, _ in sides]
    for (study, framing), side, name in zip(sides, axes, names, strict=True):
        plot(study, framing, kind, side)
        heading = f"{literal(name, 50)}\n{side.get_title('left')}"
        side.set_title(heading, loc="left", fontsize="medium", fontweight="bold")
        find_fonts(side)
    return np.array(axes)


def save_map(study: Study, path: Path, *, with_rows: bool) -> None:
    figure = Figure((6.4, 6.4), layout="constrained")
    figures.territories(study, figure.subplots(), with_rows=with_rows)
    find_fonts(figure)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # that has been said, once
        figure.savefig(path, dpi=200, bbox_inches="tight")


def _columns(study: Study, asked: Any, most: int) -> list[str]:
    read = [name for name, kind in study.model.encoding.kinds.items() if kind != "ignored"]
    if asked is None:
        mappable = [name for name in read if study.model.encoding.kinds[name] != "text"]
        return study.relevance.index.intersection(mappable or read, sort=False)[:most].tolist()
    chosen = [str(name) for name in np.ravel(asked)]
    if absent := set(chosen) - set(read):
        raise InputError(f"The model does not read {listing(absent)}. It reads {listing(read)}.")
    return chosen


def _axes(given: Any, count: int, side: float, aspect: float = 0.95) -> list[Any]:
    """The first `count` of the caller's axes, or new ones with `side` inches each."""
    if given is not None:
        if np.size(given) < count:
            raise InputError(f"This figure needs {count} axes, and ax has {np.size(given)}.")
        return list(np.ravel(given)[:count])
    from matplotlib import pyplot

    across, down = min(count, 3), math.ceil(count / 3)
    figure = pyplot.figure(figsize=(side * across, side * down * aspect), layout="constrained")
    return [figure.add_subplot(down, across, at + 1) for at in range(count)]
