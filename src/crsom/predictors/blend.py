"""How far to trust each member, judged on rows that none of them trained on."""

import numpy as np
from scipy.optimize import minimize

from crsom.tasks.objective import Objective

# A share's squared distance from its usual one costs this many nats, so a few rows move it little.
_DOUBT = 15.0
# That usual share falls by e for a member that lags by this many nats times the root of the rows.
_NATS_BEHIND = 1.0
# Luck alone gains a nat or so over knowing nothing, and more with each choice that the same rows
# made: the more so, the fewer they are for each logit. Only a larger gain earns confidence.
_LUCK, _LUCKY_ROWS = 3.0, 20
# Among more features than rows, one may go with the labels in every fold alike.
_LUCK_OF_WIDTH = 0.25
# Even a model that has shown nothing still ranks rows, if only just.
_LEAST_TRUST = 0.02
_MOST_SHARE = 2.0


def blend(
    objective: Objective,
    logits: np.ndarray,
    encoded: np.ndarray,
    weights: np.ndarray,
    usual: np.ndarray,
    n_features: int = 1,
) -> tuple[np.ndarray, float]:
    """The members' shares, and from 0 to 1 how sure it is that they have learned anything.

    `logits` (members, n, width) are less the prior. The shares need not sum to 1: a smaller sum
    draws predictions towards the prior.
    """
    if not len(encoded):
        return usual, 1.0
    weights = weights / weights.mean()

    def loss(shares: np.ndarray) -> float:
        return float(
            objective.loss(objective.prior + np.tensordot(shares, logits, 1), encoded) @ weights
        )

    nothing = loss(0 * usual)
    if nothing < 1e-4 * len(encoded):  # the rows all have the one expected target
        return usual, 1.0
    alone = np.array([loss(own) for own in np.eye(len(usual))])
    dispersion = objective.dispersion(min(nothing, alone.min()) / len(encoded))
    behind = (alone - alone[usual > 0].min()).clip(0) / dispersion
    usual = usual * np.exp(-behind / (_NATS_BEHIND * len(encoded) ** 0.5))
    usual = usual / usual.sum()

    def cost(shares: np.ndarray) -> tuple[float, np.ndarray]:
        residual = objective.gradients(objective.prior + np.tensordot(shares, logits, 1), encoded)[
            0
        ]
        slope = -np.tensordot(logits, residual * weights[:, None], 2) / dispersion
        away = shares - usual
        return loss(shares) / dispersion + _DOUBT * away @ away, slope + 2 * _DOUBT * away

    bounds = [(0, _MOST_SHARE)] * len(usual)
    shares = minimize(cost, usual, jac=True, bounds=bounds, method="L-BFGS-B").x
    gain = max(nothing - loss(shares), 0) / dispersion
    luck = _LUCK * (1 + _LUCKY_ROWS * objective.width / len(encoded))
    luck *= 1 + _LUCK_OF_WIDTH * np.log(max(n_features / len(encoded), 1))
    trust = max(-np.expm1(-((gain / luck) ** 2)), _LEAST_TRUST)
    return trust * (shares if shares.any() else _LEAST_TRUST * usual), float(trust)
