"""Stacking: each member's share of the blended logits, fitted to its validation rows' logits."""

import numpy as np
from scipy.optimize import minimize

from crsom.data.groups import Grouping
from crsom.data.weighting import effective
from crsom.tasks.objective import Objective

# A ridge penalty, in nats, on the shares' distance from their priors. A few rows move them little.
_PENALTY = 15.0
# A member's prior share is divided by e if its log likelihood is behind the best member's by this
# many nats, times the square root of the number of rows.
_NATS_BEHIND = 1.0
# On pure noise, early stopping and the blend still gain a few nats on the validation rows. That
# gain by chance doubles when there are only `_FEW_ROWS` rows for each logit.
_CHANCE_GAIN, _FEW_ROWS = 3.0, 20
# It also grows by this factor of log(features / rows). Among more features than rows, one may match
# the labels by chance in all folds alike.
_CHANCE_GAIN_OF_WIDTH = 0.25
# A model with no proven skill keeps this share of its logits, so that it still ranks rows.
_LEAST_TRUST = 0.02
_MAX_SHARE = 2.0


def blend(
    objective: Objective,
    logits: np.ndarray,
    encoded: np.ndarray,
    weights: np.ndarray,
    prior_shares: np.ndarray,
    n_features: int = 1,
    groups: np.ndarray | None = None,
) -> tuple[np.ndarray, float]:
    """Fit the members' shares, and return them with the **trust** that they were multiplied by.

    `logits` (members, n, width) leave out the objective's prior. The shares need not sum to 1: a
    smaller sum shrinks predictions towards that prior. The trust runs from about 0, if the blend
    gains no more over a constant prediction than chance would, to 1 if it gains far more.

    Rows of one of the `groups` are correlated, so their weights are divided by the design effect.
    """
    if not len(encoded):
        return prior_shares, 1.0
    weights = effective(weights)

    def blended(shares: np.ndarray) -> np.ndarray:
        return objective.prior + np.tensordot(shares, logits, 1)

    def loss(shares: np.ndarray) -> float:
        return float(objective.loss(blended(shares), encoded) @ weights)

    if groups is not None:
        # The effect is that on each row's term in the gradient, as for clustered standard errors.
        residual, _ = objective.gradients(blended(prior_shares), encoded)
        terms = np.einsum("mnk,nk,n->nm", logits, residual, weights)
        weights = weights / Grouping(groups).design_effect(terms)
    n_rows, null_loss = float(weights.sum()), loss(0 * prior_shares)
    if null_loss < 1e-4 * n_rows:  # Every row has the target that the prior predicts.
        return prior_shares, 1.0
    member_losses = np.array([loss(shares) for shares in np.eye(len(logits))])
    dispersion = objective.dispersion(min(null_loss, member_losses.min()) / n_rows)
    behind = (member_losses - member_losses[prior_shares > 0].min()).clip(0) / dispersion
    prior_shares = prior_shares * np.exp(-behind / (_NATS_BEHIND * n_rows**0.5))
    prior_shares = prior_shares / prior_shares.sum()

    def cost(shares: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the penalised negative log likelihood, and its gradient."""
        residual, _ = objective.gradients(blended(shares), encoded)
        gradient = -np.tensordot(logits, residual * weights[:, None], 2) / dispersion
        away = shares - prior_shares
        return loss(shares) / dispersion + _PENALTY * away @ away, gradient + 2 * _PENALTY * away

    bounds = [(0, _MAX_SHARE)] * len(logits)
    shares = minimize(cost, prior_shares, jac=True, bounds=bounds, method="L-BFGS-B").x
    gain = max(null_loss - loss(shares), 0) / dispersion
    chance_gain = _CHANCE_GAIN * (1 + _FEW_ROWS * objective.width / n_rows)
    chance_gain *= 1 + _CHANCE_GAIN_OF_WIDTH * np.log(max(n_features / n_rows, 1))
    trust = max(-np.expm1(-((gain / chance_gain) ** 2)), _LEAST_TRUST)
    return trust * (shares if shares.any() else _LEAST_TRUST * prior_shares), float(trust)
