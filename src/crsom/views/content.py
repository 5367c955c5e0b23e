"""Everything that the page's scripts draw, as plain containers and arrays."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from crsom.data.rows import sample_positions
from crsom.evaluate.thresholds import output_word, sweep
from crsom.lattice.search import Search
from crsom.networks.reason_map import ReasonMap
from crsom.predictors.spread import COVERAGE
from crsom.study.explained_rows import Contributions, within_budget
from crsom.study.findings import Study
from crsom.study.frames import class_hits
from crsom.views import explanations, geometry, names, palette, tables
from crsom.views.extract import MAX_COLUMNS, Extract, suspects
from crsom.views.framing import Framing
from crsom.views.layers import home_ground, layers
from crsom.views.series import (
    SMALL_MAPS,
    Series,
    column_series,
    is_weighted,
    output_names,
    row_facts,
)

# The animation of training moves at most this many rows.
_ANIMATED_ROWS = 1_500
# A page without rows holds only mean contributions, and this many rows are enough for those.
_AVERAGED_ROWS = 10_000
# The page reads these attributes of a confusion matrix.
_CONFUSION = "actual", "predicted", "counts"


def content(study: Study, framing: Framing, extract: Extract) -> tuple[dict[str, Any], list[str]]:
    """Return the page's data, and notes on whatever had to be sampled."""
    evaluation, index, with_rows = study.evaluation, extract.index, extract.with_rows
    columns = list(map(extract.spelled, column_series(study, index, extract.cells, with_rows)))
    facts = row_facts(study, index) if with_rows else {}
    facts |= {key: extract.spelled(facts[key]) for key in facts if key.startswith("label")}
    explained, reasons, confusion = None, None, study.confusion
    if study.model.explainer and not study.at_chance:  # At chance, reasons would be noise.
        limit = None if with_rows else _AVERAGED_ROWS
        explained = Contributions.of(evaluation, within_budget(evaluation, index, limit))
        reasons = explanations.reasons(study, extract, explained, columns)
    if study.main_clusters and not framing.image_shape:
        tables.add_profile(study, extract, columns)
    moving = sample_positions(int(np.sum(index < study.rows.count)) * with_rows, _ANIMATED_ROWS)
    # The default network's history is that of one member, and says nothing of how its map formed.
    history = {} if isinstance(study.model.network, ReasonMap) else study.model.history
    page = {
        "role": study.role,
        "subject": study.subject,
        "targets": output_names(study),
        "weighted": is_weighted(study),
        "rateUnit": study.rate_unit,
        "coverage": COVERAGE,
        "total": study.rows.total,
        "task": "classes" if study.classifies else "values" if study.predicts else "clusters",
        "atChance": study.chance_clause,
        "crossValidated": study.shown_role == "out-of-fold",
        "flatters": bool(evaluation.leakage_reason) or not evaluation.unseen.all(),
        "scores": _scores(study),
        "groups": tables.group_scores(study),
        "weakSpots": list(map(asdict, study.weak_spots)),
        "palette": _palette(),
        "grid": _grid(study),
        "territories": _territories(study),
        "clusters": tables.clusters(study, extract, explained, columns),
        "survival": tables.survival(study),
        "changes": _changes(study),
        "risk": _risk(study),
        "outputWord": output_word(evaluation),
        "units": _units(study),
        "layers": [_with_paths(layer) for layer in layers(study, index, facts)],
        "columns": columns,
        "relevance": _relevance(study, columns),
        "reasons": reasons,
        "spectrum": None if framing.image_shape else explanations.spectrum(study, extract, columns),
        "confusion": confusion and {key: getattr(confusion, key) for key in _CONFUSION},
        "history": {name: np.array(curve) for name, curve in history.items()},
        "image": framing.image_shape and _image(study, framing.image_shape, columns),
        "frames": _frames(study, index[moving]),
        "rows": None,
    }
    if with_rows:
        flagged = suspects(study)
        listed = np.searchsorted(index, flagged[np.isin(flagged, index)])
        page["rows"] = _rows(study, index) | {
            "id": _identifier(study, framing, index, columns),
            "facts": facts,
            "suspects": {"count": len(flagged), "rows": listed.tolist()},
            "turns": explanations.turns(study, framing, index),
            "moving": moving,
        }
    return page, _caveats(study, framing, extract, explained)


