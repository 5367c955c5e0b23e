"""The name plates of clusters and classes on a figure's map."""

import textwrap
from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import Bbox

from crsom.study.cluster_table import ClusterDescription
from crsom.study.findings import Study
from crsom.views import names, sheet
from crsom.views.sheet import INK, literal
from crsom.wording import counted

_BOX = {"boxstyle": "round,pad=0.3,rounding_size=0.6", "fc": "white", "ec": "none", "alpha": 0.9}
_STYLE: dict[str, Any] = {"ha": "center", "va": "center", "zorder": 5, "color": INK, "bbox": _BOX}
# The font size of a cluster's name, and about how wide and high a character then is, in points.
_FONT_SIZE, _CHAR_WIDTH, _LINE_HEIGHT = 7, 4.3, 8.6
# A cluster must be this many characters wide to carry its full name.
_MIN_CHARS = 16
# The key under the map lists at most this many clusters, in lines of this many characters.
_MAX_KEYED, _KEY_WIDTH = 12, 100


def write(ax: Axes, study: Study) -> None:
    """Write the names on a map. One that does not fit goes in a key under it, by its number."""
    clusters = study.main_clusters
    size = "small" if len(study.territories.names) <= 12 else "x-small"
    classes = sheet.distinct_literals(study.territories.names, 20)
    for anchor in names.class_anchors(study, clusters):
        ax.text(anchor.x, anchor.y, classes[anchor.territory], size=size, weight="bold", **_STYLE)
    if not names.names_clusters(study, clusters):
        return
    if study.predicts:  # otherwise the ground already outlines the clusters
        sheet.borders(ax, study.grid, study.unit_clusters, alpha=0.35, lw=0.6, zorder=2.2)
    cell, keyed = sheet.cell_points(ax), []
    places = [names.place_of(study, cluster) for cluster in clusters]
    # Every cluster starts with just its number, and then grows as far as the others allow.
    boxes = [_box(ax, p, [str(c.number)], cell) for c, p in zip(clusters, places, strict=True)]
    for at, (cluster, place) in enumerate(zip(clusters, places, strict=True)):
        for lines in _forms(cluster, int(place.width * cell / _CHAR_WIDTH)):
            boxes[at] = box = _box(ax, place, lines, cell)
            if sum(map(box.overlaps, boxes)) == 1:  # it overlaps only itself
                break
        x, y = box.get_points().mean(axis=0)
        ax.text(x, y, _paragraph(lines), size=_FONT_SIZE, **_STYLE)
        if len(lines) == 1:
            keyed.append(f"{_title(cluster)}: {cluster.name}")
    _key(ax, keyed)


def _paragraph(lines: list[str]) -> str:
    """Names are never cut, since a part of a rule would be true of other rows."""
    return "\n".join(literal(line, len(line)) for line in lines)


def _title(cluster: ClusterDescription) -> str:
    facts = " · ".join(filter(None, [cluster.outcome, counted(cluster.rows, "row")]))
    return f"[{cluster.number}] {facts}"


def _forms(cluster: ClusterDescription, width: int) -> Iterator[list[str]]:
    """Yield ever shorter plates for a cluster that is `width` characters wide on the map."""
    if width >= _MIN_CHARS:
        wrap = textwrap.TextWrapper(width + _MIN_CHARS // 2, break_long_words=False).wrap
        yield [_title(cluster), *wrap(cluster.name)]
    if 2 * width >= len(short := f"[{cluster.number}] {cluster.outcome}"):
        yield [short]
    yield [f"[{cluster.number}]"]


def _box(ax: Axes, place: names.Place, lines: list[str], cell: float) -> Bbox:
    """The box that these lines would fill at `place`, moved if need be to lie within the map."""
    width, height = (max(map(len, lines)) + 1) * _CHAR_WIDTH, (len(lines) + 0.5) * _LINE_HEIGHT
    half = np.array([width, height]) / cell / 2
    low, high = np.sort([ax.get_xlim(), ax.get_ylim()]).T
    middle = np.clip([place.x, place.y], low + half, high - half)
    return Bbox([middle - half, middle + half])


def _key(ax: Axes, lines: list[str]) -> None:
    if len(lines) > _MAX_KEYED:
        lines = [*lines[:_MAX_KEYED], f"and {counted(len(lines) - _MAX_KEYED, 'more cluster')}"]
    if lines:
        under = "axes fraction", ax.get_legend() or ax
        wrapped = [part for line in lines for part in textwrap.wrap(line, _KEY_WIDTH)]
        key = ax.annotate(_paragraph(wrapped), (0, 0), (0, -4), under, "offset points")
        key.set(va="top", size=_FONT_SIZE, color=INK, linespacing=1.5)
