"""The figures of a map. Each draws on the axes that it is given."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from crsom.data.rows import sample_positions
from crsom.errors import InputError
from crsom.study.findings import Study
from crsom.study.frames import class_hits
from crsom.views import geometry, plates, sheet
from crsom.views.layers import home_ground
from crsom.views.palette import COLOURS, class_styles, level_styles
from crsom.views.series import Series, dot_classes
from crsom.views.sheet import FAINT, INK
from crsom.wording import counted, per

# A map draws a sample of at most this many rows.
_MAX_DOTS = 20_000


def markers(study: Study, ax: Axes) -> None:
    """Draw the papers' figure: a marker for each class, sized by hits, and × where classes mix."""
    shown, labels = study.evaluation.shown, study.class_names
    if not (labels and study.rows.known[shown].any()):
        raise InputError('The "markers" figure needs class labels: give y to explore.')
    hits = class_hits(study, shown, study.evaluation.shown_placement.winner)
    looks = [sheet.look(style) for style in class_styles(study)]
    sheet.tiles(ax, study.grid, facecolors=FAINT)
    cell, (x, y) = sheet.cell_points(ax), study.grid.coordinates.T
    # A marker is from 0.3 to 0.9 of a cell wide.
    areas = (cell * (0.3 + 0.6 * np.sqrt(hits / hits.max()))) ** 2
    ranks = np.argsort(np.argsort(-hits, axis=1), axis=1)
    for code, look in enumerate(looks):
        for rank in np.unique(ranks[hits[:, code] > 0, code]):  # small markers over large ones
            at = (hits[:, code] > 0) & (ranks[:, code] == rank)
            edge = {"edgecolors": "white", "linewidths": 0.4, "zorder": 2 + rank / len(looks)}
            ax.scatter(x[at], y[at], areas[at, code], **look, **edge)
    if (shared := np.count_nonzero(hits, axis=1) > 1).any():
        cross: dict[str, Any] = {"color": INK, "marker": "x"}
        ax.scatter(x[shared], y[shared], (0.35 * cell) ** 2, linewidths=0.8, zorder=4, **cross)
        labels, looks = [*labels, "shared"], [*looks, cross]
    sheet.legend(ax, labels, looks)
    sheet.title(ax, f"Winners of {_shown_rows(study)}")


def _shown_rows(study: Study) -> str:
    return counted(len(study.evaluation.shown), f"{study.shown_role} row")


def _ground(study: Study, ax: Axes) -> Series:
    """Draw the units in the colours of their predictions, and return that series."""
    grid, ground = study.grid, home_ground(study, study.model)
    # The colour bar is also the key to a regressor's dots.
    classes = dot_classes(study, shown := study.evaluation.shown)
    dots = np.array([]) if classes else study.rows.truth[shown, :1]
    if study.at_chance:
        sheet.tiles(ax, grid, facecolors=FAINT)
        if not classes:
            sheet.colour_bar(ax, "value", ground["range"], dots, ground["name"])
    elif "outlines" in ground:
        sheet.islands(ax, grid, ground)
    else:
        values, ramp, span = ground["values"], ground["ramp"], ground["range"]
        sheet.tiles(ax, grid, array=values, cmap=sheet.ramp(ramp), clim=tuple(span))
        label = ground["name"] + per(study.period)
        bar = sheet.colour_bar(ax, ramp, span, np.append(values, dots), label)
        if study.period > 1:
            bar.ax.yaxis.set_major_formatter(lambda rate, _: f"{study.period * rate:g}")
        sheet.borders(ax, grid, study.unit_clusters, colors="white", lw=3)
        if target := study.risk_target:
            bar.ax.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
            if target.threshold <= bar.vmax:
                bar.ax.axhline(target.threshold, color=INK, lw=1.6)
            sheet.borders(ax, grid, values >= target.threshold, lw=1.6, zorder=2.5)
    return ground


