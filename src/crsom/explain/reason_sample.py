"""The contributions of a sample of training rows, from which importances and clusters follow."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from crsom.data.encoding import Encoding
from crsom.explain.explainer import Explainer
from crsom.networks.kohonen import Network
from crsom.runtime.threads import in_order
from crsom.tasks import Target


@dataclass(frozen=True)
class ReasonSample:
    """Contributions and outputs share one scale, on which the largest contribution is 1."""

    #: (n,): each row's unit.
    winner: np.ndarray
    #: (n, columns) and (n, outputs)
    contributions: np.ndarray
    outputs: np.ndarray
    #: (n,) each: the sample weights, and the same with rare outcomes weighted up.
    weights: np.ndarray
    balanced: np.ndarray

    @classmethod
    def of(
        cls,
        explainer: Explainer,
        network: Network,
        encoding: Encoding,
        target: Target,
        features: np.ndarray,
        weights: np.ndarray,
        n_jobs: int | None,
    ) -> Self:
        """Explain the rows of `features` roughly, in two halves that may run side by side."""

        def explain(block: np.ndarray) -> tuple[np.ndarray, ...]:
            points, outputs = network.run(block)
            towards = target.compared_output(outputs)
            parts = explainer.contributions(network, encoding, block, outputs, towards, rough=True)
            return network.winners(points), outputs, parts

        halves = in_order(explain, np.array_split(features, min(len(features), 2)), n_jobs)
        winner, outputs, parts = map(np.concatenate, zip(*halves, strict=True))
        scale, (balanced, outputs) = np.abs(parts).max() or 1.0, target.balanced(outputs, weights)
        return cls(winner, (parts / scale).astype(np.float32), outputs / scale, weights, balanced)

    @property
    def importances(self) -> np.ndarray:
        """(columns,): each column's share of the mean absolute contribution."""
        magnitudes = self.weights @ np.abs(self.contributions)
        return magnitudes / (magnitudes.sum() or 1)
