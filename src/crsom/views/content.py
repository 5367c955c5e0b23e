"""Everything that the page's scripts draw, as plain containers and arrays."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from crsom.data.rows import sample_positions
from crsom.evaluate.thresholds import output_word, sweep, two_classes
from crsom.lattice.search import Search
from crsom.study.cluster_summaries import ClusterSummary, cluster_summaries
from crsom.study.explained_rows import Contributions
from crsom.study.findings import Study
from crsom.study.frames import class_hits
from crsom.views import explanations, geometry, names, palette
from crsom.views.extract import MOST_COLUMNS, Extract, suspects
from crsom.views.framing import Framing
from crsom.views.layers import SMALL_MAPS, Series, column_series, home_ground, layers, row_facts

_ANIMATED_ROWS = 1_500


def content(
    study: Study, framing: Framing, extract: Extract, *, with_rows: bool
) -> tuple[dict[str, Any], list[str]]:
    """The page's data, and notes on anything that it samples."""
    index, cells = extract.index, extract.cells
    winner = study.evaluation.fitted.placement.winner[index]
    columns = column_series(study, cells, winner, cells.values if with_rows else None)
    columns = [extract.spelled(column) for column in columns]
    facts = row_facts(study, index) if with_rows else {}
    facts |= {key: extract.spelled(facts[key]) for key in facts if key.startswith("label")}
    explained = explanations.explain(study, extract, with_rows=with_rows)
    clusters = cluster_summaries(study)
    moving = sample_positions(int(np.sum(index < study.rows.count)) * with_rows, _ANIMATED_ROWS)
    page = {
        "role": study.role,
        "target": study.target.output_names[0],
        "task": "classes" if study.classifies else "values" if study.predicts else "clusters",
        "atChance": study.evaluation.at_chance,
        "crossValidated": study.shown_role == "out-of-fold",
        "flatters": bool(study.evaluation.flaw) or not study.evaluation.unseen.all(),
        "palette": _palette(),
        "grid": _grid(study),
        "territories": _territories(study, clusters),
        "clusters": _clusters(study, clusters, None if with_rows else explained, columns),
        "changes": _changes(study),
        "risk": _risk(study),
        "outputWord": output_word(
            study.evaluation, "risk" if two_classes(study.evaluation) else "probability"
        ),
        "units": _units(study),
        "layers": [_drawable(layer) for layer in layers(study, index, facts)],
        "columns": columns,
        "relevance": _relevance(study, columns),
        "reasons": explained
        and explanations.reasons(study, extract, explained, columns, with_rows),
        "spectrum": None if framing.image_shape else explanations.spectrum(study, extract, columns),
        "confusion": _confusion(study),
        "history": {name: np.array(curve) for name, curve in study.model.history.items()},
        "image": _image(study, framing, columns),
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
            "moving": moving,
        }
    return page, _caveats(study, framing, extract, explained, with_rows)


def _caveats(
    study: Study,
    framing: Framing,
    extract: Extract,
    explained: Contributions | None,
    with_rows: bool,
) -> list[str]:
    notes, held = [], len(extract.index)
    if len(study.relevance) > MOST_COLUMNS and not framing.image_shape:
        notes.append(f"The page holds the {MOST_COLUMNS:,} most relevant columns only.")
    if with_rows and held < study.rows.total:
        notes.append(
            f"To stay small, the page shows a sample: {held:,} of {study.rows.total:,} rows. Scores and "
            "clusters count them all; selections and downloads hold only the sample."
        )
    if with_rows and explained and len(explained.index) < held:
        notes.append(f"To save time, reasons were worked out for {len(explained.index):,} rows.")
    return notes


def _rows(study: Study, index: np.ndarray) -> dict[str, Any]:
    winner, position = study.evaluation.placement.winner, study.evaluation.placement.position
    parts = np.split(index, [np.searchsorted(index, study.rows.count)])  # each is seen by itself
    spots = np.vstack([geometry.scattered(study.grid, winner[at], position[at]) for at in parts])
    return {
        "x": spots[:, 0].round(3),
        "y": spots[:, 1].round(3),
        "unit": winner[index],
        "trained": index >= study.rows.count,
        "cell": study.confusion.cell[index] if study.confusion else None,
        "totals": [study.rows.count, study.rows.total - study.rows.count],
    }


def _drawable(holder: dict[str, Any]) -> dict[str, Any]:
    """A layer or frame, with its ground's outlines as SVG paths."""
    if "outlines" not in (ground := holder["ground"] or {}):
        return holder
    curve = "{:.2f} {:.2f}Q{:.2f} {:.2f} {:.2f} {:.2f}".format
    paths = [
        "".join(
            "M" + "L".join(curve(*c) for c in loop.reshape(-1, 6).tolist()) + "Z" for loop in own
        )
        for own in ground["outlines"]
    ]
    return holder | {"ground": ground | {"outlines": paths}}


def _palette() -> dict[str, Any]:
    colours = {str(at): pair for at, pair in enumerate(palette.COLOURS)}
    colours |= {"quiet": palette.QUIET, "alarm": palette.ALARM}
    shapes = ["M" + "L".join(f"{x:.2f} {y:.2f}" for x, y in s) + "Z" for s in palette.SHAPES]
    return {"colours": colours, "ramps": palette.RAMPS, "shapes": shapes}


def _grid(study: Study) -> dict[str, Any]:
    grid = study.grid
    pairs, ends = geometry.edges(grid)
    return {
        "x": grid.coordinates[:, 0],
        "y": grid.coordinates[:, 1].round(4),
        "columns": grid.columns,
        "corners": geometry.corners(grid).tolist(),
        "bounds": geometry.bounds(grid).tolist(),
        "pairs": pairs,
        "ends": ends.round(4),
    }