def territories(study: Study, ax: Axes, *, with_rows: bool = True) -> None:
    """Draw what the map predicts in each unit, with the rows and the names on top."""
    ground, n_shown = _ground(study, ax), len(study.evaluation.shown)
    enriched = geometry.enriched_units(study.territories) if "outlines" in ground else {}
    for code, units in enriched.items():
        colour = sheet.look(ground["styles"][code])["color"]
        sheet.borders(ax, study.grid, units, colors=colour, lw=1.4, ls=(0, (2, 2)), zorder=2)
    drawn = sample_positions(n_shown, _MAX_DOTS)
    if with_rows:
        _dots(study, ax, drawn, ground.get("range"))
    plates.write(ax, study)
    sample = f"{len(drawn):,} of " if with_rows and len(drawn) < n_shown else ""
    sheet.title(ax, f"{sample}{_shown_rows(study)}{_score_caption(study)}")


def _dots(study: Study, ax: Axes, drawn: np.ndarray, span: list[float] | None) -> None:
    placement, index = study.evaluation.shown_placement, study.evaluation.shown[drawn]
    known, truth = study.rows.known[index], study.rows.truth[index]
    x, y = geometry.scattered(study.grid, placement.winner[drawn], placement.position[drawn]).T
    # Dots share about 20,000 square points of ink. Small ones have no outline, and a great many are
    # rasterized to keep vector files small.
    area = float(np.clip(20_000 / len(index), 7, 80))
    style: dict[str, Any] = {"edgecolors": "white", "linewidths": 0.5 * (area > 25), "zorder": 3}
    style["rasterized"] = len(index) > 5_000
    ax.scatter(x[~known], y[~known], area / 2, color=COLOURS[-1][0], **style)
    if (classes := dot_classes(study, index)) and known.any():
        looks, truth = list(map(sheet.look, classes["styles"])), classes["values"]
        for code in np.argsort(-np.bincount(truth[known].astype(int))):  # rare classes on top
            # matplotlib fits every marker in one box, which would shrink the pointed ones.
            scale = (np.abs(looks[code]["marker"].vertices).max() / 1.3) ** 2
            if (target := study.risk_target) and code == target.positive:
                scale *= 2.4  # the positive rows matter most, and may be few
            ax.scatter(x[truth == code], y[truth == code], area * scale, **looks[code], **style)
        sheet.legend(ax, classes["levels"], looks)
    elif known.any():
        style |= {"edgecolors": f"{INK}80", "linewidths": 0.25, "cmap": sheet.ramp("value")}
        dots = ax.scatter(x[known], y[known], area / 1.7, truth[known, 0], **style)
        dots.set_clim(*(span or geometry.ranges(truth[known, 0])))


def _score_caption(study: Study) -> str:
    """The end of a title that starts with the rows: what their score comes to."""
    if not (scores := study.evaluation.scores):
        return ""
    if study.evaluation.leakage_reason and scores.cross_validated:
        return f", which flatter {study.subject}"
    if scores.undecided:
        return ": too few to tell from chance"
    if not scores.beats_chance:
        return ": no better than chance"
    score, chance = (scores.spell(scores.main[key]) for key in ("model", "chance"))
    return f": {scores.measure_name} {score}" + (f" (chance {chance})" if study.classifies else "")


