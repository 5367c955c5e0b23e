"""What the figures share: text, the frame of a chart, and a grid with its borders and its key."""

import re
from collections import Counter
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import Colormap, LinearSegmentedColormap, Normalize, to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from crsom.data.rows import sample_positions
from crsom.explain.effects import along_values
from crsom.lattice.grid import Grid
from crsom.views import geometry
from crsom.views.palette import COLOURS, QUIET, RAMPS, SHAPES

#: The colour of text and lines, and that of empty tiles and grid lines.
INK, FAINT = "#1c2430", "#f1f3f5"
#: The style of a reference line, such as the one for chance.
GUIDE: dict[str, Any] = {"color": QUIET[0], "linestyle": ":", "linewidth": 1.2, "zorder": 1}
#: A chart draws a sample of at most this many rows.
MOST_DOTS = 3_000
# A longer legend would dwarf the map.
_MAX_LEGEND_ENTRIES = 40


def literal(text: Any, most: int = 40) -> str:
    """Cut a user's text to `most` characters, and keep matplotlib from reading it as mathtext."""
    # A control character would make an SVG file ill-formed.
    text = re.sub("[\0-\x1f\x7f-\x9f\ufffe\uffff]", "\ufffd", " ".join(str(text).split()))
    return (text if len(text) <= most else text[: most - 1] + "…").replace("$", r"\$")


