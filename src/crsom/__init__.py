"""Supervised self-organizing maps: one model that both predicts and draws the problem."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

# The public names of each module. They are imported on first use, so that `crsom --help` does not
# wait for scikit-learn.
_EXPORTS = {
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
_MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names}

if TYPE_CHECKING:  # Type checkers and editors take `x as x` to mean that x is exported.
    from crsom import datasets as datasets
    from crsom import metrics as metrics
    from crsom.errors import DataWarning as DataWarning
    from crsom.errors import InputError as InputError
    from crsom.estimators.classifier import MapClassifier as MapClassifier
    from crsom.estimators.regressor import MapRegressor as MapRegressor
    from crsom.estimators.som import SOM as SOM
    from crsom.loading import load as load
    from crsom.report import Report as Report
    from crsom.report import explore as explore
    from crsom.rrbf import RRBFAutoencoder as RRBFAutoencoder
    from crsom.rrbf import RRBFClassifier as RRBFClassifier
    from crsom.rrbf import SRRBFClassifier as SRRBFClassifier
    from crsom.tables import read_table as read_table
    from crsom.workflow.mapping import map_table as map_table
else:
    __all__ = sorted([*_MODULE_OF, "datasets", "metrics"])
    __dir__ = __all__.copy


def __getattr__(name: str) -> Any:
    if name in ("datasets", "metrics", "tables", "torch"):
        return import_module(f"crsom.{name}")
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'crsom' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"crsom.{_MODULE_OF[name]}"), name)
    return value
