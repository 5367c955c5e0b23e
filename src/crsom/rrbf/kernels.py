"""Learning one row at a time: equations 1–13 of Hartono, Hollensen and Trappenberg (2015).

Every array has the units along its last axis, padded to whole vectors, so each inner loop
vectorises across units whatever the table's width. Loops count with unsigned integers, which
spares the test for a negative index. Only the band of grid rows where the neighbourhood exceeds
exp(−14), about 1e-6, is activated and moved; results differ from the equations' by about as much.
"""

from typing import NamedTuple

import numpy as np

from crsom.core.compiled import fast_exp, finite_kernel, kernel

#: Units are padded to a multiple of this, and dimensions to a multiple of `GROUP`.
LANES = 16
GROUP = 4
_NEGLIGIBLE = 14.0
_ZERO, _ONE = np.float32(0), np.float32(1)

Band = tuple[np.uint64, np.uint64]


class Lattice(NamedTuple):
    """A grid, as kernels read it."""

    #: (3, padded units): x, y, and a handicap that keeps the padding from ever winning.
    places: np.ndarray
    #: After which x and y repeat; huge unless the grid wraps.
    width: np.float32
    height: np.float32
    columns: int
    #: Whether the neighbourhood falls with the square of the distance on the grid.
    squared: bool


class Layer(NamedTuple):
    """A map in training, with room for one row's passage through it."""

    lattice: Lattice
    #: (padded dimensions, padded units)
    prototypes: np.ndarray
    #: I, σ and h of equation 2, each of shape (padded units,).
    distances: np.ndarray
    neighbourhood: np.ndarray
    activations: np.ndarray
    #: ∂E/∂h on the way down, then the share of x − w by which each prototype moves.
    pulls: np.ndarray


class Head(NamedTuple):
    """The output layer. Kohonen's map has one with no outputs."""

    #: v, of shape (outputs, padded units).
    weights: np.ndarray
    #: θ, of shape (outputs,).
    thresholds: np.ndarray
    #: η1
    rate: np.float32
    #: Softmax and cross-entropy, or sigmoids and squared error.
    softmax: bool
    #: Whether the error regulates the map, or δ is 1 as in Kohonen's rule.
    regulates: bool