def distinct_literals(names: list[str], most: int) -> list[str]:
    """Apply `literal` to each name. Names that would then be equal lose their middle instead."""
    short = [literal(name, most) for name in names]
    # The second pass keeps the whole of any names that are still equal.
    for ending in most * 2 // 3, max(map(len, names), default=0):
        uses = Counter(short)
        short = [
            cut if uses[cut] == 1 else literal(_without_middle(name, most // 3, ending), len(name))
            for name, cut in zip(names, short, strict=True)
        ]
    return short


def _without_middle(name: str, start: int, end: int) -> str:
    return name if len(name) <= start + end + 1 else f"{name[:start]}…{name[-end:]}"


def title(ax: Axes, text: str) -> None:
    ax.set_title(literal(text, 90), loc="left", size="medium", weight="bold", color=INK, wrap=True)


def finish_chart(ax: Axes, heading: str, x_label: str, y_label: str = "", **legend: Any) -> None:
    """Give a chart of lines or dots its title, labels, grid and legend."""
    ax.set(xlabel=x_label, ylabel=y_label, axisbelow=True)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(color=FAINT)
    ax.legend(frameon=False, fontsize="small", title_fontsize="small", **legend)
    title(ax, heading)


def dots_and_means(ax: Axes, x: np.ndarray, y: np.ndarray, spell: Any = np.asarray) -> None:
    """Draw some rows as dots, and the mean of y along x as a line."""
    shown, means = sample_positions(len(x), MOST_DOTS), along_values(x, y)
    alpha = float(np.clip(20 / np.sqrt(len(shown)), 0.25, 0.8))
    ax.scatter(spell(x[shown]), y[shown], 9, COLOURS[0][0], alpha=alpha, linewidths=0)
    ax.plot(spell(means.value), means.contribution, color=INK, lw=1.6, label="mean of similar rows")


def ramp(name: str) -> Colormap:
    return LinearSegmentedColormap.from_list(name, RAMPS[name]).with_extremes(bad=FAINT)


def look(style: tuple[int, int]) -> dict[str, Any]:
    """A style as matplotlib's `color` and `marker`."""
    outline = SHAPES[style[1]] * [1, -1]
    return {"color": COLOURS[style[0]][0], "marker": Path([*outline, outline[0]], closed=True)}


def tints(styles: list[tuple[int, int]], codes: np.ndarray, strength: Any) -> np.ndarray:
    """(n, 3): the codes' colours, mixed with white so that `strength` of each remains."""
    colours = to_rgba_array([COLOURS[colour][0] for colour, _ in styles])[codes, :3]
    return 1 - (1 - colours) * np.reshape(strength, (-1, 1))


def tiles(ax: Axes, grid: Grid, **paint: Any) -> None:
    """Draw a square or a hexagon for each unit, on bare axes with the first row at the top."""
    outlines = grid.coordinates[:, None] + geometry.corners(grid)
    gap = min(0.6, 10 / max(grid.shape))
    ax.add_collection(PolyCollection(list(outlines), edgecolors="white", linewidths=gap, **paint))
    (left, top), (right, bottom) = geometry.bounds(grid)
    ax.set(xlim=(left - 0.1, right + 0.1), ylim=(bottom + 0.1, top - 0.1), aspect="equal")
    ax.set_axis_off()


def islands(ax: Axes, grid: Grid, ground: dict[str, Any]) -> None:
    """Draw territories with rounded outlines, and tint each of their units by its strength."""
    tiles(ax, grid, facecolors="none")
    owner, cells = ground["values"].astype(int), grid.coordinates[:, None] + geometry.corners(grid)
    styles, tint = ground["styles"], 0.04 + 0.27 * ground["strength"]
    faces, seams = tints(styles, owner, tint), tints(styles, owner, tint * 0.55)
    loops = geometry.outlines(grid, owner, len(styles))
    for code in np.unique(owner):
        outline = Path.make_compound_path(*map(_curved, loops[code]))
        units, colour = owner == code, look(styles[code])["color"]
        # This patch fills the gaps where the rounded outline cuts across other units' corners.
        ax.add_patch(PathPatch(outline, fc=np.median(faces[units], axis=0), ec="none"))
        fill = PolyCollection(list(cells[units]), fc=faces[units], ec=seams[units], lw=0.5)
        line = PathPatch(outline, fc="none", ec=colour, lw=4.6, alpha=0.75, zorder=1.5)
        for artist in (ax.add_collection(fill), ax.add_patch(line)):
            artist.set_clip_path(outline, ax.transData)
        ax.add_patch(PathPatch(outline, fc="none", ec="white", lw=2.8, zorder=1.6))


def _curved(loop: np.ndarray) -> Path:
    codes = [Path.LINETO, Path.CURVE3, Path.CURVE3] * len(loop)
    return Path([*loop.reshape(-1, 2), loop[0, 0]], [Path.MOVETO, *codes[1:], Path.CLOSEPOLY])


def heat(ax: Axes, grid: Grid, values: np.ndarray, colours: str, span: Any) -> Any:
    """Draw tiles that are coloured by `values`, and return their colour bar."""
    tiles(ax, grid, array=values, cmap=ramp(colours), clim=tuple(span), alpha=1)
    return colour_bar(ax, colours, span, values)


def colour_bar(ax: Axes, colours: str, span: Any, values: Any, label: str = "") -> Any:
    """Draw a colour bar beside the axes. An end is pointed if some `values` lie beyond it."""
    scale = ScalarMappable(Normalize(*span), ramp(colours))
    beyond = np.less(values, span[0]).any() + 2 * np.greater(values, span[1]).any()
    extend = ["neither", "min", "max", "both"][beyond]
    bar = ax.figure.colorbar(scale, cax=ax.inset_axes((1.03, 0.2, 0.035, 0.6)), extend=extend)
    bar.set_label(literal(label), size="small")
    bar.outline.set_visible(False)
    bar.ax.tick_params(labelsize="small", length=0)
    return bar


def borders(ax: Axes, grid: Grid, owner: np.ndarray, **line: Any) -> None:
    """Draw a line between every two units whose owners differ."""
    pairs, ends = geometry.edges(grid)
    between = ends[owner[pairs[:, 0]] != owner[pairs[:, 1]]]
    style: dict[str, Any] = {"colors": INK, "lw": 0.7, "capstyle": "round"} | line
    ax.add_collection(LineCollection(list(between), **style))


def cell_points(ax: Axes) -> float:
    """About how wide one unit will be on paper, in points."""
    ax.apply_aspect()
    return 72 * ax.bbox.width / ax.figure.dpi / abs(np.diff(ax.get_xlim())[0])


def legend(ax: Axes, labels: list[str], looks: list[dict[str, Any]]) -> None:
    """Draw a legend under the map, in as many columns as fit into about 64 characters."""
    labels, looks = distinct_literals(labels[:_MAX_LEGEND_ENTRIES], 24), looks[:_MAX_LEGEND_ENTRIES]
    n_columns = int(np.clip(64 // (max(map(len, labels), default=0) + 6), 1, 9))
    handles = [Line2D([], [], linestyle="", markersize=7, **entry) for entry in looks]
    place: dict[str, Any] = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "ncols": n_columns}
    style: dict[str, Any] = {"fontsize": "small", "handletextpad": 0.1, "columnspacing": 1}
    drawn = ax.legend(handles, ["-"] * len(labels), frameon=False, **place, **style)
    # The labels are set afterwards, since some versions of matplotlib drop any that start with "_".
    for text, label in zip(drawn.get_texts(), labels, strict=True):
        text.set_text(label)
