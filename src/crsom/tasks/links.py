"""The kernels of every objective: its gradients and Hessians, and its inverse link."""

import numpy as np

from crsom.runtime.compiled import kernel
from crsom.runtime.simd import exp

#: The links from logits to means. `LOGIT` is a sigmoid of one logit, or a softmax of several.
IDENTITY, LOGIT, LOG = range(3)
#: Logits of a logarithmic link are held within this, so that their exponentials stay in float32.
LOG_REACH = 14.0


@kernel
def write_gradients(
    link: int, logits: np.ndarray, encoded: np.ndarray, residual: np.ndarray, hessian: np.ndarray
) -> None:
    one, width = np.float32(1), logits.shape[1]
    given, wanted = logits.reshape(-1), encoded.reshape(-1)
    gradient, second = residual.reshape(-1), hessian.reshape(-1)
    if link == IDENTITY:
        for i in range(len(given)):
            gradient[i], second[i] = wanted[i] - given[i], one
    elif link == LOG:  # Tweedie's deviance, with a variance that grows as the mean to the 1.5
        for i in range(len(given)):
            root = exp(np.float32(-0.5) * min(abs(given[i]), np.float32(LOG_REACH)))
            root = one / root if given[i] > 0 else root
            gradient[i], second[i] = (
                wanted[i] / root - root,
                np.float32(0.5) * (wanted[i] / root + root),
            )
    elif width == 1:
        for i in range(len(given)):
            odds = exp(-abs(given[i]))
            chance = (one if given[i] > 0 else odds) / (one + odds)
            gradient[i], second[i] = wanted[i] - chance, chance * (one - chance)
    else:
        for row in range(len(logits)):
            top, total = logits[row, 0], np.float32(0)
            for k in range(width):
                top = max(top, logits[row, k])
            for k in range(width):
                hessian[row, k] = exp(logits[row, k] - top)
                total += hessian[row, k]
            for k in range(width):
                chance = hessian[row, k] / total
                residual[row, k] = encoded[row, k] - chance
                hessian[row, k] = chance * (one - chance)
    for i in range(len(given)):
        known = wanted[i] == wanted[i]
        gradient[i], second[i] = gradient[i] if known else 0, second[i] if known else 0


@kernel
def read_off(
    link: int, bounds: np.ndarray, logits: np.ndarray, towards: int, out: np.ndarray
) -> None:
    """Write each row's output number `towards`, on the head's scale. `logits` are overwritten."""
    one, reach, (count, width) = np.float32(1), np.float32(30), logits.shape
    flat = logits.reshape(-1)
    if link != LOGIT:
        for row in range(count):
            own = logits[row, towards]
            mean = np.exp(min(own, np.float32(LOG_REACH))) if link == LOG else own
            out[row] = min(max(mean, bounds[0, towards]), bounds[1, towards])
    elif width == 1:
        sign = np.float32(1 - 2 * towards)
        for row in range(count):
            out[row] = one / (one + exp(min(max(sign * flat[row], -reach), reach)))
    else:
        for row in range(count):
            own = logits[row, towards]
            for k in range(width):
                logits[row, k] -= own
        for i in range(len(flat)):
            flat[i] = exp(min(max(flat[i], -reach), reach))
        for row in range(count):
            total = np.float32(0)
            for k in range(width):
                total += logits[row, k]
            out[row] = one / total
