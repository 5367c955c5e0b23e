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

_FLAGS = {"reassoc", "contract", "nsz", "arcp", "afn"}

# exp() of anything lower is returned as zero: products of such numbers are denormal, and slow.
EXP_FLOOR = np.float32(-30.0)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` on first use, keeping the machine code on disk where that is possible."""
    options = {
        "nogil": True,
        "error_model": "numpy",
        "fastmath": _FLAGS,
        "no_cfunc_wrapper": True,
    }
    try:
        return numba.njit(function, cache=True, **options)
    except RuntimeError:  # a read-only install with no writable cache folder
        return numba.njit(function, **options)


def read_only(array: np.ndarray) -> np.ndarray:
    """A contiguous read-only view, so that one compiled version serves every caller's array."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view