@kernel
def _sweep(layer: Layer, band: Band, last: np.ndarray, point: np.ndarray) -> None:
    """Move the band's prototypes for the `last` row (13), and measure them all against `point` (2).

    The two go together, a few dimensions at a time, so each prototype is fetched once a row.
    """
    prototypes, distances, pulls = layer.prototypes, layer.distances, layer.pulls
    units = np.uint64(len(distances))
    for unit in range(units):
        distances[unit] = layer.lattice.places[2, unit]
    for group in range(len(prototypes) // GROUP):
        first = group * GROUP
        for dimension in range(first, first + GROUP):
            value = last[dimension]
            for unit in range(*band):
                prototypes[dimension, unit] += pulls[unit] * (value - prototypes[dimension, unit])
        values = point[first], point[first + 1], point[first + 2], point[first + 3]
        for unit in range(units):
            total = distances[unit]
            for step in range(GROUP):
                gap = values[step] - prototypes[first + step, unit]
                total += gap * gap
            distances[unit] = total


@finite_kernel
def _winner(distances: np.ndarray) -> int:
    """Equation 1, as two reductions, since one that tracks an index does not vectorise."""
    units = np.uint64(len(distances))
    least = distances[0]
    for unit in range(units):
        least = distances[unit] if distances[unit] < least else least
    first = np.int32(units - 1)
    for unit in range(units):
        first = min(first, np.int32(unit) if distances[unit] <= least else np.int32(units))
    return int(first)


@kernel
def _surround(lattice: Lattice, winner: int, size: float, out: np.ndarray) -> Band:
    """Equation 3: write σ for the band of units where it counts, and return that band."""
    places, width, height, columns, squared = lattice
    x, y = places[0, winner], places[1, winner]
    reach = np.sqrt(_NEGLIGIBLE * size) if squared else _NEGLIGIBLE * size
    low, high = 0, len(out)
    if y + reach < height and (y >= reach or height > high):  # it crosses no joined edge
        spanned = int(min(1.16 * reach + 1, high)) * columns  # hexagonal rows are 1 / 1.16 apart
        low = max(winner - spanned, low) // LANES * LANES
        high = min((winner + spanned) // LANES * LANES + LANES, high)
    band, slope = (np.uint64(low), np.uint64(high)), np.float32(-1 / size)
    for unit in range(*band):
        across, down = abs(places[0, unit] - x), abs(places[1, unit] - y)
        across, down = min(across, width - across), min(down, height - down)
        gap = across * across + down * down
        out[unit] = fast_exp(slope * (gap if squared else np.sqrt(gap)))
    return band


@kernel
def neighbourhoods(lattice: Lattice, winners: np.ndarray, size: float, out: np.ndarray) -> None:
    """Write σ around each of `winners` to a row of `out`, which starts as zeros."""
    for row in range(len(winners)):
        _surround(lattice, winners[row], size, out[row])


@kernel
def _activate(layer: Layer, size: float) -> Band:
    """Equation 2, from the layer's distances."""
    band = _surround(layer.lattice, _winner(layer.distances), size, layer.neighbourhood)
    for unit in range(np.uint64(len(layer.pulls))):
        layer.activations[unit] = layer.pulls[unit] = _ZERO
    for unit in range(*band):
        layer.activations[unit] = fast_exp(-layer.distances[unit]) * layer.neighbourhood[unit]
    return band


@kernel
def _compare(sums: np.ndarray, target: np.ndarray, softmax: bool) -> float:
    """Turn the outputs' sums into their errors δ (4–6, 8), and return the loss."""
    outputs, loss = np.uint64(len(sums)), _ZERO
    if softmax:
        top, total = sums[0], _ZERO
        for output in range(outputs):
            top = max(top, sums[output])
        for output in range(outputs):
            loss += target[output] * (top - sums[output])
            sums[output] = fast_exp(sums[output] - top)
            total += sums[output]
        for output in range(outputs):
            sums[output] = sums[output] / total - target[output]
        return loss + np.log(total)
    for output in range(outputs):
        small = fast_exp(-abs(sums[output]))
        value = (_ONE if sums[output] > 0 else small) / (_ONE + small)
        miss = value - target[output]
        sums[output] = miss * value * (_ONE - value)
        loss += miss * miss
    return loss / np.float32(2)


@kernel
def _teach(head: Head, layer: Layer, band: Band, target: np.ndarray, errors: np.ndarray) -> float:
    """Equations 4–9: learn the output weights, send the error down, and return the loss."""
    weights, activations, pulls = head.weights, layer.activations, layer.pulls
    for output in range(len(errors)):
        total = -head.thresholds[output]
        for unit in range(*band):
            total += weights[output, unit] * activations[unit]
        errors[output] = total
    loss = _compare(errors, target, head.softmax)
    for output in range(len(errors)):
        error = errors[output]
        step = head.rate * error
        head.thresholds[output] += step
        for unit in range(*band):
            weight = weights[output, unit]
            weights[output, unit] = weight - step * activations[unit]
            pulls[unit] += error * weight
    return loss


@kernel
def _regulate(layer: Layer, band: Band, rate: np.float32) -> None:
    """Equation 12: turn ∂E/∂h into η2 δ σ, which attracts if positive and repels if negative."""
    for unit in range(*band):
        layer.pulls[unit] *= -rate * layer.activations[unit]


@kernel
def _pass_down(layer: Layer, band: Band, below: Layer, rate: np.float32) -> None:
    """Move an upper layer's prototypes (13), and give the layer below its ∂E/∂h."""
    prototypes, pulls = layer.prototypes, layer.pulls
    for dimension in range(len(prototypes)):
        value, total = below.activations[dimension], _ZERO
        for unit in range(*band):
            move = pulls[unit] * (value - prototypes[dimension, unit])
            prototypes[dimension, unit] += rate * move
            total += move
        below.pulls[dimension] = total + total


@kernel
def learn(
    layers: tuple[Layer, ...],
    head: Head,
    points: np.ndarray,
    targets: np.ndarray,
    sizes: np.ndarray,
    rates: np.ndarray,
    errors: np.ndarray,
) -> float:
    """Learn from each of `points` in turn, and return the sum of their losses.

    `sizes` holds s for each layer and row, `rates` η2 for each row, and `errors` is room for the
    outputs. With no outputs, the loss is the distance to the winner.
    """
    bottom, top = layers[0], layers[-1]
    empty = band = np.uint64(0), np.uint64(0)
    loss, count = 0.0, len(points)
    for row in range(count + 1):
        _sweep(bottom, band, points[max(row - 1, 0)], points[min(row, count - 1)])
        if row == count:
            break
        if len(errors):
            band = top_band = _activate(bottom, sizes[0, row])
            for depth in range(1, len(layers)):
                given = layers[depth - 1].activations
                _sweep(layers[depth], empty, given, given)
                top_band = _activate(layers[depth], sizes[depth, row])
            loss += _teach(head, top, top_band, targets[row], errors)
            for depth in range(len(layers) - 1, 0, -1):
                _regulate(layers[depth], top_band, _ONE)
                _pass_down(layers[depth], top_band, layers[depth - 1], rates[row])
                top_band = np.uint64(0), np.uint64(len(layers[depth - 1].pulls))
        else:
            winner = _winner(bottom.distances)
            band = _surround(bottom.lattice, winner, sizes[0, row], bottom.neighbourhood)
            loss += np.sqrt(bottom.distances[winner])
        if head.regulates:
            _regulate(bottom, band, rates[row])
        else:
            rate = rates[row]
            for unit in range(*band):
                bottom.pulls[unit] = rate * bottom.neighbourhood[unit]
    return loss