def _scores(study: Study) -> dict[str, Any] | None:
    """The main score beside its baselines or, if there is none, the drift of new rows."""
    if scores := study.evaluation.scores:
        bars = {key: [score, scores.spell(score)] for key, score in scores.main.dropna().items()}
        return {"title": f"{scores.how} {scores.measure_name}", "bars": bars}
    return {"drift": study.drift, "novel": study.novel_share} if study.role == "new" else None


def _caveats(
    study: Study, framing: Framing, extract: Extract, explained: Contributions | None
) -> list[str]:
    notes, total, n_rows = [], study.rows.total, len(extract.index)
    if len(study.relevance) > MAX_COLUMNS and not framing.image_shape:
        notes.append(f"The page holds the {MAX_COLUMNS:,} most relevant columns only.")
    if extract.with_rows and n_rows < total:
        notes.append(
            f"To stay small, the page shows a sample: {n_rows:,} of {total:,} rows. Scores and "
            "clusters count them all; selections and downloads hold only the sample."
        )
    if extract.with_rows and explained and len(explained.index) < n_rows:
        notes.append(f"To save time, reasons were worked out for {len(explained.index):,} rows.")
    return notes


def _rows(study: Study, index: np.ndarray) -> dict[str, Any]:
    winner, position, count = study.winner, study.evaluation.placement.position, study.rows.count
    # The explored rows and the training rows can each be shown alone, so each set is spread alone.
    sets = index[index < count], index[index >= count]
    dots = np.vstack([geometry.scattered(study.grid, winner[at], position[at]) for at in sets])
    return {
        "x": dots[:, 0].round(3),
        "y": dots[:, 1].round(3),
        "unit": winner[index],
        "trained": index >= count,
        "cell": study.confusion.cell[index] if study.confusion else None,
        "totals": [count, study.rows.total - count],
    }


def _with_paths(layer: dict[str, Any]) -> dict[str, Any]:
    """Return a layer or a frame with its ground's outlines turned into SVG paths."""
    if "outlines" not in (ground := layer["ground"] or {}):
        return layer
    paths = ["".join(map(_svg_loop, loops)) for loops in ground["outlines"]]
    return layer | {"ground": ground | {"outlines": paths}}


def _svg_loop(loop: np.ndarray) -> str:
    curve = "{:.2f} {:.2f}Q{:.2f} {:.2f} {:.2f} {:.2f}".format
    return "M" + "L".join(curve(*corner) for corner in loop.reshape(-1, 6).tolist()) + "Z"


def _palette() -> dict[str, Any]:
    colours = {str(at): pair for at, pair in enumerate(palette.COLOURS)}
    colours |= {"quiet": palette.QUIET, "alarm": palette.ALARM}
    shapes = ["M" + "L".join(f"{x:.2f} {y:.2f}" for x, y in s) + "Z" for s in palette.SHAPES]
    return {"colours": colours, "ramps": [palette.RAMPS, palette.DARK_RAMPS], "shapes": shapes}


def _grid(study: Study) -> dict[str, Any]:
    pairs, ends = geometry.edges(grid := study.grid)
    return {
        "x": grid.coordinates[:, 0],
        "y": grid.coordinates[:, 1].round(4),
        "columns": grid.columns,
        "corners": geometry.corners(grid).tolist(),
        "bounds": geometry.bounds(grid).tolist(),
        "pairs": pairs,
        "ends": ends.round(4),
    }


def _territories(study: Study) -> dict[str, Any]:
    territories, by_class = study.territories, names.shows_classes(study)
    enriched = geometry.enriched_units(territories) if by_class else {}
    anchors = geometry.anchors(study.grid, territories)
    return {
        "names": territories.names,
        "styles": palette.territory_styles(study),
        "owner": territories.owner,
        "rival": territories.rival,
        "anchors": [anchor._asdict() for anchor in names.class_anchors(study, study.main_clusters)],
        # In reverse, so that a territory keeps the anchor of its largest piece.
        "centres": {str(anchor.territory): anchor.unit for anchor in reversed(anchors)},
        "enriched": [{"territory": at, "units": units} for at, units in enriched.items()],
        "hits": np.bincount(study.territory[: study.rows.count], minlength=len(territories.names)),
        "traits": study.traits if by_class else None,
    }


