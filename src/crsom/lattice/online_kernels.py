"""Learning one row at a time: equations 1–13 of Hartono, Hollensen and Trappenberg (2015).

Units are handled in tiles of `simd.WIDTH`, so the work vectorises whatever the table's width, and
a tile's weights lie together in memory. Only the band of tiles where the neighbourhood exceeds
exp(−14), about 1e-6, is activated and moved; results differ from the equations' by about as much.
"""

from typing import Any, NamedTuple

import numpy as np

from crsom.runtime.compiled import kernel
from crsom.runtime.simd import WIDTH, exp, full, if_less, inlined, least, load, root, store, total

#: Beyond every real distance, sum and coordinate. It keeps the padding of a last tile inert.
FAR = np.float32(3e38)
_NEGLIGIBLE = 14.0

#: The first tile, and the one after the last.
Band = tuple[int, int]


class Lattice(NamedTuple):
    """A grid, as kernels read it."""

    #: (tiles, 3, WIDTH): each unit's x, y and number. Padding has the number `FAR`.
    places: np.ndarray
    units: int
    columns: int
    #: After which x and y repeat: `FAR`, unless the grid wraps.
    width: np.float32
    height: np.float32
    #: Whether the neighbourhood falls with the square of the distance on the grid.
    squared: bool


class Layer(NamedTuple):
    """A map in training, with room for one row's passage through it."""

    lattice: Lattice
    #: (tiles, dimensions, WIDTH)
    prototypes: np.ndarray
    #: I and h of equation 2, each of shape (tiles × WIDTH,).
    distances: np.ndarray
    activations: np.ndarray
    #: δσ of equation 13: it attracts a prototype to the row if positive, and repels it if not.
    pulls: np.ndarray


class OutputLayer(NamedTuple):
    """The output layer. Kohonen's map has one with no outputs."""

    #: v, of shape (tiles, outputs, WIDTH).
    weights: np.ndarray
    #: θ, padded to whole tiles with `FAR`, and as much room for one row's T and δ.
    thresholds: np.ndarray
    target: np.ndarray
    errors: np.ndarray
    #: η1
    rate: np.float32
    #: Softmax and cross-entropy, or sigmoids and squared error.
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
            pull = rate * load(layer.pulls, tile)
            for dimension in range(dimensions):
                prototype = load(prototypes, first + dimension)
                prototype += pull * (last[dimension] - prototype)
                store(prototypes, first + dimension, prototype)
                gap = point[dimension] - prototype
                distance += gap * gap
        else:
            for dimension in range(dimensions):
                gap = point[dimension] - load(prototypes, first + dimension)
                distance += gap * gap
        units = load(layer.lattice.places, 3 * tile + 2)
        distance = if_less(units, FAR, distance, FAR)
        store(layer.distances, tile, distance)
        winners = if_less(distance, lowest, units, winners)
        lowest = if_less(distance, lowest, distance, lowest)
    return int(least(if_less(least(lowest), lowest, FAR, winners)))


@inlined
def _shorter_way(steps: Any, period: float) -> Any:
    steps = if_less(steps, 0, steps + period, steps)
    return if_less(steps, period / 2, steps, period - steps)


