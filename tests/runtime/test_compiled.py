"""Kernels' machine code: when the cache of it is believed, and that it rounds in one way only."""

import gc
import importlib
import pickle
import re
import sys
from pathlib import Path

import numba
import numpy as np
import pytest
from numba.core.caching import NullCache
from numba.core.codegen import JITCodeLibrary

import crsom
from crsom.runtime import compiled
from crsom.tasks.links import write_gradients

SOURCES = {
    "limits": "STEP = 1\n",
    "inner": """
from crsom.limits import STEP
from crsom.runtime.compiled import kernel

@kernel
def inner(x):
    return x + STEP
""",
    "outer": """
from crsom.inner import inner
from crsom.runtime.compiled import kernel

@kernel
def outer(x):
    return 10 * inner(x)
""",
    "unrelated": "",
    "runtime/compiled": "",
}


@pytest.fixture
def package(tmp_path, monkeypatch):
    """A folder that stands in for crsom's own, with a kernel that calls another file's."""
    (tmp_path / "runtime").mkdir()
    for name, source in SOURCES.items():
        (tmp_path / f"{name}.py").write_text(source)
    monkeypatch.setattr(compiled, "__file__", str(tmp_path / "runtime/compiled.py"))
    monkeypatch.setattr(crsom, "__path__", [*crsom.__path__, str(tmp_path)])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield tmp_path
    forget()


def forget():
    compiled._scan.cache_clear()
    for name in "limits", "inner", "outer":
        sys.modules.pop(f"crsom.{name}", None)


def run():
    """Call the outer kernel as a new process would. Returns its result, and if it was cached."""
    forget()
    outer = importlib.import_module("crsom.outer").outer
    return outer(1), bool(outer.stats.cache_hits)


@pytest.mark.parametrize(
    ("name", "old", "new", "expected"),
    [
        ("inner", "x + STEP", "x - STEP", (0, False)),
        ("limits", "1", "2", (30, False)),
        ("unrelated", "", "STEP = 2", (20, True)),
    ],
    ids=["a called kernel", "a constant", "nothing that it uses"],
)
def test_a_kernel_is_compiled_again_when_a_file_that_it_uses_changes(
    package, name, old, new, expected
):
    assert run() == (20, False)
    (package / f"{name}.py").write_text(SOURCES[name].replace(old, new))
    assert run() == expected


@pytest.mark.parametrize(("suffix", "kept"), [("nbi", 0), ("nbi", 40), ("nbc", 40)])
def test_a_damaged_cache_is_replaced(package, suffix, kept):
    run()
    files = list(Path(sys.modules["crsom.outer"].outer.stats.cache_path).glob(f"*.{suffix}"))
    for file in files:
        file.write_bytes(file.read_bytes()[:kept])
    assert (len(files), run(), run()) == (1, (20, False), (20, True))


def test_code_that_was_saved_for_other_types_is_not_used(package):
    run()
    outer = sys.modules["crsom.outer"].outer
    outer(0.5)
    of_integers, of_floats = sorted(Path(outer.stats.cache_path).glob("*.nbc"))
    of_floats.write_bytes(of_integers.read_bytes())
    forget()
    assert importlib.import_module("crsom.outer").outer(0.5) == 15


def test_a_kernel_calls_no_copy_of_another_which_the_linker_could_swap():
    """Such a copy would round in one way when just compiled, and in another from the cache."""

    @compiled.kernel
    def long(values):
        total = 0.0
        for power in range(1, 4):
            total += (np.sort(values) ** power).sum() + np.exp(values).sum()
        return total

    @compiled.kernel
    def caller(values):
        return long(values) + long(values[1:])

    caller._cache = NullCache()  # Code from the cache cannot be inspected.
    assert caller(np.zeros(2)) == 9
    definitions = re.findall(r"(?m)^define .*", caller.inspect_llvm(caller.signatures[0]))
    assert definitions
    assert not [line for line in definitions if "linkonce" in line and "NRT_" not in line]


def test_a_users_own_function_is_compiled_as_usual_and_may_share_numbas_code_with_a_kernel():
    def sorted_sum(values):
        return np.sort(values)[:2].sum()

    values = np.array([3.0, 1.0, 2.0])
    ours = compiled.kernel(sorted_sum)
    ours._cache = NullCache()
    assert ours(values) == 3
    theirs = numba.njit(lambda values: ours(values) + np.sort(values)[-1])
    assert theirs(values) == 6
    assert type(theirs.overloads[theirs.signatures[0]].library) is JITCodeLibrary
    assert gc.isenabled()


def test_a_numba_that_is_newer_than_any_tested_keeps_its_own_compiler(monkeypatch):
    monkeypatch.setattr(compiled, "_NEWEST_TESTED", (0, 1))
    doubled = compiled.kernel(lambda x: 2 * x)
    doubled._cache = NullCache()
    assert doubled(2) == 4
    assert type(doubled.overloads[doubled.signatures[0]].library) is JITCodeLibrary


def test_a_kernel_is_pickled_by_its_name():
    assert pickle.loads(pickled := pickle.dumps(write_gradients)) is write_gradients
    assert len(pickled) < 100
