"""The list of kernels that a first run compiles ahead, and the second process that shares it."""

import json
import subprocess
from contextlib import nullcontext

import numba
import pytest
from numba.core.caching import NullCache

import crsom
from crsom.datasets import make_churn
from crsom.runtime.compiled import _Kernel
from crsom.workflow import precompile


def spelling(kind):
    if isinstance(kind, numba.types.BaseTuple):
        cls = getattr(kind, "instance_class", tuple)
        return [f"{cls.__module__}:{cls.__name__}", *map(spelling, kind)]
    if isinstance(kind, numba.types.Array):
        return f"{kind.dtype} {kind.ndim} {kind.layout}" + " readonly" * (not kind.mutable)
    return str(kind)


def test_the_list_has_exactly_the_kernels_that_a_default_map_calls(monkeypatch, tmp_path):
    called, call = {}, _Kernel.__call__

    def record(kernel, *arguments):
        name, signature = f"{kernel.__module__}:{kernel.__name__}", numba.typeof(arguments).types
        called[json.dumps([name, *map(spelling, signature)])] = kernel, signature
        return call(kernel, *arguments)

    monkeypatch.setattr(_Kernel, "__call__", record)
    crsom.map_table(make_churn(), "churn", id="customer", out=tmp_path / "map.html")
    fresh = tmp_path / precompile.SIGNATURES.name
    fresh.write_text("".join(f"{line}\n" for line in sorted(called)))
    assert precompile.SIGNATURES.read_text() == fresh.read_text(), f"Replace it by {fresh}."
    assert {line: precompile.parse(line) for line in called} == called


@pytest.fixture
def children(monkeypatch, tmp_path):
    """The processes that are started on two cores, for a list of one kernel in an empty cache."""
    _, signature = precompile.parse(next(line for line in precompile._lines() if "softmin" in line))
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 2)
    monkeypatch.setattr(numba.config, "reload_config", lambda: None)
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    probe, started = _Kernel(precompile.softmin_in_place.py_func), []
    monkeypatch.setattr(precompile, "softmin_in_place", probe)
    monkeypatch.setattr(precompile, "parse", lambda _: (probe, signature))

    def start(*arguments, **options):
        started.append(subprocess.Popen(*arguments, **options))
        return started[-1]

    monkeypatch.setattr(precompile, "Popen", start)
    return started


def test_a_second_process_is_started_once_and_does_not_outlive_its_use(children):
    precompile.precompile(nullcontext())
    precompile.precompile(nullcontext())
    assert [child.returncode is not None for child in children] == [True]


def test_an_interruption_ends_the_second_process(children, monkeypatch):
    def interrupt(lines):
        raise KeyboardInterrupt

    monkeypatch.setattr(precompile, "_compile", interrupt)
    with pytest.raises(KeyboardInterrupt):
        precompile.precompile(nullcontext())
    assert children[0].wait(5) != 0


def test_none_is_started_on_one_core(children, monkeypatch):
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 1)
    precompile.precompile(nullcontext())
    assert not children


def test_none_is_started_without_a_cache_to_share(children):
    precompile.softmin_in_place._cache = NullCache()
    precompile.precompile(nullcontext())
    assert not children
