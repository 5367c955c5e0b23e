"""The default network: a learned encoder under a map whose units carry the prediction."""

from crsom.mapnet.classifier import MapClassifier
from crsom.mapnet.regressor import MapRegressor

__all__ = ["MapClassifier", "MapRegressor"]