@inlined
def _surround(
    lattice: Lattice, winner: int, size: float, out: np.ndarray, fall: np.ndarray
) -> Band:
    """Equation 3: write σ exp(−fall) for the band of tiles where σ counts, and return that band."""
    places, units, columns, width, height, squared = lattice
    x, y = places[winner // WIDTH, 0, winner % WIDTH], places[winner // WIDTH, 1, winner % WIDTH]
    reach = np.sqrt(_NEGLIGIBLE * size) if squared else _NEGLIGIBLE * size
    wraps, low, high = height < FAR, 0, len(places)
    if not wraps or reach <= y < height - reach:
        spanned = int(min(1.16 * reach + 1, units)) * columns  # hexagonal rows are 1 / 1.16 apart
        low, high = max(winner - spanned, 0) // WIDTH, min((winner + spanned) // WIDTH + 1, high)
    slope = -1 / size
    for tile in range(low, high):
        across, down = load(places, 3 * tile) - x, load(places, 3 * tile + 1) - y
        if wraps:
            across, down = _shorter_way(across, width), _shorter_way(down, height)
        gap = across * across + down * down
        store(out, tile, exp(slope * (gap if squared else root(gap)) - load(fall, tile)))
    return low, high


@kernel
def neighbourhoods(lattice: Lattice, winners: np.ndarray, size: float, out: np.ndarray) -> None:
    """Write σ around each of `winners` to a row of `out`, which starts as zeros."""
    for row in range(len(winners)):
        _surround(lattice, winners[row], size, out[row], out[row])


@inlined
def _compare(head: OutputLayer) -> float:
    """Turn the outputs' sums, in `head.errors`, into δ (4–6, 8), and return the loss."""
    errors, tiles = head.errors, len(head.errors) // WIDTH
    loss = full(0)
    if head.softmax:
        lowest, mass = full(FAR), full(0)
        for tile in range(tiles):
            negated = load(head.thresholds, tile) - load(errors, tile)
            lowest = if_less(negated, lowest, negated, lowest)
        shift = least(lowest)
        for tile in range(tiles):
            sums = load(errors, tile) - load(head.thresholds, tile) + shift
            odds = exp(sums)
            store(errors, tile, odds)
            mass += odds
            loss -= load(head.target, tile) * sums
        whole = total(mass)
        for tile in range(tiles):
            store(errors, tile, load(errors, tile) / whole - load(head.target, tile))
        return total(loss) + np.log(whole)
    for tile in range(tiles):
        sums = load(errors, tile) - load(head.thresholds, tile)
        small = exp(if_less(sums, 0, sums, 0 - sums))
        outputs = if_less(sums, 0, small, 1) / (1 + small)
        miss = outputs - load(head.target, tile)
        store(errors, tile, miss * outputs * (1 - outputs))
        loss += 0.5 * miss * miss
    return total(loss)


@inlined
def _teach(head: OutputLayer, layer: Layer, band: Band) -> float:
    """Equations 4–12: learn the output layer, leave δσ in the pulls, and return the loss."""
    weights, errors, outputs = head.weights, head.errors, head.weights.shape[1]
    for output in range(outputs):
        sums = full(0)
        for tile in range(band[0], band[1]):
            sums += load(weights, tile * outputs + output) * load(layer.activations, tile)
        errors[output] = total(sums)
    loss = _compare(head)
    for tile in range(band[0], band[1]):
        activations, pulls = load(layer.activations, tile), full(0)
        step = head.rate * activations
        for output in range(outputs):
            error, weight = errors[output], load(weights, tile * outputs + output)
            store(weights, tile * outputs + output, weight - error * step)
            pulls -= error * weight
        store(layer.pulls, tile, pulls * activations)
    for tile in range(len(errors) // WIDTH):
        store(head.thresholds, tile, load(head.thresholds, tile) + head.rate * load(errors, tile))
    return loss


@inlined
def _pass_down(layer: Layer, band: Band, below: Layer, rate: float) -> None:
    """Move an upper layer's prototypes (13), and leave δσ in the pulls of the layer below.

    δσ is ∂E/∂I, so the chain rule gives ∂E/∂h below as 2 Σ δσ (h − w), and its own δσ as −h times
    that.
    """
    prototypes, dimensions = layer.prototypes, layer.prototypes.shape[1]
    for dimension in range(dimensions):
        given, moves = below.activations[dimension], full(0)
        for tile in range(band[0], band[1]):
            prototype = load(prototypes, tile * dimensions + dimension)
            move = load(layer.pulls, tile) * (given - prototype)
            store(prototypes, tile * dimensions + dimension, prototype + rate * move)
            moves += move
        below.pulls[dimension] = -2 * given * total(moves)


@inlined
def _clear(array: np.ndarray, band: Band) -> None:
    """Set the tiles outside the band to zero."""
    for tile in range(len(array) // WIDTH):
        if not band[0] <= tile < band[1]:
            store(array, tile, full(0))


@inlined
def _teach_stack(
    head: OutputLayer, stack: tuple[Layer, ...], band: Band, sizes: np.ndarray, rate: float
) -> float:
    """Carry the bottom layer's activations up to the outputs, and the error back down to it."""
    for depth in range(1, len(stack)):
        layer, given = stack[depth], stack[depth - 1].activations
        _clear(given, band)
        winner = _compete(layer, given, given, (0, 0), rate)
        band = _surround(layer.lattice, winner, sizes[depth], layer.activations, layer.distances)
    loss = _teach(head, stack[-1], band)
    for depth in range(len(stack) - 1, 0, -1):
        _pass_down(stack[depth], band, stack[depth - 1], rate)
        band = 0, len(stack[depth - 1].prototypes)
    return loss


@kernel
def learn(
    bottom: Layer,
    stack: tuple[Layer, ...] | None,
    head: OutputLayer,
    points: np.ndarray,
    targets: np.ndarray,
    sizes: np.ndarray,
    rates: np.ndarray,
) -> float:
    """Learn from each of `points` in turn, and return the sum of their losses.

    `stack` is all the layers from `bottom` up, or None if it is the only one. `sizes` holds s for
    each layer and row, and `rates` η2 for each row. With no outputs, the loss is the distance to
    the winner.
    """
    flat = np.zeros(len(bottom.pulls), np.float32)
    band, loss, count = (0, 0), 0.0, len(points)
    for row in range(count + 1):  # a row's move is made in the next row's search, hence one more
        last = max(row - 1, 0)
        winner = _compete(bottom, points[min(row, count - 1)], points[last], band, rates[last])
        if row == count:
            break
        for output in range(targets.shape[1]):
            head.target[output] = targets[row, output]
        size = sizes[0, row]
        if targets.shape[1] == 0:
            loss += np.sqrt(bottom.distances[winner])
        else:
            band = _surround(bottom.lattice, winner, size, bottom.activations, bottom.distances)
            if stack is None:
                loss += _teach(head, bottom, band)
            else:
                loss += _teach_stack(head, stack, band, sizes[:, row], rates[row])
        if not head.regulates:
            band = _surround(bottom.lattice, winner, size, bottom.pulls, flat)
    return loss
