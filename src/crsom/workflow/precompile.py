"""Compiling the default model's kernels on two cores, the first time that the command needs them.

Numba compiles one function at a time in each process, so threads cannot share the work. Instead, a
second process goes through `signatures.jsonl` from its end while this one goes from its start, and
each finds the other's kernels in the cache on disk. The file only saves time: a kernel that it
lacks is compiled on first use. `tests/workflow/test_precompile.py` checks it, and writes a new one.
"""

import gc
import json
import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager, suppress
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name
from subprocess import DEVNULL, Popen
from typing import Any

import numba

from crsom.lattice.soft_winner import softmin_in_place

SIGNATURES = Path(__file__).with_name("signatures.jsonl")


def precompile(busy: AbstractContextManager[Any]) -> None:
    """Compile the listed kernels within `busy`, unless they are cached or there is one core."""
    # Only the default model uses this kernel. Its module is quick to import, so the second process
    # starts early.
    if numba.config.NUMBA_NUM_THREADS == 1 or not softmin_in_place.has_empty_cache():
        return
    # With -P, no file in the current folder can stand in for a module.
    command = [sys.executable, "-P", "-m", __name__]
    with busy, Popen(command, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL) as child:
        try:
            import_module("crsom.workflow.mapping")  # Meanwhile, the other process gets ahead.
            _compile(_lines())
        finally:
            child.kill()


def _lines() -> list[str]:
    return SIGNATURES.read_text("utf-8").splitlines()


def parse(line: str) -> tuple[Any, tuple[Any, ...]]:
    """Return the kernel that a line of the file names, and its arguments' types."""
    name, *arguments = json.loads(line)
    return resolve_name(name), tuple(map(_numba_type, arguments))


def _numba_type(spelling: str | list[Any]) -> Any:
    """Read a scalar ("int64"), an array ("float32 2 C readonly"), or a tuple's class and items."""
    if isinstance(spelling, list):
        name, *items = spelling
        return numba.types.BaseTuple.from_types(list(map(_numba_type, items)), resolve_name(name))
    name, *array = spelling.split()
    scalar = getattr(numba.types, name)
    return (
        numba.types.Array(scalar, int(array[0]), array[1], "readonly" in array) if array else scalar
    )


def _compile(lines: Iterable[str]) -> None:
    for line in lines:
        with suppress(Exception):  # If the kernel is needed, its first call raises the error again.
            kernel, signature = parse(line)
            kernel.compile(signature)


if __name__ == "__main__":
    gc.disable()
    _compile(reversed(_lines()))