def columns(study: Study, axes: list[Axes], chosen: list[str]) -> None:
    """Draw component planes: the typical value of each chosen column in each unit."""
    grid, (cells, typical) = study.grid, study.typical_values()
    for ax, name in zip(axes, chosen, strict=True):
        plane = typical[:, (at := cells.names.index(name))]
        if cells.kinds[at] == "text":
            raise InputError(f"Column {name!r} is free text, which has no typical value to map.")
        if at in cells.levels:
            present = ~np.isnan(plane)
            shown, codes = np.unique(np.where(present, plane, -1), return_inverse=True)
            styles, strength = level_styles(len(shown)), 0.8 * present
            sheet.tiles(ax, grid, facecolors=sheet.tints(styles, codes % len(styles), strength))
            looks = [{"color": COLOURS[colour][0], "marker": "s"} for colour, _ in styles]
            first = int(shown[0] < 0)  # units without a value get no entry in the legend
            sheet.legend(ax, cells.spell(at, shown[first:]).tolist(), looks[first:])
        else:
            bar = sheet.heat(ax, grid, plane, "value", geometry.ranges(cells.values[:, at]))
            if cells.kinds[at] == "date":
                ticks = np.linspace(bar.vmin, bar.vmax, 3)
                bar.set_ticks(ticks, labels=cells.spell(at, ticks).strftime("%Y-%m-%d"))
        _finish_map(study, ax, name if len(name) < 30 else name[:29] + "…")


def _finish_map(study: Study, ax: Axes, title: str) -> None:
    """Draw the borders of the territories, or of a risk map's clusters, and the title."""
    if study.territories.claimed:
        owner = study.unit_clusters if study.risk_target else study.territories.owner
        sheet.borders(ax, study.grid, owner)
    sheet.title(ax, title)


def u_matrix(study: Study, ax: Axes) -> None:
    distances = study.model.network.u_matrix
    sheet.heat(ax, study.grid, distances, "heat", geometry.ranges(distances, 0.01))
    _finish_map(study, ax, "U-matrix: distance to neighbouring prototypes")


def hits(study: Study, ax: Axes) -> None:
    counts = study.hits(study.evaluation.shown_placement.winner)
    bar = sheet.heat(ax, study.grid, np.where(counts, counts, np.nan), "heat", (0, counts.max()))
    bar.set_ticks(MaxNLocator(5, integer=True))
    _finish_map(study, ax, f"Hits of {_shown_rows(study)}")


def prototypes(study: Study, ax: Axes, shape: tuple[int, ...]) -> None:
    """Draw each unit as a picture: its prototype if that is in pixels, or else its typical row."""
    grid, network, encoding = study.grid, study.model.network, study.model.encoding
    (cells, typical), names = study.typical_values(), encoding.schema.names
    places = pd.Index(cells.names).get_indexer(names)
    pixels = typical[:, places]
    if network.has_codebook:
        pixels = encoding.decode(network.prototypes).reindex(columns=names).to_numpy(float)
    # The first 200 rows are enough to find the range of the pixels.
    low, high = np.nanpercentile(cells.values[:200, places], [0.5, 99.5])
    pictures = np.clip(np.nan_to_num((pixels - low) / (high - low or 1)), 0, 1)
    _ground(study, ax)
    # One mosaic, with a clear margin around each picture, is far quicker to draw than many images.
    # `step` is the number of its pixels from one unit to the next.
    height, width = shape[:2]
    step = np.ceil(max(height, width) * (1.4 if grid.hexagonal else 1.12))
    (left, top), (right, bottom) = geometry.bounds(grid)
    mosaic = np.zeros((int((bottom - top) * step) + 1, int((right - left) * step) + 1, 4), "f4")
    starts = np.rint((grid.coordinates - [left, top]) * step - [width / 2, height / 2]).astype(int)
    pictures = pictures.reshape(grid.n_units, height, width, -1)
    for (x, y), picture in zip(starts, pictures, strict=True):
        # A picture of one channel is drawn as dark ink, with its values as the opacity.
        patch = mosaic[y : y + height, x : x + width]
        patch[..., 3] = 1 if picture.shape[2] == 3 else picture[..., 0]
        patch[..., :3] = picture if picture.shape[2] == 3 else 0.1
    extent = (left, left + mosaic.shape[1] / step, top + mosaic.shape[0] / step, top)
    ax.imshow(mosaic, extent=extent, zorder=2)
    sheet.title(ax, "Prototypes" if network.has_codebook else "Each unit's typical row")
