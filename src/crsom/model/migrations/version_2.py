"""From format version 2 to version 3."""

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


def from_version_2(estimator: str, settings: State, state: State) -> State:
    """Rename some keys, and write out the novelty scale and the kind of predictor."""
    state = _renamed(state)
    state["unit_counts"] = [_with_reach(counts) for counts in state["unit_counts"]]
    if state["network"]["kind"] == "reasons":
        state["network"]["encoder"]["predictor"]["kind"] = "ensemble"
    if state["clustering"]:
        state["clustering"] |= {"kind": "districts", "names": {}, "stabilities": None}
    return state | {"related": [], "choices": []}


def _renamed(state: Any) -> Any:
    """Rename the keys at every depth. A column of numbers goes on blanking censored cells."""
    if isinstance(state, dict):
        added = {"reads_limits": False} if {"kind", "decimal", "fraction"} <= state.keys() else {}
        return {_RENAMED.get(name, name): _renamed(value) for name, value in state.items()} | added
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
