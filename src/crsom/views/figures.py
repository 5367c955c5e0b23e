"""The figures, each drawn on the axes that it is given."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from crsom.data.rows import sample_positions
from crsom.errors import InputError
from crsom.evaluate.thresholds import two_classes
from crsom.lattice.unit_summaries import typical_values
from crsom.study.findings import Study
from crsom.study.frames import class_hits
from crsom.views import geometry, plates, sheet
from crsom.views.layers import Series, home_ground
from crsom.views.palette import COLOURS, QUIET, class_styles, level_styles
from crsom.views.sheet import FAINT, INK, literal
from crsom.wording import counted

_MOST_DOTS = 20_000


def markers(study: Study, ax: Axes) -> None:
    """The papers' figure: a marker for each class, sized by wins, and × where classes share."""
    if not (study.class_names and study.rows.known[study.evaluation.shown].any()):
        raise InputError('The "markers" figure needs class labels: give y to explore.')
    hits = class_hits(study, study.evaluation.shown, study.evaluation.shown_placement.winner)
    looks = [sheet.look(style) for style in class_styles(study)]
    sheet.tiles(ax, study.grid, facecolors=FAINT)
    cell, (x, y) = sheet.cell_points(ax), study.grid.coordinates.T
    sizes = (cell * (0.3 + 0.6 * np.sqrt(hits / hits.max()))) ** 2
    ranks = np.argsort(np.argsort(-hits, axis=1), axis=1)
    for code, look in enumerate(looks):
        for rank in np.unique(ranks[hits[:, code] > 0, code]):  # small markers over large ones
            at = (hits[:, code] > 0) & (ranks[:, code] == rank)
            edge = {"edgecolors": "white", "linewidths": 0.4, "zorder": 2 + rank / len(looks)}
            ax.scatter(x[at], y[at], sizes[at, code], **look, **edge)
    shared, labels = np.count_nonzero(hits, axis=1) > 1, study.class_names
    if shared.any():
        cross: dict[str, Any] = {"color": INK, "marker": "x"}
        ax.scatter(x[shared], y[shared], (0.35 * cell) ** 2, linewidths=0.8, zorder=4, **cross)
        labels, looks = [*labels, "shared"], [*looks, cross]
    sheet.legend(ax, labels, looks)
    sheet.title(ax, f"Winners of {_rows(study)}")


def _rows(study: Study) -> str:
    return counted(len(study.evaluation.shown), f"{study.shown_role} row")


def _ground(study: Study, ax: Axes) -> Series:
    ground = home_ground(study, study.model)
    dots = np.array([]) if study.class_names else study.rows.truth[study.evaluation.shown, :1]
    if study.evaluation.at_chance:
        sheet.tiles(ax, study.grid, facecolors=FAINT)
        if not study.class_names:  # the key to the dots
            bar = sheet.key(ax, "value", ground["range"], dots)
            bar.set_label(literal(ground["name"]), size="small")
    elif "outlines" in ground:
        sheet.islands(ax, study.grid, ground)
    else:
        values = ground["values"]
        bar = sheet.heat(ax, study.grid, values, ground["ramp"], ground["range"], 0.7, dots)
        bar.set_label(literal(ground["name"]), size="small")
        sheet.borders(ax, study.grid, study.unit_clusters, colors="white", lw=3)
        if target := two_classes(study.evaluation):
            bar.ax.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
            if target.threshold <= bar.vmax:
                bar.ax.axhline(target.threshold, color=INK, lw=1.6)
            sheet.borders(ax, study.grid, values >= target.threshold, lw=1.6, zorder=2.5)
    return ground


def territories(study: Study, ax: Axes, *, with_rows: bool = True) -> None:
    """What the map predicts in each unit, with the rows in question and the names on top."""
    ground = _ground(study, ax)
    landless = geometry.enriched_units(study.territories) if "outlines" in ground else {}
    for code, units in landless.items():
        colour = sheet.look(ground["styles"][code])["color"]
        sheet.borders(
            ax, study.grid, units, colors=colour, lw=1.4, linestyles=(0, (2, 2)), zorder=2
        )
    drawn = sample_positions(len(study.evaluation.shown), _MOST_DOTS)
    if with_rows:
        _dots(study, ax, drawn, ground.get("range"))
    plates.write(ax, study)
    sheet.title(ax, _caption(study, len(drawn if with_rows else study.evaluation.shown)))


