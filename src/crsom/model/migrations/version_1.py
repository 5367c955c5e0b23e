"""From format version 1 to version 2."""

from typing import Any

import numpy as np

State = dict[str, Any]


def from_version_1(estimator: str, settings: State, state: State) -> State:
    layers = state.get("landings_") or [
        (state["unit_hits_"], state["distances_"], state.get("colours_"))
    ]
    network = {"kind": "kohonen", "grid": state["geometry_"], "weights": state["weights_"]}
    if estimator.startswith("Map"):
        network |= _default(settings, state)
    elif estimator != "SOM":
        network |= {
            "kind": "restricted",
            "grids": state.get("geometries_", [state["geometry_"]]),
            "shown": state.get("depth_", 0),
            "sizes": state["sizes_"],
            "squared": settings.get("squared", False),
            "link": {"RRBFClassifier": "sigmoids", "SRRBFClassifier": "softmax"}.get(
                estimator, "reconstruction"
            ),
            "rates": state["auto_rates_"],
            "ranges": state.get("ranges_"),
            "colours": [colours for *_, colours in layers if colours is not None],
        }
    target = None
    if estimator.endswith("Classifier"):
        target = {"kind": "classification", "names": [], "labels": state["classes_"]}
        counts = state.get("class_counts_", [0, 0])
        target |= {
            "unlabelled": settings.get("unlabelled"),
            "rarer": int(counts[1] <= counts[0]),
            "positive": int(counts[1] <= counts[0]),
            "threshold": 0.5,
        }
    elif estimator == "MapRegressor":
        target = {"kind": "regression", "names": [], "shape": state["target_scale_"].shape[1:]}
        target["unknown"] = []
    return {
        "encoding": _encoding(state["encoding_"]),
        "network": network,
        "target": target,
        "history": state["history_"],
        "censuses": [{"hits": hits, "distances": own, "fresh": None} for hits, own, _ in layers],
        "explainer": None,
        "importances": state.get("feature_importances_"),
        "clustering": None,
        "n_clusters": None,
        "grouped": False,
        "profile": None,
    }


def _encoding(encoding: State) -> State:
    old, scaling, columns = encoding["columns"], encoding["scaling"], []
    for name, kind in zip(old["names"], old["kinds"], strict=True):
        forms: dict[str, State] = {
            "number": {"decimal": None, "unit": "", "fraction": False, "size": None},
            "date": {"day_first": None, "points": False, "held_as": "dates", "latest": None},
            "identifier or free text": {"kind": "id", "missing": []},
        }
        category = {"kind": "category", "levels": old["categories"].get(name, [])}
        category |= {"indicated": None, "quoted": True}
        columns.append({"name": name, "kind": kind} | forms.get(kind, category))
    return {
        "schema": {"columns": columns, "named": old["named"]},
        "scaling": {
            "terms": scaling["terms"],
            "limit": 3.0 if scaling["soft"] else None,
            "gain": scaling["gain"],
        },
        "derived": [],
        "gapped": encoding["gapped"],
        "shares": encoding["shares"],
    }


def _default(settings: State, state: State) -> State:
    """Its encoder is kept as it is, and only its map can learn more."""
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
        head = {"scale": scale, "bounds": bounds, "logarithmic": False}
        units = {"kind": "regression", "head": head}
    else:
        _, drawn, shares = state["class_shares_"]
        head = {"counts": state["class_counts_"], "shares": shares}
        units = {"kind": "classification", "head": head, "drawn": drawn}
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
