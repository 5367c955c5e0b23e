"""Writing a whole model as an ONNX file."""

import json
from typing import Any

import numpy as np

from crsom.clusters.partition import Partition
from crsom.clusters.rule_tree import RuleTree
from crsom.model.queries import clustering_of
from crsom.model.state import Model
from crsom.monitoring.novelty import cell_novelty
from crsom.monitoring.values import LARGEST
from crsom.onnx.features import add_inputs
from crsom.onnx.graph import Graph
from crsom.onnx.networks import Match, traced
from crsom.onnx.rules import traced_leaves
from crsom.onnx.tensor import Tensor
from crsom.runtime.files import PathLike, replacing
from crsom.tasks import Classes, Target, Values


def write_onnx(model: Model, title: str, path: PathLike, coverage: float) -> None:
    """Trace the model into a graph of this `title`, and write that to a file."""
    graph, profile = Graph(model.encoding.schema.names), model.profile
    assert profile
    features, monitored, exported = add_inputs(model.encoding, profile.monitored, graph)
    tree, barred, cluster = clustering_of(model), None, None
    if isinstance(tree, RuleTree):
        root = np.isnan(features[:, 0]).astype(np.int64)  # No feature is NaN, so this is all zeros.
        zone, leaf = (
            traced_leaves(tree, count, model.encoding.schema, exported, root)
            for count in (tree.zoned, tree.count)
        )
        barred = zone.rows_of(tree.foreign_units * 1.0)
        cluster = leaf.rows_of(np.argsort(tree.order))
    elif isinstance(tree, Partition):
        cluster = Match(tree.centres, features).winner.rows_of(tree.owners)
    match, position, outputs = traced(model.network, features, barred)
    cluster = match.winner.rows_of(tree.unit_clusters) if cluster is None else cluster
    results, metadata = _predicted(model.target, outputs) if model.target else ({}, {})
    novelty = match.distance / model.counts.reach
    novelty = np.maximum(novelty, cell_novelty(profile, np.clip(monitored, -LARGEST, LARGEST)))
    results |= {"position": position, "cluster": cluster.astype(np.int64), "novelty": novelty}
    if model.spread:
        ends = model.spread.ends(features, outputs, coverage)
        like = ends.like.reshape(-1, 2, *results["prediction"].shape[1:])
        results["interval"] = ends.apply("Reshape", [-1, *like.shape[1:]], like=like)
    for name, value in results.items():
        graph.output(name, value.name, value.like)
    with replacing(path) as scratch:
        scratch.write_bytes(graph.serialised(title, metadata))


def _predicted(target: Target, outputs: Any) -> tuple[dict[str, Tensor], dict[str, str]]:
    """Return the graph's outputs about the target, and metadata that names their columns."""
    if isinstance(target, Classes):
        # Numbers and booleans stay as they are. Any other labels are written as text.
        is_numeric = target.labels.dtype.kind in "biuf"
        labels = target.labels if is_numeric else np.array(target.class_names, object)
        results = {"prediction": target.chosen(outputs).rows_of(labels)}
        results["probabilities"] = outputs[:, target.sorter]
        return results, {"classes": json.dumps(labels[target.sorter].tolist())}
    assert isinstance(target, Values)
    like = target.predictions(outputs.like)
    prediction = outputs.apply("Reshape", [-1, *like.shape[1:]], like=like)
    return {"prediction": prediction}, {"targets": json.dumps(target.names)}
