"""How kernels are compiled.

Kernels are serial and release the GIL; `threads.py` runs them side by side. Numba's own
`parallel=True` dies in forked children or under two calling threads, depending on its threading
layer. The fast-math flags let sums be reordered, so results may differ from NumPy's in the last
bits, but NaN and infinity still behave, so a diverging fit is seen.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np

# All of LLVM's fast-math flags except the two that assume that there is no NaN or infinity.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp", "afn"}

#: Kernels take exp() of anything lower to be zero, because products of such small numbers are
#: denormal, and denormal arithmetic is slow.
EXP_FLOOR = np.float32(-30.0)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` on first use, keeping the machine code on disk where that is possible."""
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return numba.njit(function, cache=True, fastmath=_FAST_MATH, **options)
    except RuntimeError:  # The install is read-only, and no cache folder can be written.
        return numba.njit(function, fastmath=_FAST_MATH, **options)


def read_only(array: np.ndarray) -> np.ndarray:
    """Return a contiguous, read-only view of `array`.

    Numba compiles a kernel again for each layout and for writable arrays. Passing only views like
    this one means that a single compiled version serves every caller.
    """
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view