def _territories(study: Study, clusters: list[ClusterSummary]) -> dict[str, Any]:
    territories, count = study.territories, len(study.territories.names)
    listed = study.classifies and not two_classes(study.evaluation)
    haunts = geometry.enriched_units(territories) if listed else {}
    return {
        "names": territories.names,
        "styles": palette.territory_styles(study),
        "owner": territories.owner,
        "rival": territories.rival,
        "anchors": [anchor._asdict() for anchor in names.class_anchors(study, clusters)],
        "hearts": {
            str(own.territory): own.unit for own in geometry.anchors(study.grid, territories)[::-1]
        },
        "haunts": [{"territory": at, "units": units} for at, units in haunts.items()],
        "hits": np.bincount(study.territory[: study.rows.count], minlength=count),
        "traits": study.traits if listed else None,
    }


def _clusters(
    study: Study,
    clusters: list[ClusterSummary],
    explained: Contributions | None,
    columns: list[Series],
) -> dict[str, Any] | None:
    """With their mean reasons, if they are `explained` here: a page with rows finds its own."""
    if not clusters:
        return None
    listed = [asdict(own) | names.place_of(study, own)._asdict() for own in clusters]
    for own in listed if explained else ():
        assert explained
        inside = study.cluster[explained.index] == own["number"]
        own["reasons"] = explanations.mean_reasons(explained, inside, columns)
    named = names.names_clusters(study, clusters)
    return {"owner": study.unit_clusters, "listed": listed, "named": named}


def _changes(study: Study) -> list[dict[str, Any]]:
    """Only of new rows: a split by time or by group is meant to part unlike rows."""
    if len(study.rows.tables) > 1 or not study.rows.held_out:
        return []
    changed = study.changed_columns[["reason", "broken"]].rename(index=str)
    return changed.rename_axis("name").reset_index().to_dict("records")


def _risk(study: Study) -> dict[str, Any] | None:
    if not (target := two_classes(study.evaluation)):
        return None
    found = sweep(study.evaluation, target)._asdict()
    return found | {"positive": target.positive, "threshold": target.threshold}


def _units(study: Study) -> dict[str, Any]:
    own, winner = np.arange(study.rows.count), study.evaluation.placement.winner[: study.rows.count]
    labelled = study.class_names and study.rows.known[own].any()
    return {
        "hits": np.bincount(winner, minlength=study.grid.n_units),
        "confidence": study.territories.confidence,
        "classes": study.class_names if labelled else [],
        "styles": palette.class_styles(study),
        "classHits": class_hits(study, own, winner) if labelled else None,
    }


def _relevance(study: Study, columns: list[Series]) -> dict[str, Any]:
    place = {column["name"]: at for at, column in enumerate(columns) if column["used"]}
    ranked = study.relevance["relevance"].loc[lambda column: column.index.isin(place)]
    return {
        "order": [place[name] for name in ranked.index],
        "top": [] if study.evaluation.at_chance else ranked.head(SMALL_MAPS).tolist(),
    }


def _confusion(study: Study) -> dict[str, Any] | None:
    if (table := study.confusion) is None:
        return None
    return {"actual": table.actual, "predicted": table.predicted, "counts": table.counts}


def _image(study: Study, framing: Framing, columns: list[Series]) -> dict[str, Any] | None:
    if framing.image_shape is None:
        return None
    place = {column["name"]: at for at, column in enumerate(columns)}
    pixels = [place.get(name, -1) for name in study.model.encoding.schema.names]
    ends = np.array([columns[at].get("range", [0, 0]) for at in pixels if at >= 0])
    span = [ends.min(), np.quantile(ends[:, 1], 0.9)]
    return {"shape": [*framing.image_shape, 1][:3], "pixels": pixels, "range": span}


def _identifier(study: Study, framing: Framing, index: np.ndarray, columns: list[Series]) -> Series:
    for column in columns:
        if column["name"] == framing.id_column:
            return column
    labels = study.rows.index[index]
    name = str(labels.name or "row")
    if labels.dtype.kind in "iu" and np.abs(labels).max() < 2**53:
        return {"name": name, "kind": "number", "values": labels.to_numpy()}
    codes, levels = pd.factorize(labels.to_flat_index().map(str))
    return {"name": name, "kind": "text", "values": codes, "levels": levels.tolist()}


def _frames(study: Study, moving: np.ndarray) -> list[dict[str, Any]]:
    """The ground at each snapshot and, if any rows are `moving`, where they lay."""
    frames, moving = [], _stand_ins(study, moving)
    for snapshot in study.snapshots:
        frame = {"progress": snapshot.progress, "ground": home_ground(study, snapshot.model.model_)}
        if len(moving):
            placement = snapshot.model.locate(study.rows.tables[0].subset(moving))
            spots = geometry.scattered(study.grid, placement.winner, placement.position).round(2)
            frame |= {"x": spots[:, 0], "y": spots[:, 1]}
        frames.append(_drawable(frame))
    return frames


def _stand_ins(study: Study, moving: np.ndarray) -> np.ndarray:
    """A snapshot has seen the training rows, so each one follows a row that ends where it does."""
    if study.rows.held_out or not study.predicts or not len(moving):
        return moving
    ends = study.evaluation.fitted.placement.position[moving]
    return moving[Search(ends, ends.dtype).nearest(study.evaluation.placement.position[moving])[0]]
