"""The contributions of a sample of training rows, from which importances and clusters follow."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from crsom.data.encoding import Encoding
from crsom.data.pca import principal_axes
from crsom.data.rows import Rows
from crsom.data.weighting import effective
from crsom.explain.explainer import Explainer
from crsom.explain.related import leader, merge_related
from crsom.networks.kohonen import Network
from crsom.runtime.threads import in_order
from crsom.tasks import Target

# Rows are clustered on this many principal axes, beyond one for each output, and no more than this.
_EXTRA_AXES, _MOST_AXES = 6, 32
# The outputs count beside their reasons, with this weight. That makes a cluster's rows alike in
# outcome, and the clusters steadier, as another fit changes the outputs less than the reasons.
_OUTPUT_WEIGHT = 3.0


@dataclass(frozen=True)
class ReasonSample:
    """Contributions, outputs and errors share one scale, on which the largest contribution is 1."""

    #: (n,): each row's unit.
    winner: np.ndarray
    #: (n, columns) and (n, outputs)
    contributions: np.ndarray
    outputs: np.ndarray
    #: (n,) each: the sample weights, and the same with rare outcomes weighted up.
    weights: np.ndarray
    balanced: np.ndarray
    #: How far a row's output typically is from its target, less so if it stands for many rows.
    error: float
    #: Sets of columns that count as one reason.
    related: list[list[int]] = field(default_factory=list)

    @classmethod
    def of(
        cls,
        explainer: Explainer,
        network: Network,
        encoding: Encoding,
        target: Target,
        features: np.ndarray,
        weights: np.ndarray,
        targets: tuple[np.ndarray, np.ndarray] | None = None,
        n_rows: int = 1,
        n_jobs: int | None = 1,
        rows: Rows | None = None,
    ) -> Self:
        """Explain roughly some rows of a table of `n_rows`, in two halves that may run together.

        The `targets` are the rows' truth, and their weights in training.
        """

        def explain(half: np.ndarray) -> tuple[np.ndarray, ...]:
            points, outputs = network.run(block := features[half])
            towards, cells = target.compared_output(outputs), rows.subset(half) if rows else None
            parts = explainer.contributions(
                network, encoding, block, outputs, towards, cells, rough=True
            )
            return network.winners(points), outputs, parts

        halves = in_order(
            explain, np.array_split(np.arange(len(features)), min(len(features), 2)), n_jobs
        )
        winner, outputs, parts = map(np.concatenate, zip(*halves, strict=True))
        scale, error = np.abs(parts).max() or 1.0, 0.0
        if targets and (known := target.known(targets[0])).any():
            truth, trained = targets[0], targets[1] * np.average(1 / targets[1], 0, weights)
            at = np.flatnonzero(known), target.compared_output(outputs[known])
            misses = (
                target.encoded(truth[known])[np.arange(known.sum()), at[1]] - outputs[at]
            ) / scale
            # Noise of this size gives a mean over these rows the error of one over the whole table.
            # Rows without a target are no further evidence, so they make the errors count for more.
            variance = np.average(trained[known] * misses**2, 0, weights[known]) / known.mean()
            error = np.sqrt(variance * effective(weights).sum() / max(n_rows, len(weights)))
        balanced, outputs = target.balanced(outputs, weights)
        return cls(
            winner, (parts / scale).astype(np.float32), outputs / scale, weights, balanced, error
        )

    @cached_property
    def importances(self) -> np.ndarray:
        """(columns,): each column's share of the mean absolute contribution."""
        magnitudes = self.weights @ np.abs(self.contributions)
        return magnitudes / (magnitudes.sum() or 1)

    @cached_property
    def _merged(self) -> tuple[np.ndarray, list[list[int]]]:
        return merge_related(self.contributions, self.related)

    @property
    def reasons(self) -> np.ndarray:
        """(n, reasons): the contributions, with those of related columns added up."""
        return self._merged[0]

    @cached_property
    def leaders(self) -> list[int]:
        """For each of the `reasons`, the column that speaks for it."""
        return [leader(columns, self.importances) for columns in self._merged[1]]

    @cached_property
    def _components(self) -> tuple[np.ndarray, np.ndarray]:
        outputs = self.outputs[:, -1:] if self.outputs.shape[1] == 2 else self.outputs
        both = np.hstack([self.reasons, _OUTPUT_WEIGHT * outputs], dtype=np.float32)
        both -= np.average(both, 0, self.weights).astype(np.float32)
        axes = principal_axes(both, min(outputs.shape[1] + _EXTRA_AXES, _MOST_AXES, both.shape[1]))[
            0
        ]
        return both @ axes, axes[: self.reasons.shape[1]]

    @property
    def scores(self) -> np.ndarray:
        """(n, axes): the principal components of reasons and outputs, which are clustered."""
        return self._components[0]

    @property
    def axes(self) -> np.ndarray:
        """(reasons, axes): what each reason adds to the `scores`."""
        return self._components[1]
