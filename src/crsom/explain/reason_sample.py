"""The contributions of a sample of training rows, from which importances and clusters follow."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from crsom.data.encoding import Encoding
from crsom.data.pca import principal_axes
from crsom.data.rows import Rows
from crsom.data.weighting import effective
from crsom.explain.explainer import Explainer, Query
from crsom.explain.related import leader, merge_related, related_columns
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

    encoding: Encoding
    n_outputs: int
    #: (n,): each row's unit.
    winner: np.ndarray
    #: (n,) each: the sample weights, and the same with rare outcomes weighted up.
    weights: np.ndarray
    balanced: np.ndarray
    #: How far a row's output typically is from its target, less so if it stands for many rows.
    error: float
    #: (n, columns), and (columns,) each column's share of their mean absolute value.
    contributions: np.ndarray
    importances: np.ndarray
    #: Sets of columns that count as one reason.
    related: list[list[int]]
    #: (n, reasons): the contributions, with those of related columns added up.
    reasons: np.ndarray
    #: For each reason, the column that speaks for it.
    leaders: list[int]
    #: (n, axes): the principal components of reasons and outputs, which are clustered.
    scores: np.ndarray
    #: (reasons, axes): what each reason adds to the scores.
    axes: np.ndarray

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

        The `targets` are the rows' truth, and their weights in training. Related columns are
        found only if the `rows` themselves are given.
        """

        def explain(half: np.ndarray) -> tuple[np.ndarray, ...]:
            points, outputs = network.run(block := features[half])
            towards, cells = target.compared_output(outputs), rows.subset(half) if rows else None
            query = Query(network, encoding, block, outputs, towards, cells, rough=True)
            return network.winners(points), outputs, explainer.contributions(query)

        halves = np.array_split(np.arange(len(features)), min(len(features), 2))
        results = in_order(explain, halves, n_jobs)
        winner, outputs, parts = map(np.concatenate, zip(*results, strict=True))
        scale, error = np.abs(parts).max() or 1.0, 0.0
        if targets and (known := target.known(targets[0])).any():
            truth, trained = targets[0], targets[1] * np.average(1 / targets[1], 0, weights)
            at = np.arange(known.sum()), target.compared_output(outputs[known])
            misses = (target.encoded(truth[known])[at] - outputs[known][at]) / scale
            # Noise of this size gives a mean over these rows the error of one over the whole table.
            # Rows without a target are no further evidence, so they make the errors count for more.
            variance = np.average(trained[known] * misses**2, 0, weights[known]) / known.mean()
            error = np.sqrt(variance * effective(weights).sum() / max(n_rows, len(weights)))
        balanced, outputs = target.balanced(outputs, weights)
        magnitudes = weights @ np.abs(parts := (parts / scale).astype(np.float32))
        importances = magnitudes / (magnitudes.sum() or 1)
        related = related_columns(encoding, rows, importances) if rows else []
        reasons, sets = merge_related(parts, related)
        leaders = [leader(columns, importances) for columns in sets]
        of_rows = encoding, outputs.shape[1], winner, weights, balanced, error
        of_columns = parts, importances, related, reasons, leaders
        return cls(*of_rows, *of_columns, *_components(reasons, outputs / scale, weights))


def _components(reasons: np.ndarray, outputs: np.ndarray, weights: np.ndarray) -> list[np.ndarray]:
    """The rows' scores on the principal axes of reasons and outputs, and the reasons' loadings."""
    outputs = outputs[:, -1:] if outputs.shape[1] == 2 else outputs
    both = np.hstack([reasons, _OUTPUT_WEIGHT * outputs], dtype=np.float32)
    both -= np.average(both, 0, weights).astype(np.float32)
    axes, _ = principal_axes(both, min(outputs.shape[1] + _EXTRA_AXES, _MOST_AXES, both.shape[1]))
    return [both @ axes, axes[: reasons.shape[1]]]