def _changes(study: Study) -> list[dict[str, Any]]:
    """The drifted columns of new rows. The two sides of a split may be meant to differ."""
    if len(study.rows.tables) > 1 or not study.rows.held_out:
        return []
    changed = study.changed_columns[["reason", "broken"]].rename(index=str)
    return changed.rename_axis("name").reset_index().to_dict("records")


def _risk(study: Study) -> dict[str, Any] | None:
    if not (target := study.risk_target):
        return None
    counts, weighted = (
        sweep(study.evaluation, target, weights)._asdict()
        for weights in (np.ones(study.rows.total), study.rows.weights.astype(float))
    )
    # With these, the page gives shares by weight beside its counts of rows.
    counts["weighted"] = weighted if is_weighted(study) else None
    return counts | {"positive": target.positive, "threshold": target.threshold}


def _units(study: Study) -> dict[str, Any]:
    explored = np.arange(study.rows.count)
    labelled = study.class_names and study.rows.known[explored].any()
    return {
        "hits": study.hits(study.winner[explored]),
        "confidence": study.territories.confidence,
        "classes": study.class_names if labelled else [],
        "styles": palette.class_styles(study),
        "classHits": class_hits(study, explored, study.winner[explored]) if labelled else None,
    }


def _relevance(study: Study, columns: list[Series]) -> dict[str, Any]:
    place = {column["name"]: at for at, column in enumerate(columns) if column["used"]}
    order = [place[name] for name in study.relevance.index if name in place]
    leading = study.leading.loc[lambda column: column.index.isin(place)]
    return {
        "order": order,
        "leading": [place[name] for name in leading.index],
        "top": [] if study.at_chance else leading.head(SMALL_MAPS).tolist(),
        "related": [
            [place[x] for x in (name, *rest) if x in place] for name, rest in study.related.items()
        ],
    }


def _image(study: Study, shape: tuple[int, ...], columns: list[Series]) -> dict[str, Any]:
    place = {column["name"]: at for at, column in enumerate(columns)}
    pixels = [place.get(name, -1) for name in study.model.encoding.schema.names]
    ends = np.array([columns[at].get("range", [0, 0]) for at in pixels if at >= 0])
    # The brightest tenth of the pixels may saturate, so that a few do not dim every picture.
    span = [ends.min(), np.quantile(ends[:, 1], 0.9)]
    return {"shape": [*shape, 1][:3], "pixels": pixels, "range": span}


def _identifier(study: Study, framing: Framing, index: np.ndarray, columns: list[Series]) -> Series:
    """The series that names the rows: the user's id column, or else the index."""
    for column in columns:
        if column["name"] == framing.id_column:
            return column
    labels = study.rows.index[index]
    name = str(labels.name or "row")
    if labels.dtype.kind in "iu" and np.abs(labels).max() < 2**53:  # exact in JavaScript
        return {"name": name, "kind": "number", "values": labels.to_numpy()}
    codes, levels = pd.factorize(labels.to_flat_index().map(str))
    return {"name": name, "kind": "text", "values": codes, "levels": levels.tolist()}


def _frames(study: Study, moving: np.ndarray) -> list[dict[str, Any]]:
    """The animation of training: each snapshot's ground, and where the `moving` rows lay on it."""
    if study.predicts and not study.rows.held_out and len(moving):
        # Training rows end at their out-of-fold positions, but the snapshots have seen them. So
        # each row follows the path of the row that the fitted model puts nearest to that position.
        ends = study.evaluation.fitted.placement.position[moving]
        (nearest,) = Search(ends, ends.dtype).nearest(study.evaluation.placement.position[moving])
        moving = moving[nearest]
    frames = []
    for snapshot in study.snapshots:
        frame = {"progress": snapshot.progress, "ground": home_ground(study, snapshot.model.model_)}
        if len(moving):
            placement = snapshot.model.locate(study.rows.tables[0].subset(moving))
            dots = geometry.scattered(study.grid, placement.winner, placement.position)
            frame["x"], frame["y"] = dots.round(2).T
        frames.append(_with_paths(frame))
    return frames
