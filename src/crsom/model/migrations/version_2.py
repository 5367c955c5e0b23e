"""From format version 2 to version 3."""

import math
from typing import Any

import numpy as np

from crsom.model.migrations.version_1 import State

# Each field's key in version 2, and its key in version 3.
_RENAMED = {
    "asked": "split_features",
    "censuses": "unit_counts",
    "ensemble": "predictor",
    "head": "objective",
    "watched": "monitored",
}
# For each kind of column, the new fields with which it goes on being read as it was in training.
_COLUMN_FIELDS: dict[str, State] = {
    "number": {"reads_limits": False},
    "date": {"in_utc": True, "century_end": None},
    "duration": {"in_hours": None},
}


def from_version_2(estimator: str, settings: State, state: State) -> State:
    """Rename some keys, and write out whatever version 2 left to its code."""
    state = _renamed(state)
    state["encoding"] |= {"column_factors": None, "cosine": False, "monotone": {}, "stand_ins": {}}
    schema = state["encoding"]["schema"]
    schema["guesses"] = []
    for column in schema["columns"]:
        column |= _COLUMN_FIELDS.get(column["kind"], {})
    for derived in state["encoding"]["derived"]:
        derived |= {"reads_digits": False} if derived["kind"] == "words" else {}
    if (target := state["target"]) and target["kind"] == "regression":
        target["unknown"] = [target["unknown"]] * math.prod(target["shape"])
        target["unit"] = ""
    state["unit_counts"] = [_with_reach(counts) for counts in state["unit_counts"]]
    if profile := state["profile"]:
        # Uninformative values were not counted. If all are taken to be so, none raises an alarm.
        counts = profile["training"]
        counts["beyond"] = np.vstack([counts["beyond"], counts["rows"] - counts["gaps"]])
    if state["network"]["kind"] == "reasons":
        state["network"]["encoder"]["predictor"] |= {"kind": "ensemble", "trend": None}
    if state["clustering"]:
        state["clustering"] |= {"kind": "districts", "names": {}, "stabilities": None}
    state["fitted_with"] = ["groups"] * state.pop("grouped")
    return state | {"related": [], "choices": [], "spread": None}


def _renamed(state: Any) -> Any:
    """Rename the keys at every depth."""
    if isinstance(state, dict):
        return {_RENAMED.get(name, name): _renamed(value) for name, value in state.items()}
    return [_renamed(item) for item in state] if isinstance(state, list) else state


def _with_reach(counts: State) -> State:
    """Add the distance at which novelty is 1, as the release that wrote the file found it."""
    if counts["fresh"] is not None:
        return counts | {"reach": max(float(counts["fresh"][96]), 1e-12)}
    # Version 1 measured only its training rows, and set novelty by their 95th percentile. A
    # prototype of m rows is nearer to those than to fresh ones, by (m − 1) / (m + 1) when squared.
    distances, hits = counts["distances"], counts["hits"]
    rows = hits.sum() / np.count_nonzero(hits)
    fresh = np.append(distances[0], distances[:-1]) * np.sqrt((rows + 1) / max(rows - 1, 0.25))
    return counts | {"fresh": fresh, "reach": max(float(distances[95]), 1e-12)}
