"""What is written on a map, and where: its clusters, and any classes that they do not name."""

from typing import NamedTuple

import numpy as np

from crsom.evaluate.thresholds import two_classes
from crsom.study.cluster_summaries import ClusterSummary
from crsom.study.findings import Study
from crsom.views import geometry

# Among many classes, more clusters than this would bury the classes' own names.
_MOST_BESIDE_CLASSES = 8


class Place(NamedTuple):
    """A cluster's heart, and how many units wide the cluster is there."""

    x: float
    y: float
    unit: int
    width: float


def place_of(study: Study, cluster: ClusterSummary) -> Place:
    units, spots = study.unit_clusters == cluster.number, study.grid.coordinates
    x, y, unit = geometry.heart(study.grid, units)
    return Place(x, y, unit, float(np.count_nonzero(units & (spots[:, 1] == spots[unit, 1]))))


def names_clusters(study: Study, clusters: list[ClusterSummary]) -> bool:
    """Whether the first map carries the clusters' names, rather than just the classes'."""
    many = study.classifies and not two_classes(study.evaluation)
    return bool(clusters) and not (many and len(clusters) > _MOST_BESIDE_CLASSES)


def class_anchors(study: Study, clusters: list[ClusterSummary]) -> list[geometry.Anchor]:
    """Places for the classes that no cluster names by its outcome. A map of risk needs none."""
    if not study.classifies or two_classes(study.evaluation):
        return []
    named = {own.leader for own in clusters} if names_clusters(study, clusters) else set()
    anchors = geometry.anchors(study.grid, study.territories)
    return [anchor for anchor in anchors if anchor.territory not in named]
