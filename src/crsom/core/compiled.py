"""How kernels are compiled, and the one function that they cannot take from libm.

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


def kernel(function: Callable[..., Any], *, finite: bool = False) -> Callable[..., Any]:
    """Compile `function` on first use, keeping the machine code on disk where that is possible."""
    options = {
        "nogil": True,
        "error_model": "numpy",
        "fastmath": _FLAGS | {"nnan", "ninf"} if finite else _FLAGS,
        "no_cfunc_wrapper": True,
    }
    try:
        return numba.njit(function, cache=True, **options)
    except RuntimeError:  # a read-only install with no writable cache folder
        return numba.njit(function, **options)


def finite_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """A kernel that may assume finite numbers, which a minimum needs in order to vectorise."""
    return kernel(function, finite=True)


@numba.njit(fastmath={"contract"}, error_model="numpy", no_cpython_wrapper=True, forceinline=True)
def fast_exp(x: float) -> np.float32:
    """exp(x) for x ≤ 0 in float32, to a relative 2e-6, in a form that loops can vectorise.

    For use inside kernels only.
    """
    power = max(np.float32(x), EXP_FLOOR) * np.float32(1.442695041)
    whole = np.floor(power + np.float32(0.5))
    part = power - whole
    series = np.float32(0.001333356) + part * np.float32(0.000154035)
    series = np.float32(0.009618129) + part * series
    series = np.float32(0.055504109) + part * series
    series = np.float32(0.240226507) + part * series
    series = np.float32(0.693147181) + part * series
    series = np.float32(1.0) + part * series
    two_to_whole = np.int32((np.int32(whole) + 127) << 23).view(np.float32)
    return np.float32(0.0) if x < EXP_FLOOR else series * two_to_whole


def read_only(array: np.ndarray) -> np.ndarray:
    """A contiguous read-only view, so that one compiled version serves every caller's array."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view
