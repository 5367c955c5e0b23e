"""From format version 1 to version 2. Every key here is spelled as those two formats spell it."""

from typing import Any

import numpy as np

State = dict[str, Any]


def from_version_1(estimator: str, settings: State, state: State) -> State:
    """Rearrange an estimator's fitted attributes, which version 1 saved, as a model's state."""
    if not (layers := state.get("landings_")):
        layers = [(state["unit_hits_"], state["distances_"], state.get("colours_"))]
    network = {"kind": "kohonen", "grid": state["geometry_"], "weights": state["weights_"]}
    if estimator.startswith("Map"):
        network |= _mixture_network(settings, state)
    elif estimator != "SOM":
        links = {"RRBFClassifier": "sigmoids", "SRRBFClassifier": "softmax"}
        network |= {
            "kind": "restricted",
            "grids": state.get("geometries_", [state["geometry_"]]),
            "shown": state.get("depth_", 0),
            "sizes": state["sizes_"],
            "squared": settings.get("squared", False),
            "link": links.get(estimator, "reconstruction"),
            "rates": state["auto_rates_"],
            "ranges": state.get("ranges_"),
            "colours": [colours for *_, colours in layers if colours is not None],
        }
    counts = [{"hits": hits, "distances": each, "fresh": None} for hits, each, _ in layers]
    return dict.fromkeys(["explainer", "clustering", "n_clusters", "profile"]) | {
        "encoding": _encoding(state["encoding_"]),
        "network": network,
        "target": _target(estimator, settings, state),
        "history": state["history_"],
        "censuses": counts,
        "importances": state.get("feature_importances_"),
        "grouped": False,
    }


def _target(estimator: str, settings: State, state: State) -> State | None:
    if estimator == "MapRegressor":
        shape = state["target_scale_"].shape[1:]
        return {"kind": "regression", "names": [], "shape": shape, "unknown": []}
    if not estimator.endswith("Classifier"):
        return None
    counts = state.get("class_counts_", [0, 0])
    rarer, unlabelled = int(counts[1] <= counts[0]), settings.get("unlabelled")
    target = {"kind": "classification", "names": [], "labels": state["classes_"]}
    return target | {"unlabelled": unlabelled, "rarer": rarer, "positive": rarer, "threshold": 0.5}


def _encoding(encoding: State) -> State:
    old, scaling, columns = encoding["columns"], encoding["scaling"], []
    for name, kind in zip(old["names"], old["kinds"], strict=True):
        forms: dict[str, State] = {
            "number": {"decimal": None, "unit": "", "fraction": False, "size": None},
            "date": {"day_first": None, "points": False, "held_as": "dates", "latest": None},
            "identifier or free text": {"kind": "id", "missing": [""]},
        }
        category = {"kind": "category", "levels": old["categories"].get(name, [])}
        category |= {"indicated": None, "quoted": True}
        columns.append({"name": name, "kind": kind} | forms.get(kind, category))
    limit = 3.0 if scaling["soft"] else None
    return {
        "schema": {"columns": columns, "named": old["named"]},
        "scaling": {"terms": scaling["terms"], "limit": limit, "gain": scaling["gain"]},
        "derived": [],
        "gapped": encoding["gapped"],
        "shares": encoding["shares"],
    }


def _mixture_network(settings: State, state: State) -> State:
    """Convert version 1's default network. Its encoder is frozen, so only its map learns more."""
    old = dict(state["weights_"])
    weights = {name: old.pop(name) for name in ("prototypes", "values", "table")}
    sharpness, encoder = float(old.pop("sharpness")[0]), None
    if "linear" in old:
        linear, unused = old.pop("linear"), ("spreads", "noise", "sketch", "sketch_gains")
        layers = {name: array for name, array in old.items() if name not in unused}
        layers["offset"] = np.zeros(linear.shape[1], np.float32)
        encoder = {"perceptron": {"weights": layers}, "linear": linear}
    if "target_scale_" in state:
        scale = state["target_scale_"].reshape(2, -1)
        bounds = np.finfo(float).max * np.array([[-1], [1]]).repeat(scale.shape[1], axis=1)
        objective = {"scale": scale, "bounds": bounds, "logarithmic": False}
        units = {"kind": "regression", "head": objective}
    else:
        _, drawn, shares = state["class_shares_"]
        objective = {"counts": state["class_counts_"], "shares": shares}
        units = {"kind": "classification", "head": objective, "drawn": drawn}
        units["compactness"] = settings["compactness"]
    return {
        "kind": "mixture",
        "weights": weights,
        "units": units,
        "sharpness": sharpness,
        "temperature": state["temperature_"],
        "encoder": encoder,
        "blur": 0.45,
    }
