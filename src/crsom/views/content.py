"""Everything that the page's scripts draw, as plain containers and arrays."""

from typing import Any

import numpy as np
import pandas as pd

from crsom.data.rows import sample_positions
from crsom.evaluate.thresholds import output_word, sweep
from crsom.lattice.search import Search
from crsom.networks.reason_map import ReasonMap
from crsom.predictors.spread import COVERAGE
from crsom.study.findings import Study
from crsom.study.frames import class_hits
from crsom.views import explanations, geometry, names, palette, series, tables
from crsom.views.extract import Extract, suspects
from crsom.views.layers import home_ground, layers

# The animation of training moves at most this many rows.
_ANIMATED_ROWS = 1_500
# The page reads these attributes of a confusion matrix.
_CONFUSION = "actual", "predicted", "counts"


def content(extract: Extract) -> dict[str, Any]:
    """Return the page's data, whose types are in `static/data/types.js`."""
    study, index, image_shape = extract.study, extract.index, extract.framing.image_shape
    evaluation, confusion = study.evaluation, study.confusion
    facts = series.row_facts(study, index) if extract.with_rows else {}
    facts |= {key: extract.spelled(facts[key]) for key in facts if key.startswith("label")}
    if study.main_clusters and not image_shape:
        tables.add_profile(extract)
    n_explored = int(np.sum(index < study.rows.count))
    moving = sample_positions(n_explored if extract.with_rows else 0, _ANIMATED_ROWS)
    # The default network's history is that of one member, and says nothing of how its map formed.
    history = {} if isinstance(study.model.network, ReasonMap) else study.model.history
    return {
        "role": study.role,
        "subject": study.subject,
        "targets": series.output_names(study),
        "weighted": study.is_weighted,
        "rateUnit": study.rate_unit,
        "coverage": COVERAGE,
        "total": study.rows.total,
        "task": "classes" if study.classifies else "values" if study.predicts else "clusters",
        "atChance": study.chance_clause,
        "crossValidated": study.shown_role == "out-of-fold",
        "flatters": bool(evaluation.leakage_reason) or not evaluation.unseen.all(),
        "scores": _scores(study),
        "groups": tables.group_scores(study),
        "weakSpots": [spot._asdict() for spot in study.weak_spots],
        "palette": _palette(),
        "grid": _grid(study),
        "territories": _territories(study),
        "clusters": tables.clusters(extract),
        "survival": tables.survival(study),
        "changes": _changes(study),
        "risk": _risk(study),
        "outputWord": output_word(evaluation),
        "units": _units(study),
        "layers": list(layers(study, index, facts)),
        "columns": extract.columns,
        "relevance": _relevance(study, extract.places),
        "reasons": extract.explained and explanations.reasons(extract, extract.explained),
        "spectrum": None if image_shape else explanations.spectrum(extract),
        "confusion": confusion and {key: getattr(confusion, key) for key in _CONFUSION},
        "history": {name: np.array(curve) for name, curve in history.items()},
        "image": image_shape and _image(extract, image_shape),
        "frames": _frames(study, index[moving]),
        "rows": _rows(extract) | {"facts": facts, "moving": moving} if extract.with_rows else None,
    }


def _scores(study: Study) -> dict[str, Any] | None:
    """The main score beside its baselines or, if there is none, the drift of new rows."""
    if scores := study.evaluation.scores:
        bars = {key: [score, scores.spell(score)] for key, score in scores.main.dropna().items()}
        return {"title": f"{scores.how} {scores.measure_name}", "bars": bars}
    return {"drift": study.drift, "novel": study.novel_share} if study.role == "new" else None


def _rows(extract: Extract) -> dict[str, Any]:
    study, index, flagged = extract.study, extract.index, suspects(extract.study)
    winner, position, count = study.winner, study.evaluation.placement.position, study.rows.count
    # The explored rows and the training rows can each be shown alone, so each set is spread alone.
    sets = index[index < count], index[index >= count]
    dots = np.vstack([geometry.scattered(study.grid, winner[at], position[at]) for at in sets])
    listed = np.searchsorted(index, flagged[np.isin(flagged, index)])
    return {
        "x": dots[:, 0].round(3),
        "y": dots[:, 1].round(3),
        "unit": winner[index],
        "trained": index >= count,
        "cell": study.confusion.cell[index] if study.confusion else None,
        "totals": [count, study.rows.total - count],
        "id": _identifier(extract),
        "suspects": {"count": len(flagged), "rows": listed.tolist()},
        "turns": explanations.turns(extract),
    }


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
        sweep(study.evaluation, target, weights)
        for weights in (np.ones(study.rows.total), study.rows.weights.astype(float))
    )
    # With these, the page gives shares by weight beside its counts of rows.
    counts["weighted"] = weighted if study.is_weighted else None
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


def _relevance(study: Study, places: dict[str, int]) -> dict[str, Any]:
    def on_page(names: Any) -> list[int]:
        return [places[name] for name in names if name in places]

    top = study.leading[study.leading.index.isin(places)].head(series.SMALL_MAPS)
    return {
        "order": on_page(study.relevance.index),
        "leading": on_page(study.leading.index),
        "top": [] if study.at_chance else top.tolist(),
        "related": [on_page([name, *others]) for name, others in study.related.items()],
    }


def _image(extract: Extract, shape: tuple[int, ...]) -> dict[str, Any]:
    place = {column["name"]: at for at, column in enumerate(extract.columns)}
    pixels = [place.get(name, -1) for name in extract.study.model.encoding.schema.names]
    ends = np.array([extract.columns[at].get("range", [0, 0]) for at in pixels if at >= 0])
    # The brightest tenth of the pixels may saturate, so that a few do not dim every picture.
    span = [ends.min(), np.quantile(ends[:, 1], 0.9)]
    return {"shape": [*shape, 1][:3], "pixels": pixels, "range": span}


def _identifier(extract: Extract) -> series.Series:
    """The series that names the rows: the user's id column, or else the index."""
    for column in extract.columns:
        if column["name"] == extract.framing.id_column:
            return column
    labels = extract.study.rows.index[extract.index]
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
        frames.append(frame)
    return frames
