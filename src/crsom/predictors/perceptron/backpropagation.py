"""The perceptron's gradient steps, as kernels.

A whole block of batches is one call. Steps are so short that threads would otherwise spend their
time waiting for the GIL. The matrix products still go to BLAS.
"""

from typing import NamedTuple, Self

import numpy as np

from crsom.predictors.adam import update
from crsom.predictors.predictor import Weights
from crsom.runtime.compiled import kernel
from crsom.tasks.links import write_gradients


class Layers(NamedTuple):
    """Views of a perceptron's weights, or of their gradients. The last layer is the output."""

    relevance: np.ndarray
    matrices: tuple[np.ndarray, ...]
    biases: tuple[np.ndarray, ...]

    @classmethod
    def of(cls, weights: Weights, depth: int) -> Self:
        matrices = *(weights[f"hidden_{at}"] for at in range(depth)), weights["output"]
        biases = *(weights[f"bias_{at}"] for at in range(depth)), weights["offset"]
        return cls(weights["relevance"], matrices, biases)


class Workspace(NamedTuple):
    """What stays the same from batch to batch."""

    weights: Layers
    gradients: Layers
    #: For the inputs and each layer, (batch, width): its values, and the loss's gradient at them.
    values: tuple[np.ndarray, ...]
    errors: tuple[np.ndarray, ...]
    #: (inputs,): the position of the relevance that scales each input.
    sources: np.ndarray
    link: int
    prior: np.ndarray


@kernel
def _rectify(hidden: np.ndarray, bias: np.ndarray) -> None:
    for row in range(len(hidden)):
        values = hidden[row]
        for unit in range(len(bias)):
            values[unit] = max(values[unit] + bias[unit], np.float32(0))


@kernel
def _rectify_backward(error: np.ndarray, hidden: np.ndarray, total: np.ndarray) -> None:
    """Pass `error` back through ReLU. Its `total` over the rows is the bias's gradient."""
    total[:] = 0
    for row in range(len(error)):
        errors, values = error[row], hidden[row]
        for unit in range(len(total)):
            errors[unit] = errors[unit] if values[unit] > 0 else np.float32(0)
            total[unit] += errors[unit]


@kernel
def _apply_relevance(
    inputs: np.ndarray, relevance: np.ndarray, sources: np.ndarray, out: np.ndarray
) -> None:
    gains = np.empty(len(sources), np.float32)
    for at in range(len(sources)):
        gains[at] = np.exp(relevance[sources[at]])
    for row in range(len(inputs)):
        plain, scaled = inputs[row], out[row]
        for at in range(len(gains)):
            scaled[at] = plain[at] * gains[at]


@kernel
def _relevance_gradient(
    first: np.ndarray, gradient: np.ndarray, sources: np.ndarray, out: np.ndarray
) -> None:
    """Derive it from the first layer's gradient, as scaling an input is scaling its weights."""
    out[:] = 0
    for at in range(len(sources)):
        total = np.float32(0)
        for unit in range(first.shape[1]):
            total += first[at, unit] * gradient[at, unit]
        out[sources[at]] += total


@kernel
def backpropagate(work: Workspace, inputs: np.ndarray, encoded: np.ndarray) -> None:
    """Write the gradients of a batch's summed loss. Its logits are left in the last `values`.

    `inputs` have not yet been multiplied by their relevance.
    """
    weights, gradients, values, errors = work.weights, work.gradients, work.values, work.errors
    depth, logits, error = len(weights.matrices) - 1, values[-1], errors[-1]
    _apply_relevance(inputs, weights.relevance, work.sources, values[0])
    for at in range(depth + 1):
        np.dot(values[at], weights.matrices[at], values[at + 1])
        if at < depth:
            _rectify(values[at + 1], weights.biases[at])
    for row in range(len(logits)):
        for k in range(logits.shape[1]):
            logits[row, k] += weights.biases[-1][k] + work.prior[k]
    write_gradients(work.link, logits, encoded, error, np.empty(logits.shape, np.float32))
    gradients.biases[-1][:] = 0
    for row in range(len(logits)):
        for k in range(logits.shape[1]):
            error[row, k] = -error[row, k]
            gradients.biases[-1][k] += error[row, k]
    for at in range(depth, -1, -1):
        np.dot(values[at].T, errors[at + 1], gradients.matrices[at])
        if at:
            np.dot(errors[at + 1], weights.matrices[at].T, errors[at])
            _rectify_backward(errors[at], values[at], gradients.biases[at - 1])
    _relevance_gradient(
        weights.matrices[0], gradients.matrices[0], work.sources, gradients.relevance
    )


@kernel
def descend(
    work: Workspace,
    inputs: np.ndarray,
    encoded: np.ndarray,
    state: np.ndarray,
    schedule: np.ndarray,
) -> None:
    """Take a step of Adam, whose `state` holds the weights, for each batch in a block of rows."""
    batch = len(work.values[0])
    for step in range(len(schedule)):
        first, last = step * batch, (step + 1) * batch
        backpropagate(work, inputs[first:last], encoded[first:last])
        update(state, schedule[step])
