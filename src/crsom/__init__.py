"""Supervised self-organizing maps: one model that both predicts and draws the problem."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from crsom import datasets, metrics
    from crsom.errors import DataWarning, InputError
    from crsom.estimators.classifier import MapClassifier
    from crsom.estimators.regressor import MapRegressor
    from crsom.estimators.som import SOM
    from crsom.loading import load
    from crsom.report import Report, explore
    from crsom.rrbf import RRBFAutoencoder, RRBFClassifier, SRRBFClassifier
    from crsom.tables import read_table
    from crsom.workflow.mapping import map_table

__all__ = [
    "SOM",
    "DataWarning",
    "InputError",
    "MapClassifier",
    "MapRegressor",
    "RRBFAutoencoder",
    "RRBFClassifier",
    "Report",
    "SRRBFClassifier",
    "datasets",
    "explore",
    "load",
    "map_table",
    "metrics",
    "read_table",
]

# Names are imported on first use, so that `crsom --help` does not wait for scikit-learn.
_HOMES = {
    "errors": ("DataWarning", "InputError"),
    "loading": ("load",),
    "estimators.classifier": ("MapClassifier",),
    "estimators.regressor": ("MapRegressor",),
    "report": ("Report", "explore"),
    "rrbf": ("RRBFAutoencoder", "RRBFClassifier", "SRRBFClassifier"),
    "estimators.som": ("SOM",),
    "tables": ("read_table",),
    "workflow.mapping": ("map_table",),
}


def __getattr__(name: str) -> Any:
    if name in ("datasets", "metrics", "tables", "torch"):
        return import_module(f"crsom.{name}")
    for home, names in _HOMES.items():
        if name in names:
            globals()[name] = value = getattr(import_module(f"crsom.{home}"), name)
            return value
    raise AttributeError(f"module 'crsom' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
