"""What is written on a map, and where: its clusters, and any classes that they do not name."""

from typing import NamedTuple

import numpy as np

from crsom.study.cluster_table import ClusterDescription
from crsom.study.findings import Study
from crsom.views import geometry

# Among many classes, more clusters than this would bury the classes' cluster names.
_MAX_BESIDE_CLASSES = 8


class Place(NamedTuple):
    """The anchor of a cluster's name, and how many units wide the cluster is there."""

    x: float
    y: float
    unit: int
    width: float


def place_of(study: Study, cluster: ClusterDescription) -> Place:
    units, centres = study.unit_clusters == cluster.number, study.grid.coordinates
    x, y, unit = geometry.deepest_point(study.grid, units)
    return Place(x, y, unit, float(np.count_nonzero(units & (centres[:, 1] == centres[unit, 1]))))


def shows_classes(study: Study) -> bool:
    """Whether the map is divided into classes, as opposed to showing a risk or a value."""
    return study.classifies and not study.risk_target


def names_clusters(study: Study, clusters: list[ClusterDescription]) -> bool:
    """Whether the first map carries the clusters' names, rather than just the classes'."""
    return bool(clusters) and not (shows_classes(study) and len(clusters) > _MAX_BESIDE_CLASSES)


def class_anchors(study: Study, clusters: list[ClusterDescription]) -> list[geometry.Anchor]:
    """Anchors for the classes that are not already named as some cluster's outcome."""
    if not shows_classes(study):
        return []
    named = {cluster.leader for cluster in clusters} if names_clusters(study, clusters) else set()
    anchors = geometry.anchors(study.grid, study.territories)
    return [anchor for anchor in anchors if anchor.territory not in named]