def _dots(study: Study, ax: Axes, drawn: np.ndarray, span: list[float] | None) -> None:
    placement, index = study.evaluation.shown_placement, study.evaluation.shown[drawn]
    known = study.rows.known[index]
    x, y = geometry.scattered(study.grid, placement.winner[drawn], placement.position[drawn]).T
    size = float(np.clip(20_000 / len(index), 7, 80))
    dots: dict[str, Any] = {"edgecolors": "white", "linewidths": 0.5 * (size > 25), "zorder": 3}
    dots["rasterized"] = len(index) > 5_000
    ax.scatter(x[~known], y[~known], size / 2, color=COLOURS[-1][0], **dots)
    if study.class_names and known.any():
        codes, looks = study.rows.truth[index], [sheet.look(style) for style in class_styles(study)]
        for code in np.argsort(-np.bincount(codes[known])):  # rare classes on top
            # matplotlib fits every marker in one box, which would shrink the pointed ones.
            box = (np.abs(looks[code]["marker"].vertices).max() / 1.3) ** 2
            if (target := two_classes(study.evaluation)) and code == target.positive:
                box *= 2.4  # the reader came for these, and they may be few
            ax.scatter(x[codes == code], y[codes == code], size * box, **looks[code], **dots)
        sheet.legend(ax, study.class_names, looks)
    elif known.any():
        values = study.rows.truth[index[known], 0]
        dots |= {"edgecolors": f"{INK}80", "linewidths": 0.25}
        marks = ax.scatter(x[known], y[known], size / 1.7, values, cmap=sheet.ramp("value"), **dots)
        marks.set_clim(*(span or geometry.ranges(values[:, None])[:, 0]))


def _caption(study: Study, drawn: int) -> str:
    rows = _rows(study) if drawn == len(study.evaluation.shown) else f"{drawn:,} of {_rows(study)}"
    if not (scores := study.evaluation.scores):
        return rows
    if study.evaluation.flaw and scores.cross_validated:
        return f"{rows}, which flatter the map"
    if scores.undecided:
        return f"{rows}: too few to tell from chance"
    if not scores.beats_chance:
        return f"{rows}: no better than chance"
    score, chance = (scores.spell(scores.main[key]) for key in ("model", "chance"))
    said = f"{rows}: {scores.measure_name} {score}"
    return f"{said} (chance {chance})" if study.classifies else said


def columns(study: Study, axes: list[Axes], chosen: list[str]) -> None:
    """The typical value of each chosen column in each unit."""
    cells = study.rows.cells(study.rows.sample)
    typical = typical_values(
        study.grid, study.evaluation.fitted.placement.winner[study.rows.sample], cells
    )
    for ax, name in zip(axes, chosen, strict=True):
        at = cells.names.index(name)
        if cells.kinds[at] == "text":
            raise InputError(f"Column {name!r} is free text, which has no typical value to map.")
        if at in cells.levels:
            present = ~np.isnan(typical[:, at])
            shown, codes = np.unique(np.where(present, typical[:, at], -1), return_inverse=True)
            looks = level_styles(len(shown))
            sheet.tiles(
                ax, study.grid, facecolors=sheet.tints(looks, codes % len(looks), 0.8 * present)
            )
            keys = [{"color": COLOURS[colour][0], "marker": "s"} for colour, _ in looks]
            first = int(shown[0] < 0)
            sheet.legend(ax, cells.spell(at, shown[first:]).tolist(), keys[first:])
        else:
            bar = sheet.heat(
                ax,
                study.grid,
                typical[:, at],
                "value",
                geometry.ranges(cells.values[:, [at]])[:, 0],
            )
            if cells.kinds[at] == "date":
                ticks = np.linspace(bar.vmin, bar.vmax, 3)
                bar.set_ticks(ticks, labels=cells.spell(at, ticks).strftime("%Y-%m-%d"))
        _outline(study, ax)
        sheet.title(ax, name if len(name) < 30 else name[:29] + "…")


def _outline(study: Study, ax: Axes) -> None:
    if study.territories.claimed:
        owner = study.unit_clusters if two_classes(study.evaluation) else study.territories.owner
        sheet.borders(ax, study.grid, owner)


