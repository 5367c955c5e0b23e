"""Opening a saved model of any kind."""

from typing import Any

from crsom.estimators.classifier import MapClassifier
from crsom.estimators.regressor import MapRegressor
from crsom.estimators.som import SOM
from crsom.model.file import read_model
from crsom.rrbf import RRBFAutoencoder, RRBFClassifier, SRRBFClassifier
from crsom.runtime.files import PathLike

_ESTIMATORS = (MapClassifier, MapRegressor, RRBFAutoencoder, RRBFClassifier, SOM, SRRBFClassifier)


def load(path: PathLike) -> Any:
    """Open a model that `save` wrote. No code in the file is run.

    Raises
    ------
    InputError
        If the file is missing, damaged, not a model, or from a newer crsom.
    """
    return read_model(path, _ESTIMATORS)
