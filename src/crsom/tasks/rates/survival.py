"""Estimates from censored durations: the cumulative hazard, survival curves and concordance."""

import numpy as np

from crsom.runtime.compiled import kernel


def _steps(time: np.ndarray, event: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the distinct times, and the share of the rows at risk that had the event at each."""
    times, place = np.unique(time, return_inverse=True)
    at_risk = np.cumsum(np.bincount(place, weights)[::-1])[::-1]
    return times, np.bincount(place, weights * event) / np.maximum(at_risk, 1e-300)


def cumulative_hazard(time: np.ndarray, event: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(n,): Nelson and Aalen's cumulative hazard at the end of each row's `time`."""
    times, hazards = _steps(time, event, weights)
    return np.cumsum(hazards)[np.searchsorted(times, time)]


def kaplan_meier(
    time: np.ndarray, event: np.ndarray, weights: np.ndarray, at: np.ndarray
) -> np.ndarray:
    """Return the share without the event `at` some times."""
    times, hazards = _steps(time, event, weights)
    return np.append(1, np.cumprod(1 - hazards))[np.searchsorted(times, at, "right")]


def concordant_pairs(
    time: np.ndarray, event: np.ndarray, risk: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """(2, n): the weight of each row's partners that are in the right order, and of all of them.

    As in Harrell's C, two rows are partners if one had the event while the other was still at risk.
    They are in the right order if the first has the higher `risk`, and a tie counts as a half.
    """
    # A row that was censored at the time of an event has outlasted it.
    exit_order = 2 * np.unique(time, return_inverse=True)[1] + ~event
    rank, totals = np.unique(risk, return_inverse=True)[1], np.zeros((2, len(time)))
    # Each event is compared with the later rows, and then each row with the earlier events.
    for keys, ranks, partners, counts in (
        (-exit_order, rank, weights * 1.0, event),
        (exit_order, rank.max() - rank, weights * event, np.ones(len(time), bool)),
    ):
        order = np.argsort(keys)
        sums = _weight_below(keys[order], ranks[order], partners[order].astype(float))
        totals[:, order] += sums * counts[order]
    return totals


@kernel
def _weight_below(keys: np.ndarray, ranks: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Sum the weights of the rows with smaller `keys`: those of lower rank, and all.

    The keys are sorted. Rows enter a Fenwick tree over the ranks as the sweep passes them.
    """
    sums, tree, entered, total = np.zeros((2, len(keys))), np.zeros(len(keys) + 1), 0, 0.0
    for row in range(len(keys)):
        while keys[entered] < keys[row]:
            node = ranks[entered] + 1
            while node < len(tree):
                tree[node] += weights[entered]
                node += node & -node
            entered, total = entered + 1, total + weights[entered]
        for end in range(ranks[row], ranks[row] + 2):  # without the ties, and with them
            node = end
            while node:
                sums[0, row] += tree[node] / 2
                node -= node & -node
        sums[1, row] = total
    return sums
