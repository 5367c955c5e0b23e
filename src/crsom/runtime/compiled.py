"""How kernels are compiled.

Kernels are serial and release the GIL; `threads.py` runs them side by side. Numba's own
`parallel=True` dies in forked children or under two calling threads, depending on its threading
layer. The fast-math flags let sums be reordered, so results may differ from NumPy's in the last
bits, but NaN and infinity still behave, so a diverging fit is seen.
"""

import hashlib
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core.caching import FunctionCache

# All of LLVM's fast-math flags except the two that assume that there is no NaN or infinity.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp", "afn"}

#: Kernels take exp() of anything lower to be zero, because products of such small numbers are
#: denormal, and denormal arithmetic is slow.
EXP_FLOOR = np.float32(-30.0)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` on first use, keeping the machine code on disk where that is possible."""
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    # A kernel that is called and not inlined has a copy in each caller. The copies are optimised
    # separately and round differently, and the linker takes whichever was loaded first.
    compiled: Any = numba.njit(function, fastmath=_FAST_MATH, forceinline=True, **options)
    with suppress(RuntimeError, OSError):  # No cache folder can be written, or no source be read.
        compiled._cache = _KernelCache(function)
    return compiled


class _KernelCache(FunctionCache):
    """Numba's cache, except that it notices changes in other files, and survives damage."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        # Numba checks only a kernel's own file. But kernels and constants from other files are
        # compiled into it too, so every file that it imports, directly or not, is checked here.
        files = [Path(function.__code__.co_filename)]
        for file in files:
            files += _scan(file)[1].difference(files)
        self._cache_file._source_stamp = sorted(_scan(file)[0] for file in files)

    def load_overload(self, *arguments: Any) -> Any:
        try:
            return super().load_overload(*arguments)
        except Exception:  # Unpickling a damaged file can raise nearly anything.
            return self.flush()


@cache
def _scan(file: Path) -> tuple[bytes, set[Path]]:
    """Return a source file's hash, and crsom's files that it imports. A package counts whole."""
    source, imported = file.read_bytes(), set[Path]()
    for name in re.findall(rb"(?m)^from crsom\.(\S+) import", source):
        module = Path(__file__).parents[1].joinpath(*name.decode().split("."))
        imported.update(module.rglob("*.py") if module.is_dir() else [module.with_suffix(".py")])
    return hashlib.sha256(source).digest(), imported


def read_only(array: np.ndarray) -> np.ndarray:
    """Return a contiguous, read-only view of `array`.

    Numba compiles a kernel again for each layout and for writable arrays. Passing only views like
    this one means that a single compiled version serves every caller.
    """
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view
