"""How kernels are compiled.

Kernels are serial and release the GIL; `threads.py` runs them side by side. Numba's own
`parallel=True` dies in forked children or under two calling threads, depending on its threading
layer. The fast-math flags let sums be reordered, so results may differ from NumPy's in the last
bits, but NaN and infinity still behave, so a diverging fit is seen.
"""

import gc
import hashlib
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm
import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher

# All of LLVM's fast-math flags except the two that assume that there is no NaN or infinity.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp", "afn"}
# `_Compiler` overrides private methods of Numba, so a newer one than this keeps its own compiler.
_NEWEST_TESTED = (0, 68)
# The name of the function through which Python calls compiled code starts with this.
_WRAPPER = "_ZN7cpython"

#: exp() of anything lower is taken to be zero, or to be exp() of this, because products of such
#: small numbers are denormal, and denormal arithmetic is slow.
EXP_FLOOR = np.float32(-30.0)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile `function` on first use, keeping the machine code on disk where that is possible."""
    return _Kernel(function)


class _Kernel(CPUDispatcher):
    """A compiled function. Other kernels inline a version of it that has no wrapper for Python."""

    def __init__(self, function: Callable[..., Any]) -> None:
        options = {"nopython": True, "nogil": True, "error_model": "numpy", "fastmath": _FAST_MATH}
        options |= {"forceinline": True, "no_cfunc_wrapper": True}
        is_tested = numba.version_info.short <= _NEWEST_TESTED
        super().__init__(function, {}, options, _Compiler if is_tested else Compiler)
        self._inner = CPUDispatcher(function, {}, options | {"no_cpython_wrapper": True})
        with suppress(RuntimeError, OSError):  # No cache can be written, or no source be read.
            self._cache = _KernelCache(function)

    def __reduce__(self) -> str:
        """Pickle the kernel by its name, as a plain function would be."""
        return self.py_func.__qualname__

    @property
    def _numba_type_(self) -> Any:
        """What Numba sees when a kernel refers to this one."""
        return self._inner._numba_type_

    def has_empty_cache(self) -> bool:
        """Whether this kernel's machine code can be kept on disk, and none that is current is."""
        with suppress(Exception):  # There is no cache, or its index is damaged.
            return not self._cache._cache_file._load_index()
        return False


class _Compiler(Compiler):
    """Numba's compiler, with `_Library` in use while it works on a kernel and on all that it calls.

    Numba's lock is held meanwhile, so nobody else's function is compiled in this way.
    """

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        codegen, collecting = self.state.targetctx.codegen(), gc.isenabled()
        codegen._library_class = _Library
        gc.disable()  # Collecting garbage would take a tenth of the compiler's time.
        try:
            compiled = super().compile_extra(function)
        finally:
            del codegen._library_class
            if collecting:
                gc.enable()
        compiled.library._shared_module = None  # Nothing links to it, so it need not be cached.
        return compiled


class _Library(JITCodeLibrary):
    """A function's LLVM code, which is fully optimised and assembled only if Python can call it.

    Numba would do both for every function, and then again inside each of its callers.
    """

    def add_ir_module(self, module: Any) -> None:
        if module.name != "cfunc_wrapper":  # Numba's own helpers have this wrapper for C, unused.
            super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout
        for function in _bodies(module):
            passes, builder = self._codegen._function_pass_manager()
            passes.run(function, builder)

    def _optimize_final_module(self) -> None:
        module = self._final_module
        self._shared_module = module.clone()  # This is the copy that callers link to.
        for function in _bodies(self._shared_module):
            function.linkage = "linkonce_odr"
        wrapped = any(function.name.startswith(_WRAPPER) for function in module.functions)
        # With the first linkage, the linker cannot swap a function for another kernel's copy of it,
        # which may round differently. With the second, LLVM makes no machine code for it.
        for function in _bodies(module):
            function.linkage = "internal" if wrapped else "available_externally"
        if wrapped:
            tuning = llvm.create_pipeline_tuning_options(speed_level=3)
            # Vectorised loops are interleaved anyway. Unrolling the rest gains very little.
            tuning.loop_vectorization, tuning.loop_unrolling = True, False
            tuning.slp_vectorization = False
            builder = llvm.create_pass_builder(self._codegen._tm, tuning)
            passes = builder.getModulePassManager()
            passes.add_refprune_pass()
            passes.run(module, builder)


def _bodies(module: Any) -> list[Any]:
    """The functions that an LLVM module defines, but for its wrapper and Numba's own runtime."""
    defined = (function for function in module.functions if not function.is_declaration)
    return [function for function in defined if not function.name.startswith((_WRAPPER, "NRT_"))]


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

    def load_overload(self, signature: tuple[Any, ...], context: Any) -> Any:
        try:
            compiled = super().load_overload(signature, context)
        except Exception:  # Unpickling a damaged file can raise nearly anything.
            return self.flush()
        # Two processes that save at the same moment may give one file's name to two signatures.
        return compiled if compiled and compiled.signature.args == signature else None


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
