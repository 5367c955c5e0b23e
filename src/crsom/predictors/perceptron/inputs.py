"""The perceptron's input layer: the features, their whitened principal scores, and ramps.

A ramp rises from 0 to 1 between two quantiles of a number. This is piecewise linear encoding
(Gorishniy and others, 2022), which lets the network cut a column sharply, as a tree does. Whitened
scores let it see differences that are tiny beside what the columns share, as in spectra. Each
feature and score, with its ramps, is multiplied by a learned scale, whose log is its **relevance**.
"""

from functools import singledispatch
from typing import Any

import numpy as np

from crsom.data.encoding import Encoding
from crsom.data.pca import principal_axes
from crsom.predictors.predictor import Weights
from crsom.runtime.compiled import kernel

# A score's standard deviation is raised to this power. Full whitening, at 0, amplifies noise.
_SPREAD_KEPT = 0.15
# Scores are scaled up as if they had at least this share of the first one's standard deviation. The
# second share is for a table of `MANY_NUMBERS`, such as spectra. In other tables the faintest
# directions are those in which redundant columns cancel. Scaling them up would give those columns
# large weights that no training row corrects, and so large contributions of opposite signs.
_LEAST_SPREAD, _LEAST_SPECTRAL_SPREAD = 0.3, 1e-3
#: A table with at least this many numbers is taken for measurements of one kind, such as pixels.
MANY_NUMBERS = 48
# There is a score for every four features, within this range, if the sample has enough rows.
_SCORES, _ROWS_PER_SCORE = (16, 64), 6
# A ramp's scale relative to the features, and how many each column and the whole table may have.
_RAMP_GAIN, _RAMPS, _MAX_RAMPS = 1.3, 12, 480
# A knot is the mean of this many neighbouring cells, so that none is one row's own value.
_POOLED = 4


@kernel
def _expand(
    rows: np.ndarray, sources: np.ndarray, ramps: np.ndarray, gains: np.ndarray, out: np.ndarray
) -> None:
    width, (left, slope, level) = rows.shape[1], (ramps[0], ramps[1], ramps[2])
    for row in range(rows.shape[0]):
        plain, scaled, tail, tail_gains = rows[row], out[row], out[row, width:], gains[width:]
        for column in range(width):
            scaled[column] = plain[column] * gains[column]
        for ramp in range(len(sources)):
            tail[ramp] = plain[sources[ramp]]
        for ramp in range(len(sources)):
            rise = min(max((tail[ramp] - left[ramp]) * slope[ramp], np.float32(0)), np.float32(1))
            tail[ramp] = (rise - level[ramp]) * tail_gains[ramp]


def _quantile_ramps(columns: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each ramp's column, and (3, ramps): where it starts, its slope and its mean."""
    sources, ramps = [], [np.empty((3, 0))]
    firsts = np.linspace(0, len(columns) - _POOLED, count + 1).round().astype(int)
    for source, values in enumerate(np.sort(columns.T) if count else ()):
        knots = np.unique(values[firsts[:, None] + np.arange(_POOLED)].mean(axis=1))
        if np.count_nonzero(np.diff(values)) > 1 and len(knots) > 2:
            left, slope = knots[:-1], 1 / np.maximum(np.diff(knots), 1e-6 * np.ptp(knots))
            level = np.clip((values[:, None] - left) * slope, 0, 1).mean(axis=0)
            sources += [source] * len(left)
            ramps.append(np.array([left, slope, level]))
    return np.array(sources, np.uint32), np.hstack(ramps).astype(np.float32)


def length(sample: np.ndarray) -> float:
    """Return the rows' typical distance from their mean, which is about 1 with scale="auto"."""
    return float(np.sqrt(sample.var(axis=0).sum(dtype=float))) or 1.0


def usual_spread(weights: Weights) -> float:
    """Return the standard deviation of a typical feature."""
    return float(1 / weights["gains"][0] / np.sqrt(len(weights["centre"])))


def start(sample: np.ndarray, encoding: Encoding) -> Weights:
    """Learn the input layer from a `sample` of the features. Only the relevance is trained."""
    radius, width, centre = length(sample), encoding.width, sample.mean(axis=0)
    count = min(int(np.clip(width // 4, *_SCORES)), width, max(len(sample) // _ROWS_PER_SCORE, 2))
    # A score mixes features with either sign, so it must leave the constrained ones out.
    axes, spreads = principal_axes(sample * (is_free := encoding.signs == 0), count)
    least = _LEAST_SPECTRAL_SPREAD if encoding.n_scaled >= MANY_NUMBERS else _LEAST_SPREAD
    floored = np.maximum(spreads, least * spreads[0] + 1e-9) / radius
    whitened = floored**_SPREAD_KEPT / np.linalg.norm(floored**_SPREAD_KEPT)
    n_ramps = min(_RAMPS, _MAX_RAMPS // max(encoding.n_scaled, 1))
    n_ramps *= n_ramps > 3 and len(sample) > 2 * _POOLED
    sources, ramps = _quantile_ramps(sample[:, : encoding.n_scaled], n_ramps)
    ramps[0] -= centre[sources]
    scaling = encoding.scaling
    usual = np.full(width, scaling.gain) if scaling.limit else sample.std(axis=0)
    weights = {
        "centre": centre,
        "axes": is_free[:, None] * axes * whitened / floored,
        "ramps": ramps,
        "gains": np.concatenate([np.ones(width + count), usual[sources] * _RAMP_GAIN]) / radius,
        "relevance": np.zeros(width + count),
    }
    floats = {name: np.ascontiguousarray(array, np.float32) for name, array in weights.items()}
    return floats | {"ramp_sources": sources}


def shapes(weights: Weights, n_features: int) -> dict[str, tuple[int, ...]]:
    """Return the shapes that the input layer's weights must have."""
    scores, ramps = weights["axes"].shape[1], len(weights["ramp_sources"])
    return {
        "centre": (n_features,),
        "axes": (n_features, scores),
        "ramps": (3, ramps),
        "ramp_sources": (ramps,),
        "gains": (n_features + scores + ramps,),
        "relevance": (n_features + scores,),
    }


def sources(weights: Weights) -> np.ndarray:
    """(inputs,): the feature or score behind each input."""
    return np.concatenate([np.arange(len(weights["relevance"])), weights["ramp_sources"]])


def gains(weights: Weights) -> np.ndarray:
    """(inputs,): what each input is multiplied by, its relevance included."""
    # Indexing by the sources here also checks them, which the kernel does not.
    return weights["gains"] * np.exp(weights["relevance"])[sources(weights)]


def expand(weights: Weights, features: np.ndarray, gains: np.ndarray, axes: Any = None) -> Any:
    """(n, inputs): the centred features, their scores and their ramps, times these `gains`.

    `axes` is the `Affine` for the weights of that name, if the caller keeps one.
    """
    centred = features.astype(np.float32, copy=False) - weights["centre"]
    scores = axes(centred) if axes else centred @ weights["axes"]
    return with_ramps(np.concatenate([centred, scores], 1), weights, gains)


@singledispatch
def with_ramps(rows: Any, weights: Weights, gains: np.ndarray) -> np.ndarray:
    """Append the ramps and apply the `gains`, in float32. ONNX export has its own version."""
    inputs = np.empty((len(rows), len(gains)), np.float32)
    rows = np.ascontiguousarray(rows)
    _expand(rows, weights["ramp_sources"], weights["ramps"], gains, inputs)
    return inputs
