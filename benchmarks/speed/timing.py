"""Timing rivals in turn, so that a machine's slow moments fall on all of them alike."""

import contextlib
import ctypes
import io
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from threadpoolctl import threadpool_limits


class Run(NamedTuple):
    seconds: float
    #: How far the process's resident memory rose during the call.
    megabytes: float
    result: Any


def resident(field: str) -> float:
    """One of Linux's counts of this process's memory, in megabytes."""
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1e3


def timed(work: Callable[[], Any], threads: int = 1) -> Run:
    """One call, with BLAS and OpenMP, and so crsom and PyTorch, held to `threads`."""
    with threadpool_limits(threads), contextlib.redirect_stdout(io.StringIO()):
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak
        before, start = resident("VmRSS"), time.perf_counter()
        result = work()
        return Run(time.perf_counter() - start, resident("VmHWM") - before, result)


def race(rivals: dict[str, Callable[[], Any]], threads: int = 1, laps: int = 3) -> dict[str, Run]:
    """Each rival's best time and highest memory over interleaved laps."""
    runs: dict[str, list[Run]] = {name: [] for name in rivals}
    for lap in range(laps):
        for name, work in rivals.items():
            if lap == 0:
                ctypes.CDLL(None).malloc_trim(0)  # or memory that a rival freed would count as free
            runs[name].append(timed(work, threads))
    return {
        name: Run(min(r.seconds for r in own), max(r.megabytes for r in own), own[0].result)
        for name, own in runs.items()
    }


def megabytes(*runs: Run) -> str:
    return " / ".join(f"{run.megabytes:.0f}" for run in runs)
