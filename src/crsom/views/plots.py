"""Choosing a figure by its name, and finding axes for it."""

import math
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from crsom.errors import InputError, listing
from crsom.runtime.settings import check_choice
from crsom.study.findings import Study
from crsom.views import figures, reason_figures, score_figures
from crsom.views.fonts import find_fonts
from crsom.views.framing import Framing
from crsom.views.sheet import literal

# These kinds need only a study and one axes. Each is drawn by its module's function of that name.
_MODULES = {
    **dict.fromkeys(["territories", "markers", "u_matrix", "hits"], figures),
    **dict.fromkeys(["roc", "precision_recall", "gains", "calibration"], score_figures),
    **dict.fromkeys(["confusion", "predicted", "residuals", "learning", "survival"], score_figures),
    "relevance": reason_figures,
}


def plot(
    study: Study, framing: Framing, kind: str, ax: Any, columns: Any, rows: Any, towards: Any
) -> Any:
    """Implement `Report.plot`. `rows` are the sorted positions of any rows to explain."""
    check_choice("kind", kind, *_MODULES, "columns", "effect", "prototypes", "reasons")
    if kind == "columns":
        chosen = _columns(study, columns, 6 if ax is None else np.size(ax))
        figures.columns(study, axes := _axes(ax, len(chosen), 3.4), chosen)
    elif kind == "effect":
        if not study.predicts:
            raise InputError('The "effect" figure needs a model with a target.')
        chosen = _columns(study, columns, 1 if ax is None else np.size(ax))
        reason_figures.effect(study, axes := _axes(ax, len(chosen), 5.0, 0.75), chosen, towards)
    elif kind == "reasons":
        if rows is None or not study.predicts:
            raise InputError('The "reasons" figure needs a model with a target, and row=.')
        reason_figures.reasons(study, (axes := _axes(ax, 1, 6.4, 0.6))[0], rows)
    elif kind == "prototypes":
        if not framing.image_shape:
            raise InputError('The "prototypes" figure needs explore(..., image_shape=).')
        figures.prototypes(study, (axes := _axes(ax, 1, 6.0))[0], framing.image_shape)
    else:
        getattr(_MODULES[kind], kind)(study, (axes := _axes(ax, 1, 6.0))[0])
    for panel in axes:
        find_fonts(panel)
    return axes[0] if len(axes) == 1 else np.array(axes)


def beside(sides: list[tuple[Study, Framing]], draws: list[Any], ax: Any) -> np.ndarray:
    """Call each of two `draws` with an `ax`, and head it by its study's title or else its model."""
    axes, names = _axes(ax, 2, 5.4), [framing.title for _, framing in sides]
    if names[0] == names[1]:
        names = [study.evaluation.estimator_name for study, _ in sides]
    for draw, side, name in zip(draws, axes, names, strict=True):
        draw(ax=side)
        heading = f"{literal(name, 50)}\n{side.get_title('left')}"
        side.set_title(heading, loc="left", fontsize="medium", fontweight="bold")
        find_fonts(side)
    return np.array(axes)


def save_map(study: Study, path: Path, *, with_rows: bool) -> None:
    figure = Figure((6.4, 6.4), layout="constrained")
    figures.territories(study, figure.subplots(), with_rows=with_rows)
    find_fonts(figure)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # find_fonts has warned
        figure.savefig(path, dpi=200, bbox_inches="tight")


def _columns(study: Study, requested: Any, most: int) -> list[str]:
    """Check the `requested` columns or, without any, choose the `most` relevant ones."""
    kinds = study.model.encoding.kinds
    used = [name for name, kind in kinds.items() if kind != "ignored"]
    if requested is None:
        mappable = [name for name in used if kinds[name] != "text"]
        return study.leading.index.intersection(mappable or used, sort=False)[:most].tolist()
    chosen = [str(name) for name in np.ravel(requested)]
    if absent := set(chosen) - set(used):
        raise InputError(f"The model does not read {listing(absent)}. It reads {listing(used)}.")
    return chosen


def _axes(ax: Any, count: int, side: float, aspect: float = 0.95) -> list[Any]:
    """The first `count` of the caller's axes, or new ones that are each `side` inches wide."""
    if ax is not None:
        if np.size(ax) < count:
            raise InputError(f"This figure needs {count} axes, and ax has {np.size(ax)}.")
        return list(np.ravel(ax)[:count])
    from matplotlib import pyplot

    across, down = min(count, 3), math.ceil(count / 3)
    figure = pyplot.figure(figsize=(side * across, side * down * aspect), layout="constrained")
    return [figure.add_subplot(down, across, at + 1) for at in range(count)]
