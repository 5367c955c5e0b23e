"""The fitted ensemble: its blended logits, and each column's part in them."""

from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from crsom.predictors.ensemble.linear import Linear
from crsom.predictors.examples import Sample
from crsom.predictors.perceptron.forward import Perceptron
from crsom.predictors.predictor import Predictor
from crsom.predictors.trees.forest import Forest, joined
from crsom.runtime.affine import Affine
from crsom.runtime.records import record

# DeepLIFT is run on tiles of rows with about this many slopes, to bound the memory.
_TILE_CELLS = 1 << 20


@record("linear forests perceptron shares owners trend")
class Ensemble(Predictor):
    """The weighted sum of three members' logits, and any trend that they were trained beside."""

    kind = "ensemble"

    linear: Linear | None
    forests: list[Forest]
    perceptron: Perceptron
    #: The weights in that sum of the linear model, the trees and the perceptron.
    shares: tuple[float, ...]
    #: (features,): the user's column behind each feature.
    owners: np.ndarray
    trend: Linear | None = None

    def fits(self, n_features: int, width: int) -> bool:
        weights = self.perceptron.weights
        return (
            all(forest.fits(n_features, width) for forest in self.forests)
            and all(line.fits(n_features, width) for line in (self.linear, self.trend) if line)
            and {n: w.shape for n, w in weights.items()}
            == self.perceptron.shapes(n_features, width)
            and (self.owners.shape, len(self.shares)) == ((n_features,), 3)
            and self.owners.min() >= 0
        )

    @property
    def width(self) -> int:
        return len(self.perceptron.weights["offset"])

    @cached_property
    def n_columns(self) -> int:
        return int(self.owners.max()) + 1

    def perceptron_only(self) -> Self:
        """Drop all the other parts, which cannot follow a change in a stream."""
        return replace(self, linear=None, forests=[], shares=(0.0, 0.0, 1.0), trend=None)

    def without(self, columns: np.ndarray, sample: Sample) -> Self:
        """Return a copy that ignores a mask of `columns`, which it learned from this `sample`."""
        dropped = columns[self.owners]
        linear = self.linear and self.linear.without(dropped, sample.features)
        forests = [forest.without(dropped, sample.signs) for forest in self.forests]
        perceptron = self.perceptron.without(dropped)
        return replace(self, linear=linear, forests=forests, perceptron=perceptron)

    def member_logits(self, features: np.ndarray) -> np.ndarray:
        """(3, n, width): each member's logits, before they are weighted."""
        logits = np.zeros((3, len(features), self.width), np.float32)
        if self.linear:
            logits[0] = self.linear.logits(features)
        for forest in self.forests:
            logits[1] += forest.logits(features)
        logits[2] = self.perceptron.logits(features)
        return logits

    def logits(self, features: np.ndarray) -> np.ndarray:
        logits = np.tensordot(np.array(self.shares, np.float32), self.member_logits(features), 1)
        return logits + self.trend.logits(features) if self.trend else logits

    @cached_property
    def linear_part(self) -> Linear | None:
        """The linear model times its share, plus the trend. Both unsquash the features alike."""
        if not (self.linear and self.shares[0]):
            return self.trend
        share = np.float32(self.shares[0])
        terms, intercept = share * self.linear.coefficients, share * self.linear.intercept
        if self.trend:
            terms, intercept = terms + self.trend.coefficients, intercept + self.trend.intercept
        return Linear(self.linear.squash, terms, intercept)

    @cached_property
    def shapley_tables(self) -> list[np.ndarray]:
        """Each forest's table of Shapley values, times the trees' share."""
        return [
            forest.shapley_table(self.owners) * np.float32(self.shares[1])
            for forest in self.forests
        ]

    def attributions(self, features: np.ndarray) -> np.ndarray:
        """(n, columns, width): the exact Shapley values of the linear model and the trees.

        Those of the linear model are right up to a constant, which is their value for a mean row.
        """
        parts = np.zeros((len(features), self.n_columns, self.width), np.float32)
        if linear := self.linear_part:
            terms = linear.coefficients
            places = self.owners[:, None] * self.width + np.arange(self.width)
            starts = np.arange(0, terms.size + 1, self.width)
            shape = len(terms), parts[0].size
            by_column = csr_array((terms.ravel(), places.ravel(), starts), shape)
            parts += (linear.unsquashed(features) @ by_column).reshape(parts.shape)
        for forest, table in zip(self.forests, self.shapley_tables, strict=True):
            forest.add_shapley(features, table, self.owners, parts)
        return parts

    def parts(self, features: np.ndarray, references: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """Return the `attributions`, plus the perceptron's against its `references` by `shares`."""
        parts, deeplift = self.attributions(features), self.perceptron.attributions
        stride = max(_TILE_CELLS // (self.width * references.shape[1]), 4)
        for start in range(0, len(features) if self.shares[2] else 0, stride):
            tile = slice(start, start + stride)
            parts[tile] += self.shares[2] * deeplift(
                features[tile], references, shares, self.owners
            )
        return parts

    @property
    def attributed_share(self) -> float:
        """The perceptron has no cheap attributions, so its share is left out."""
        return 1 - self.shares[2] / (sum(self.shares) + bool(self.trend))

    def projector(self, prior: np.ndarray, axes: np.ndarray) -> "TableProjector":
        return TableProjector(self, prior, axes)


class TableProjector:
    """Finds an ensemble's logits and projected attributions together, by table look-up.

    Projection is linear, so it is applied once to every coefficient and leaf, and not to every row.
    """

    def __init__(self, ensemble: Ensemble, prior: np.ndarray, axes: np.ndarray) -> None:
        self._ensemble, self._prior, n_axes = ensemble, prior, axes.shape[2]
        # Each table gives the logits, and then the attributions along the axes.
        self._zeros = np.zeros((1, len(prior) + n_axes), np.float32)
        if linear := ensemble.linear_part:
            projected = np.einsum("fk,fkr->fr", linear.coefficients, axes[ensemble.owners])
            terms = np.hstack([linear.coefficients, projected])
            self._linear = Affine(terms, np.pad(linear.intercept, (0, n_axes)))
        forests = []
        for forest, shapley in zip(ensemble.forests, ensemble.shapley_tables, strict=True):
            by_level = axes[ensemble.owners[forest.split_features]]
            by_level = by_level.reshape(len(by_level), -1, n_axes)
            projected = shapley.reshape(*shapley.shape[:2], -1) @ by_level
            values = forest.values * np.float32(ensemble.shares[1])
            forests.append(replace(forest, values=np.dstack([values, projected])))
        self._forest = joined(forests) if forests else None

    def __call__(self, features: Any) -> tuple[np.ndarray, np.ndarray]:
        """ONNX export traces this."""
        ensemble, width = self._ensemble, len(self._prior)
        dtype, features = features.dtype, features.astype(np.float32, copy=False)
        sums = self._forest.logits(features) if self._forest else features[:, :1] * self._zeros
        if linear := ensemble.linear_part:
            sums += self._linear(linear.unsquashed(features))
        logits = sums[:, :width].astype(dtype) + self._prior
        if ensemble.shares[2]:
            logits += ensemble.shares[2] * ensemble.perceptron.logits(features)
        return logits, sums[:, width:]
