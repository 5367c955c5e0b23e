"""The encoder: z = A u + O h, where h is the last of a stack of ReLU layers on the inputs u.

It starts as the projection on the principal axes (O = 0), so the first map is an ordinary SOM's.
"""

import numpy as np

from crsom.core.compiled import kernel
from crsom.mapnet import inputs
from crsom.mapnet.inputs import DIMENSIONS, Weights
from crsom.mapnet.noise import Noise


@kernel
def _gate(error: np.ndarray, hidden: np.ndarray, boost: float, total: np.ndarray) -> None:
    """Pass `error` back through ReLU and dropout, and sum it over the rows."""
    for row in range(error.shape[0]):
        errors, values = error[row], hidden[row]
        for column in range(len(total)):
            errors[column] = errors[column] * boost if values[column] > 0 else np.float32(0)
            total[column] += errors[column]


def shapes(n_inputs: int, widths: tuple[int, ...]) -> dict[str, tuple[int, ...]]:
    """The shape of each of the encoder's weights."""
    sizes = (n_inputs, *widths)
    found: dict[str, tuple[int, ...]] = {"linear": (n_inputs, DIMENSIONS)}
    for depth, width in enumerate(widths):
        found |= {f"hidden_{depth}": (sizes[depth], width), f"bias_{depth}": (width,)}
    return found | {"output": (widths[-1], DIMENSIONS)}


def hidden_scale(weights: Weights, depth: int) -> float:
    """The usual size of a hidden layer's weights. A row of inputs has a length of about 1."""
    return float(np.sqrt(2 / len(weights[f"hidden_{depth}"]))) if depth else 1.0


def start(
    n_inputs: int, axes: np.ndarray, widths: tuple[int, ...], rng: np.random.Generator
) -> Weights:
    weights = {name: np.zeros(size, np.float32) for name, size in shapes(n_inputs, widths).items()}
    weights["linear"][: len(axes)] = axes
    for depth in range(len(widths)):
        for name, scale in ("hidden", hidden_scale(weights, depth)), ("bias", 0.5):
            array = weights[f"{name}_{depth}"]
            array += scale * rng.standard_normal(array.shape, np.float32)
    return weights


def forward(
    weights: Weights, rows: np.ndarray, noise: Noise | None = None
) -> tuple[np.ndarray, list[np.ndarray]]:
    """The points z for widened `rows`, and each layer's values. `noise` adds dropout."""
    layers = [inputs.expand(weights, rows)]
    while (bias := weights.get(f"bias_{len(layers) - 1}")) is not None:
        hidden = layers[-1] @ weights[f"hidden_{len(layers) - 1}"]
        if noise:
            noise.rectify(hidden, bias)
        else:
            hidden += bias
            np.maximum(hidden, 0, out=hidden)
        layers.append(hidden)
    points = layers[0] @ weights["linear"]
    points += layers[-1] @ weights["output"]
    return points, layers


def backward(
    weights: Weights,
    layers: list[np.ndarray],
    error: np.ndarray,
    boost: np.float32,
    rows: np.ndarray | None = None,
) -> Weights:
    """The weights' gradients, from the gradient `error` at the points.

    Given the `rows` that went in, the gradient at them is added, under "rows".
    """
    gradients = {"linear": layers[0].T @ error, "output": layers[-1].T @ error}
    inner, above = error, weights["output"]
    for depth in reversed(range(len(layers) - 1)):
        inner, above = inner @ above.T, weights[f"hidden_{depth}"]
        gradients[f"bias_{depth}"] = np.zeros(inner.shape[1], inner.dtype)
        _gate(inner, layers[depth + 1], boost, gradients[f"bias_{depth}"])
        gradients[f"hidden_{depth}"] = layers[depth].T @ inner
    # Scaling an input is the same as scaling its weights, so this needs no pass over the rows.
    each = np.vecdot(weights["linear"], gradients["linear"])
    each += np.vecdot(above, gradients["hidden_0"])
    gradients["relevance"] = inputs.by_source(weights, each)
    if rows is not None:
        at_inputs = inner @ above.T + error @ weights["linear"].T
        gradients["rows"] = inputs.contract(weights, rows, at_inputs)
    return gradients
