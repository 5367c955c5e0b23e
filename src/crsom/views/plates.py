"""Marking the clusters and classes on a figure's map."""

import textwrap
from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import Bbox

from crsom.study.cluster_summaries import ClusterSummary, cluster_summaries
from crsom.study.findings import Study
from crsom.views import names, sheet
from crsom.views.sheet import INK, literal
from crsom.wording import counted

_BOX = {"boxstyle": "round,pad=0.3,rounding_size=0.6", "fc": "white", "ec": "none", "alpha": 0.9}
# In points: the size of a cluster's name, and about how wide and high that makes a character.
_SIZE, _WIDE, _HIGH = 7, 4.3, 8.6
_NARROWEST, _MOST_KEYED = 16, 12


def write(ax: Axes, study: Study) -> None:
    """A name that has no room on the map is keyed under it, by its cluster's number."""
    clusters = cluster_summaries(study)
    size = "small" if len(study.territories.names) <= 12 else "x-small"
    style: dict[str, Any] = {
        "ha": "center",
        "va": "center",
        "zorder": 5,
        "color": INK,
        "bbox": _BOX,
    }
    classes = sheet.told_apart(study.territories.names, 20)
    for anchor in names.class_anchors(study, clusters):
        ax.text(anchor.x, anchor.y, classes[anchor.territory], size=size, weight="bold", **style)
    if not names.names_clusters(study, clusters):
        return
    if study.predicts:  # other maps' clusters are their islands
        sheet.borders(ax, study.grid, study.unit_clusters, alpha=0.35, lw=0.6, zorder=2.2)
    cell, keyed = sheet.cell_points(ax), []
    places = [names.place_of(study, cluster) for cluster in clusters]
    boxes = [_box(ax, own, [str(c.number)], cell) for c, own in zip(clusters, places, strict=True)]
    for at, (cluster, place) in enumerate(zip(clusters, places, strict=True)):
        forms = list(_forms(cluster, int(place.width * cell / _WIDE)))
        for lines in forms:
            boxes[at] = box = _box(ax, place, lines, cell)
            if sum(map(box.overlaps, boxes)) == 1:
                break
        x, y = box.get_points().mean(axis=0)
        ax.text(x, y, "\n".join(map(_whole, lines)), size=_SIZE, **style)
        if len(lines) == 1:
            keyed.append(f"{_title(cluster)}: {', '.join(cluster.marks) or cluster.name}")
    _key(ax, keyed)


def _whole(line: str) -> str:
    return literal(line, 110)


def _title(cluster: ClusterSummary) -> str:
    said = " · ".join(filter(None, [cluster.outcome, counted(cluster.rows, "row")]))
    return f"[{cluster.number}] {said}"


def _forms(cluster: ClusterSummary, room: int) -> Iterator[list[str]]:
    """The fullest first. `room` is its width on the map, in characters."""
    if room >= _NARROWEST:
        marks = [f"{mark}," for mark in cluster.marks[:-1]] + (cluster.marks[-1:] or [cluster.name])
        marks = "\n".join(marks).replace("\n…", " …").split("\n")
        wrap = textwrap.TextWrapper(room + _NARROWEST // 2, break_long_words=False).wrap
        yield [_title(cluster), *(line for mark in marks for line in wrap(mark))]
    if 2 * room >= len(short := f"[{cluster.number}] {cluster.outcome}"):
        yield [short]
    yield [f"[{cluster.number}]"]


def _box(ax: Axes, place: names.Place, lines: list[str], cell: float) -> Bbox:
    """Where these lines would lie, kept within the map."""
    half = np.array([(max(map(len, lines)) + 1) * _WIDE, (len(lines) + 0.5) * _HIGH]) / cell / 2
    low, high = np.sort([ax.get_xlim(), ax.get_ylim()]).T
    middle = np.clip([place.x, place.y], low + half, high - half)
    return Bbox([middle - half, middle + half])


def _key(ax: Axes, lines: list[str]) -> None:
    if len(lines) > _MOST_KEYED:
        lines = [*lines[:_MOST_KEYED], f"and {counted(len(lines) - _MOST_KEYED, 'more cluster')}"]
    if lines:
        text, under = "\n".join(map(_whole, lines)), ax.get_legend() or ax
        place: dict[str, Any] = {
            "xycoords": ("axes fraction", under),
            "textcoords": "offset points",
        }
        ax.annotate(
            text, (0, 0), (0, -4), va="top", size=_SIZE, color=INK, linespacing=1.5, **place
        )
