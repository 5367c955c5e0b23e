"""Choosing and setting up the estimator that a job's options ask for."""

from typing import Any

from sklearn.base import is_classifier, is_regressor

from crsom.errors import InputError
from crsom.estimators.classifier import MapClassifier
from crsom.estimators.default import MapNetwork
from crsom.estimators.regressor import MapRegressor
from crsom.estimators.som import SOM
from crsom.rrbf import RRBFAutoencoder, RRBFClassifier, SRRBFClassifier
from crsom.tasks import Values
from crsom.workflow.labels import Labels
from crsom.workflow.options import Options

# How many snapshots of the map are kept during training, for the page to replay.
_SNAPSHOTS = 12
#: The estimator for each choice of `model` and each task. The task is None if there is no target.
ESTIMATORS: dict[str, dict[Any, type]] = {
    "default": {"classification": MapClassifier, "regression": MapRegressor, None: SOM},
    "rrbf": {"classification": RRBFClassifier},
    "srrbf": {"classification": SRRBFClassifier},
    "som": dict.fromkeys(["classification", "regression", None], SOM),
    "autoencoder": dict.fromkeys(["classification", "regression", None], RRBFAutoencoder),
}


def make_estimator(
    options: Options, labels: Labels | None, settings: dict[str, Any], verbose: bool
) -> Any:
    """Make the estimator for the task, and refuse any setting that it does not have."""
    choice, seed = options.model, options.seed
    task = labels and (Values.kind if isinstance(labels.target, Values) else labels.target.kind)
    if not (estimator := ESTIMATORS[choice].get(task)):
        raise InputError(f"--model {choice} predicts classes, so it needs a --target of them.")
    model = estimator(snapshots=_SNAPSHOTS, random_state=seed, verbose=verbose)
    if options.weights and not (is_classifier(model) or is_regressor(model)):
        raise InputError(f"--model {choice} takes no --{next(iter(options.weights))}.")
    for setting in settings.keys() - model.get_params().keys():
        option = "--" + setting.replace("_", "-")
        models = "a model" if setting in ("positive", "threshold") else "the default model"
        raise InputError(f"{option} is only for {models} with a target of classes.")
    if monotone := options.monotone:
        if not isinstance(model, MapNetwork):
            raise InputError("--rising and --falling need the default model, and a --target.")
        model.monotonic_cst = monotone
    if labels and "positive" in settings:
        settings = settings | {"positive": labels.class_named(settings["positive"])}
    if labels and isinstance(labels.target, Values) and is_regressor(model):
        # The strays are settled already, on the whole table.
        settings = settings | {"unlabelled": sum(labels.target.unknown, ())}
    return model.set_params(**settings)
