"""Learning one row at a time: equations 1–13 of Hartono, Hollensen and Trappenberg (2015).

Units are handled in tiles of `simd.WIDTH`, so the work vectorises whatever the table's width, and
a tile's weights lie together in memory. Only the band of tiles where the neighbourhood exceeds
exp(−14), about 1e-6, is activated and moved; results differ from the equations' by about as much.
"""

from typing import Any, NamedTuple

import numpy as np

from crsom.runtime.compiled import kernel
from crsom.runtime.simd import WIDTH, exp, full, if_less, inlined, least, load, root, store, total

#: This is larger than any real distance, sum or coordinate, so padding filled with it is inert.
FAR = np.float32(3e38)
# A neighbourhood weight below exp(−14) is treated as zero.
_NEGLIGIBLE = 14.0

#: A range of tiles: the first, and the one after the last.
Band = tuple[int, int]


class Lattice(NamedTuple):
    """A grid, as kernels read it."""

    #: (tiles, 3, WIDTH): each unit's x, y and number. Padding has the number `FAR`.
    places: np.ndarray
    units: int
    columns: int
    #: The periods of x and y. They are `FAR` unless the grid wraps.
    width: np.float32
    height: np.float32
    #: Whether the neighbourhood falls with the square of the distance on the grid.
    squared: bool


class Layer(NamedTuple):
    """A map in training, with buffers for one row's forward and backward pass."""

    lattice: Lattice
    #: (tiles, dimensions, WIDTH)
    prototypes: np.ndarray
    #: I and h of equation 2, each of shape (tiles × WIDTH,).
    distances: np.ndarray
    activations: np.ndarray
    #: δσ of equation 13, which is the gradient of the loss with respect to I. It attracts a
    #: prototype to the row if it is positive, and repels it if it is negative.
    gradients: np.ndarray


class OutputLayer(NamedTuple):
    """The output layer. Kohonen's map has one with no outputs."""

    #: v, of shape (tiles, outputs, WIDTH).
    weights: np.ndarray
    #: θ, padded to whole tiles with `FAR`, and buffers of that length for one row's T and δ.
    thresholds: np.ndarray
    target: np.ndarray
    errors: np.ndarray
    #: The learning rate, η1.
    rate: np.float32
    #: True for softmax with cross-entropy, and False for sigmoids with squared error.
    softmax: bool
    #: Whether the error regulates the map, or δ is 1 as in Kohonen's rule.
    regulates: bool


@inlined
def _compete(layer: Layer, point: np.ndarray, last: np.ndarray, band: Band, rate: float) -> int:
    """Move the band's prototypes for the `last` row (13), and find the winner for `point` (1).

    The two go together so that each prototype is fetched from memory once for each row.
    """
    prototypes, dimensions = layer.prototypes, layer.prototypes.shape[1]
    lowest, winners = full(FAR), full(0)
    for tile in range(len(prototypes)):
        first, distance = tile * dimensions, full(0)
        if band[0] <= tile < band[1]:
            step = rate * load(layer.gradients, tile)
            for dimension in range(dimensions):
                prototype = load(prototypes, first + dimension)
                prototype += step * (last[dimension] - prototype)
                store(prototypes, first + dimension, prototype)
                offset = point[dimension] - prototype
                distance += offset * offset
        else:
            for dimension in range(dimensions):
                offset = point[dimension] - load(prototypes, first + dimension)
                distance += offset * offset
        units = load(layer.lattice.places, 3 * tile + 2)
        distance = if_less(units, FAR, distance, FAR)
        store(layer.distances, tile, distance)
        winners = if_less(distance, lowest, units, winners)
        lowest = if_less(distance, lowest, distance, lowest)
    return int(least(if_less(least(lowest), lowest, FAR, winners)))


@inlined
def _shorter_way(steps: Any, period: float) -> Any:
    """The lengths of `steps` on a wrapped axis, going round the shorter way."""
    steps = if_less(steps, 0, steps + period, steps)
    return if_less(steps, period / 2, steps, period - steps)


