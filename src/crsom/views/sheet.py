"""Drawing a grid, its borders and its names on matplotlib axes."""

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

from crsom.lattice.grid import Grid
from crsom.views import geometry
from crsom.views.palette import COLOURS, RAMPS, SHAPES

INK, FAINT = "#1c2430", "#f1f3f5"


def literal(text: Any, most: int = 40) -> str:
    """A user's text, cut to fit, that matplotlib will not read as mathematics."""
    text = " ".join(str(text).split())
    return (text if len(text) <= most else text[: most - 1] + "…").replace("$", r"\$")


def told_apart(names: list[str], most: int) -> list[str]:
    """Each name as `literal` has it. Those that would then be alike lose their middle instead."""
    short = [literal(name, most) for name in names]
    for ending in most * 2 // 3, max(map(len, names), default=0):
        uses = Counter(short)
        short = [
            own if uses[own] == 1 else literal(_without_middle(name, most // 3, ending), len(name))
            for name, own in zip(names, short, strict=True)
        ]
    return short


def _without_middle(name: str, start: int, end: int) -> str:
    return name if len(name) <= start + end + 1 else f"{name[:start]}…{name[-end:]}"


def title(ax: Axes, text: str) -> None:
    ax.set_title(literal(text, 70), loc="left", fontsize="medium", fontweight="bold", color=INK)


def ramp(name: str) -> Colormap:
    return LinearSegmentedColormap.from_list(name, RAMPS[name]).with_extremes(bad=FAINT)


def look(style: tuple[int, int]) -> dict[str, Any]:
    """A style as matplotlib's `color` and `marker`."""
    outline = SHAPES[style[1]] * [1, -1]
    return {
        "color": COLOURS[style[0]][0],
        "marker": Path(outline[[*range(len(outline)), 0]], closed=True),
    }


def tints(styles: list[tuple[int, int]], codes: np.ndarray, strength: Any) -> np.ndarray:
    """(n, 3): the codes' colours, thinned with white to `strength`."""
    colours = to_rgba_array([COLOURS[colour][0] for colour, _ in styles])[codes, :3]
    return 1 - (1 - colours) * np.reshape(strength, (-1, 1))


def tiles(ax: Axes, grid: Grid, **paint: Any) -> PolyCollection:
    """One square or hexagon for each unit, on bare axes with the first row at the top."""
    outlines = grid.coordinates[:, None] + geometry.corners(grid)
    gap = min(0.6, 10 / max(grid.shape))
    cells = PolyCollection(list(outlines), edgecolors="white", linewidths=gap, **paint)
    ax.add_collection(cells)
    (left, top), (right, bottom) = geometry.bounds(grid)
    ax.set(xlim=(left - 0.1, right + 0.1), ylim=(bottom + 0.1, top - 0.1), aspect="equal")
    ax.set_axis_off()
    return cells


def islands(ax: Axes, grid: Grid, ground: dict[str, Any]) -> None:
    """Territories with rounded outlines, each of its units tinted by its strength."""
    tiles(ax, grid, facecolors="none")
    owner, cells = ground["values"].astype(int), grid.coordinates[:, None] + geometry.corners(grid)
    faces, seams = (
        tints(ground["styles"], owner, (0.04 + 0.27 * ground["strength"]) * k) for k in (1, 0.55)
    )
    for code, loops in enumerate(ground["outlines"]):
        if not loops:
            continue
        shore = Path.make_compound_path(*map(_curved, loops))
        own, colour = owner == code, look(ground["styles"][code])["color"]
        ax.add_patch(PathPatch(shore, fc=np.median(faces[own], axis=0), ec="none"))
        land = PolyCollection(
            list(cells[own]), facecolors=faces[own], edgecolors=seams[own], lw=0.5
        )
        line = PathPatch(shore, fc="none", ec=colour, lw=4.6, alpha=0.75, zorder=1.5)
        for artist in (ax.add_collection(land), ax.add_patch(line)):
            artist.set_clip_path(shore, ax.transData)
        ax.add_patch(PathPatch(shore, fc="none", ec="white", lw=2.8, zorder=1.6))


def _curved(loop: np.ndarray) -> Path:
    codes = [Path.LINETO, Path.CURVE3, Path.CURVE3] * len(loop)
    return Path([*loop.reshape(-1, 2), loop[0, 0]], [Path.MOVETO, *codes[1:], Path.CLOSEPOLY])


def heat(
    ax: Axes,
    grid: Grid,
    values: np.ndarray,
    colours: str,
    span: Any = None,
    alpha: float = 1,
    dots: Any = (),
) -> Any:
    """Tiles coloured by `values`. Returns their colour bar, which is that of any `dots` too."""
    span = geometry.ranges(values[:, None], 0.01)[:, 0] if span is None else span
    tiles(ax, grid, array=values, cmap=ramp(colours), clim=tuple(span), alpha=alpha)
    return key(ax, colours, span, np.append(values, dots))


def key(ax: Axes, colours: str, span: Any, values: Any = ()) -> Any:
    """A colour bar beside the axes. An end is pointed if some `values` lie beyond it."""
    scale = ScalarMappable(Normalize(*span), ramp(colours))
    beyond = np.less(values, span[0]).any() + 2 * np.greater(values, span[1]).any()
    extend = ["neither", "min", "max", "both"][beyond]
    bar = ax.figure.colorbar(scale, cax=ax.inset_axes((1.03, 0.2, 0.035, 0.6)), extend=extend)
    bar.outline.set_visible(False)
    bar.ax.tick_params(labelsize="small", length=0)
    return bar


def borders(ax: Axes, grid: Grid, owner: np.ndarray, **line: Any) -> None:
    pairs, ends = geometry.edges(grid)
    between = ends[owner[pairs[:, 0]] != owner[pairs[:, 1]]]
    style: dict[str, Any] = {"colors": INK, "lw": 0.7, "capstyle": "round"} | line
    ax.add_collection(LineCollection(list(between), **style))


def cell_points(ax: Axes) -> float:
    """About how wide one unit will be on paper, in points."""
    ax.apply_aspect()
    return 72 * ax.bbox.width / ax.figure.dpi / abs(np.diff(ax.get_xlim())[0])


def legend(ax: Axes, labels: list[str], looks: list[dict[str, Any]]) -> None:
    """A key under the map, of at most 40 entries."""
    labels = told_apart(labels[:40], 24)
    across = int(np.clip(64 // (max(map(len, labels), default=0) + 6), 1, 9))
    drawn = ax.legend(
        [Line2D([], [], linestyle="", markersize=7, **entry) for entry in looks[:40]],
        ["-"] * len(labels),
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        ncols=across,
        frameon=False,
        fontsize="small",
        handletextpad=0.1,
        columnspacing=1,
    )
    # Set afterwards, since some versions of matplotlib drop a label that starts with "_".
    for text, label in zip(drawn.get_texts(), labels, strict=True):
        text.set_text(label)
