"""The compiled part of every objective: its gradient and Hessian, and its inverse link.

Kernels cannot call an `Objective`'s methods, so they are passed its `link`: an integer that selects
a branch in both kernels here. Each link stands for an inverse link function and for one loss.

- `IDENTITY`: the mean is the logit, and the loss is half the squared error.
- `LOGIT`: the probabilities are the sigmoid of one logit or the softmax of several, and the loss is
  the log loss.
- `TWEEDIE`: the mean is exp(logit), and the loss is half the Tweedie deviance with power 1.5.
- `POISSON`: the mean is exp(logit), and the loss is half the Poisson deviance.

These formulas must agree with the objective's own `loss` and `outputs`, which are in NumPy.
"""

import numpy as np

from crsom.runtime.compiled import kernel
from crsom.runtime.simd import exp

IDENTITY, LOGIT, TWEEDIE, POISSON = range(4)
#: Under the last two, logits are clipped to ± this, so that their exponentials stay well within
#: the range of float32.
LOG_LIMIT = 14.0


@kernel
def write_gradients(
    link: int, logits: np.ndarray, encoded: np.ndarray, residual: np.ndarray, hessian: np.ndarray
) -> None:
    """Write the loss's negative gradient to `residual`, and its Hessian's diagonal to `hessian`.

    All four arrays are contiguous float32, of shape (n, width). Both results are zero wherever the
    encoded target is NaN.
    """
    one, width = np.float32(1), logits.shape[1]
    # Flat views let the element-wise loops vectorise. `reshape` would be slow to compile.
    logit, target, first, second = logits.flat, encoded.flat, residual.flat, hessian.flat
    if link == IDENTITY:
        for i in range(len(logit)):
            first[i], second[i] = target[i] - logit[i], one
    elif link in (TWEEDIE, POISSON):
        for i in range(len(logit)):
            # `root` is the square root of the mean, exp(logit / 2).
            root = exp(np.float32(-0.5) * min(abs(logit[i]), np.float32(LOG_LIMIT)))
            root = one / root if logit[i] > 0 else root
            if link == POISSON:
                first[i], second[i] = target[i] - root * root, root * root
            else:
                ratio = target[i] / root
                first[i], second[i] = ratio - root, np.float32(0.5) * (ratio + root)
    elif width == 1:  # The sigmoid.
        for i in range(len(logit)):
            odds = exp(-abs(logit[i]))
            probability = (one if logit[i] > 0 else odds) / (one + odds)
            first[i], second[i] = target[i] - probability, probability * (one - probability)
    else:  # The softmax. `hessian` holds the exponentials until they have been summed.
        for row in range(len(logits)):
            top, total = logits[row, 0], np.float32(0)
            for k in range(width):
                top = max(top, logits[row, k])
            for k in range(width):
                hessian[row, k] = exp(logits[row, k] - top)
                total += hessian[row, k]
            for k in range(width):
                probability = hessian[row, k] / total
                residual[row, k] = encoded[row, k] - probability
                hessian[row, k] = probability * (one - probability)
    for i in range(len(logit)):
        known = target[i] == target[i]
        first[i], second[i] = first[i] if known else 0, second[i] if known else 0


@kernel
def inverse_link(
    link: int, bounds: np.ndarray, logits: np.ndarray, output: int, out: np.ndarray
) -> None:
    """Apply the inverse link, and write each row's output number `output` to `out`.

    An output is a probability, or a mean on the encoded target's scale, clipped to `bounds` (2,
    outputs). `logits` may be overwritten.
    """
    # The fast `exp` is valid for powers of up to 30.
    one, limit, (count, width) = np.float32(1), np.float32(30), logits.shape
    flat = logits.flat
    if link != LOGIT:
        for row in range(count):
            logit = logits[row, output]
            mean = (
                np.exp(min(logit, np.float32(LOG_LIMIT))) if link in (TWEEDIE, POISSON) else logit
            )
            out[row] = min(max(mean, bounds[0, output]), bounds[1, output])
    elif width == 1:
        sign = np.float32(1 - 2 * output)
        for row in range(count):
            out[row] = one / (one + exp(min(max(sign * flat[row], -limit), limit)))
    else:  # A softmax's output is 1 / Σ exp(each logit − that output's logit).
        for row in range(count):
            logit = logits[row, output]
            for k in range(width):
                logits[row, k] -= logit
        for i in range(len(flat)):
            flat[i] = exp(min(max(flat[i], -limit), limit))
        for row in range(count):
            total = np.float32(0)
            for k in range(width):
                total += logits[row, k]
            out[row] = one / total