def gaps(study: Study, ax: Axes) -> None:
    sheet.heat(ax, study.grid, study.model.network.u_matrix, "heat")
    _outline(study, ax)
    sheet.title(ax, "U-matrix: distance to neighbouring prototypes")


def hits(study: Study, ax: Axes) -> None:
    counts = np.bincount(study.evaluation.shown_placement.winner, minlength=study.grid.n_units)
    bar = sheet.heat(ax, study.grid, np.where(counts, counts, np.nan), "heat", (0, counts.max()))
    bar.set_ticks(MaxNLocator(5, integer=True))
    _outline(study, ax)
    sheet.title(ax, f"Hits of {_rows(study)}")


def learning(study: Study, ax: Axes) -> None:
    history = dict(study.model.history)
    epochs = history.pop("epoch", [])
    for at, (name, values) in enumerate(history.items()):
        line: dict[str, Any] = {
            "color": COLOURS[at][0],
            "linestyle": ["-", "--", ":", "-."][at % 4],
        }
        ax.plot(
            epochs,
            values,
            label=name.replace("_", " "),
            marker="o" if len(epochs) < 2 else "",
            **line,
        )
    ax.set_xlabel("epoch")
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(axis="y", color=FAINT)
    ax.legend(frameon=False)
    sheet.title(ax, "Learning curve, on training rows")


def relevance(study: Study, ax: Axes) -> None:
    top = study.relevance["relevance"].dropna().head(15)[::-1]
    ax.barh(
        range(len(top)),
        top,
        height=0.65,
        color=QUIET[0] if study.evaluation.at_chance else COLOURS[0][0],
    )
    ax.set_yticks(range(len(top)), sheet.told_apart(list(top.index), 30))
    ax.set_xlabel(
        "mean size of its contribution" if study.predicts else "variance that the map explains"
    )
    ax.spines[["top", "right", "left"]].set_visible(False)
    ax.tick_params(axis="y", length=0)
    said = (
        ": the map is at chance, so this is luck"
        if study.evaluation.at_chance
        else f", on {study.role} rows"
    )
    sheet.title(ax, f"Column relevance{said}")


def prototypes(study: Study, ax: Axes, shape: tuple[int, ...]) -> None:
    """Each unit as a picture: its prototype if it has one in pixels, or else its typical row."""
    grid, model, cells = study.grid, study.model, study.rows.cells(study.rows.sample)
    names = model.encoding.schema.names
    places = pd.Index(cells.names).get_indexer(names)
    if model.network.has_codebook:
        pixels = (
            model.encoding.decode(model.network.prototypes).reindex(columns=names).to_numpy(float)
        )
    else:
        pixels = typical_values(
            grid, study.evaluation.fitted.placement.winner[study.rows.sample], cells
        )[:, places]
    low, high = np.nanpercentile(cells.values[:200, places], [0.5, 99.5])
    pictures = np.clip(np.nan_to_num((pixels - low) / (high - low or 1)), 0, 1)
    _ground(study, ax)
    # One mosaic with a clear margin about each picture: far quicker than an image for each unit.
    height, width = shape[:2]
    step = np.ceil(max(height, width) * (1.4 if grid.hexagonal else 1.12))
    (left, top), (right, bottom) = geometry.bounds(grid)
    mosaic = np.zeros(
        (int((bottom - top) * step) + 1, int((right - left) * step) + 1, 4), np.float32
    )
    starts = np.rint((grid.coordinates - [left, top]) * step - [width / 2, height / 2]).astype(int)
    for (across, down), picture in zip(
        starts, pictures.reshape(-1, height, width, len(names) // (height * width)), strict=True
    ):
        patch = mosaic[down : down + height, across : across + width]
        patch[..., 3] = 1 if picture.shape[2] == 3 else picture[..., 0]
        patch[..., :3] = picture if picture.shape[2] == 3 else 0.1
    extent = (left, left + mosaic.shape[1] / step, top + mosaic.shape[0] / step, top)
    ax.imshow(mosaic, extent=extent, zorder=2)
    sheet.title(ax, "Prototypes" if model.network.has_codebook else "Each unit's typical row")
