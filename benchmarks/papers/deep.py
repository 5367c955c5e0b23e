"""The 2019 paper's three rivals, from scikit-learn's parts. They differ in how they start."""

from typing import Self

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.neural_network import BernoulliRBM, MLPClassifier, MLPRegressor
from sklearn.preprocessing import MinMaxScaler, StandardScaler

WIDTHS = (128, 64)
# Training presents about this many rows, within these numbers of epochs. Each layer's
# pre-training takes a share of that.
_ROWS, _EPOCHS, _PRETRAINING = 100_000, (10, 100), 0.3


class DeepNetwork(ClassifierMixin, BaseEstimator):
    """Two hidden layers under a softmax, trained with Adam.

    "mlp" has ReLU units and starts at random. "dbn" and "sae" have sigmoid units, and first learn
    each layer without labels, as a restricted Boltzmann machine or as an autoencoder.
    """

    def __init__(self, kind: str) -> None:
        self.kind = kind

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        # A Boltzmann machine's inputs are probabilities.
        self.scaler_ = MinMaxScaler(clip=True) if self.kind == "dbn" else StandardScaler()
        X = self.scaler_.fit_transform(X)
        epochs = int(np.clip(_ROWS / len(X), *_EPOCHS))
        shared = {"batch_size": int(np.clip(len(X) // 30, 32, 128)), "random_state": 0}
        self.network_ = network = MLPClassifier(
            WIDTHS,
            "relu" if self.kind == "mlp" else "logistic",
            alpha=0.01 if self.kind == "mlp" else 1e-4,
            learning_rate_init=1e-3 if self.kind == "mlp" else 3e-3,
            max_iter=epochs,
            **shared,
        )
        if self.kind != "mlp":
            some = slice(shared["batch_size"])
            network.partial_fit(X[some], y[some], classes=np.unique(y))  # to make its weights
            network.set_params(warm_start=True)
            inputs = X
            for depth, width in enumerate(WIDTHS):
                weights, biases = self._pretrain(inputs, width, int(epochs * _PRETRAINING), shared)
                network.coefs_[depth][:], network.intercepts_[depth][:] = weights, biases
                inputs = expit(inputs @ weights + biases)
        self.classes_ = network.fit(X, y).classes_
        return self

    def _pretrain(
        self, X: np.ndarray, width: int, epochs: int, shared: dict[str, int]
    ) -> tuple[np.ndarray, np.ndarray]:
        if self.kind == "dbn":
            machine = BernoulliRBM(width, learning_rate=0.05, n_iter=epochs, **shared).fit(X)
            return machine.components_.T, machine.intercept_hidden_
        autoencoder = MLPRegressor(
            hidden_layer_sizes=[width], activation="logistic", max_iter=epochs, **shared
        ).fit(X, X)
        return autoencoder.coefs_[0], autoencoder.intercepts_[0]

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.network_.predict(self.scaler_.transform(X))

    def represent(self, X: np.ndarray) -> np.ndarray:
        """The last hidden layer's activations."""
        X, network = self.scaler_.transform(X), self.network_
        for weights, biases in zip(network.coefs_[:-1], network.intercepts_[:-1], strict=True):
            sums = X @ weights + biases
            X = np.maximum(sums, 0) if self.kind == "mlp" else expit(sums)
        return X