@inlined
def _activate(
    lattice: Lattice, winner: int, bandwidth: float, out: np.ndarray, distances: np.ndarray
) -> Band:
    """Equations 2 and 3: write σ exp(−distances) where σ is not negligible. Return that band."""
    places, units, columns, width, height, squared = lattice
    x, y = places[winner // WIDTH, 0, winner % WIDTH], places[winner // WIDTH, 1, winner % WIDTH]
    reach = np.sqrt(_NEGLIGIBLE * bandwidth) if squared else _NEGLIGIBLE * bandwidth
    wraps, low, high = height < FAR, 0, len(places)
    if not wraps or reach <= y < height - reach:
        spanned = int(min(1.16 * reach + 1, units)) * columns  # hexagonal rows are 1 / 1.16 apart
        low, high = max(winner - spanned, 0) // WIDTH, min((winner + spanned) // WIDTH + 1, high)
    slope = -1 / bandwidth
    for tile in range(low, high):
        across, down = load(places, 3 * tile) - x, load(places, 3 * tile + 1) - y
        if wraps:
            across, down = _shorter_way(across, width), _shorter_way(down, height)
        apart = across * across + down * down
        store(out, tile, exp(slope * (apart if squared else root(apart)) - load(distances, tile)))
    return low, high


@kernel
def neighbourhoods(lattice: Lattice, winner: np.ndarray, bandwidth: float, out: np.ndarray) -> None:
    """Write σ around each row's `winner` to that row of `out`, which must start as zeros."""
    for row in range(len(winner)):
        _activate(lattice, winner[row], bandwidth, out[row], out[row])


@inlined
def _output_errors(top: OutputLayer) -> float:
    """Turn the outputs' sums, in `top.errors`, into δ (4–6, 8), and return the loss."""
    errors, tiles = top.errors, len(top.errors) // WIDTH
    loss = full(0)
    if top.softmax:
        lowest, mass = full(FAR), full(0)
        for tile in range(tiles):
            negated = load(top.thresholds, tile) - load(errors, tile)
            lowest = if_less(negated, lowest, negated, lowest)
        shift = least(lowest)
        for tile in range(tiles):
            logits = load(errors, tile) - load(top.thresholds, tile) + shift
            odds = exp(logits)
            store(errors, tile, odds)
            mass += odds
            loss -= load(top.target, tile) * logits
        normalizer = total(mass)
        for tile in range(tiles):
            store(errors, tile, load(errors, tile) / normalizer - load(top.target, tile))
        return total(loss) + np.log(normalizer)
    for tile in range(tiles):
        logits = load(errors, tile) - load(top.thresholds, tile)
        small = exp(if_less(logits, 0, logits, 0 - logits))  # exp(−|x|) cannot overflow
        outputs = if_less(logits, 0, small, 1) / (1 + small)
        residual = outputs - load(top.target, tile)
        store(errors, tile, residual * outputs * (1 - outputs))
        loss += 0.5 * residual * residual
    return total(loss)


@inlined
def _train_outputs(top: OutputLayer, layer: Layer, band: Band) -> float:
    """Equations 4–12: update the output layer, write the layer's gradients, and return the loss."""
    weights, errors, outputs = top.weights, top.errors, top.weights.shape[1]
    for output in range(outputs):
        sums = full(0)
        for tile in range(band[0], band[1]):
            sums += load(weights, tile * outputs + output) * load(layer.activations, tile)
        errors[output] = total(sums)
    loss = _output_errors(top)
    for tile in range(band[0], band[1]):
        activations, gradients = load(layer.activations, tile), full(0)
        step = top.rate * activations
        for output in range(outputs):
            error, weight = errors[output], load(weights, tile * outputs + output)
            store(weights, tile * outputs + output, weight - error * step)
            gradients -= error * weight
        store(layer.gradients, tile, gradients * activations)
    for tile in range(len(errors) // WIDTH):
        store(top.thresholds, tile, load(top.thresholds, tile) + top.rate * load(errors, tile))
    return loss


@inlined
def _backpropagate(layer: Layer, band: Band, below: Layer, rate: float) -> None:
    """Move an upper layer's prototypes (13), and backpropagate to the layer below.

    δσ is ∂E/∂I, so the chain rule gives ∂E/∂h below as 2 Σ δσ (h − w). The lower layer's δσ is
    −h times that.
    """
    prototypes, dimensions = layer.prototypes, layer.prototypes.shape[1]
    for dimension in range(dimensions):
        activation, moves = below.activations[dimension], full(0)
        for tile in range(band[0], band[1]):
            prototype = load(prototypes, tile * dimensions + dimension)
            move = load(layer.gradients, tile) * (activation - prototype)
            store(prototypes, tile * dimensions + dimension, prototype + rate * move)
            moves += move
        below.gradients[dimension] = -2 * activation * total(moves)


@inlined
def _clear(array: np.ndarray, band: Band) -> None:
    """Set the tiles outside the band to zero."""
    for tile in range(len(array) // WIDTH):
        if not band[0] <= tile < band[1]:
            store(array, tile, full(0))


@inlined
def _train_stack(
    top: OutputLayer, stack: tuple[Layer, ...], band: Band, bandwidths: np.ndarray, rate: float
) -> float:
    """Run the forward pass above the bottom layer, and the backward pass down to it."""
    for depth in range(1, len(stack)):
        layer, inputs = stack[depth], stack[depth - 1].activations
        _clear(inputs, band)
        winner = _compete(layer, inputs, inputs, (0, 0), rate)
        bandwidth = bandwidths[depth]
        band = _activate(layer.lattice, winner, bandwidth, layer.activations, layer.distances)
    loss = _train_outputs(top, stack[-1], band)
    for depth in range(len(stack) - 1, 0, -1):
        _backpropagate(stack[depth], band, stack[depth - 1], rate)
        band = 0, len(stack[depth - 1].prototypes)
    return loss


@kernel
def learn(
    bottom: Layer,
    stack: tuple[Layer, ...] | None,
    top: OutputLayer,
    points: np.ndarray,
    targets: np.ndarray,
    bandwidths: np.ndarray,
    rates: np.ndarray,
) -> float:
    """Learn from each of `points` in turn, and return the sum of their losses.

    `stack` is all the layers from `bottom` up, or None if it is the only one. `top` is the output
    layer. `bandwidths` holds s for each layer and row, and `rates` holds η2 for each row. With no
    outputs, the loss is the distance to the winner.
    """
    lattice, zeros = bottom.lattice, np.zeros(len(bottom.gradients), np.float32)
    band, loss, count = (0, 0), 0.0, len(points)
    # A row's update is applied during the next row's search, so the last row needs an extra turn.
    for row in range(count + 1):
        last = max(row - 1, 0)
        winner = _compete(bottom, points[min(row, count - 1)], points[last], band, rates[last])
        if row == count:
            break
        for output in range(targets.shape[1]):
            top.target[output] = targets[row, output]
        bandwidth = bandwidths[0, row]
        if targets.shape[1] == 0:
            loss += np.sqrt(bottom.distances[winner])
        else:
            band = _activate(lattice, winner, bandwidth, bottom.activations, bottom.distances)
            if stack is None:
                loss += _train_outputs(top, bottom, band)
            else:
                loss += _train_stack(top, stack, band, bandwidths[:, row], rates[row])
        if not top.regulates:
            band = _activate(lattice, winner, bandwidth, bottom.gradients, zeros)
    return loss
