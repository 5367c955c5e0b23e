"""The command line, timed as whole processes."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks.markdown import print_table
from benchmarks.speed.timing import race


def python(*arguments, **environment: str) -> None:
    command = [sys.executable, *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True, env=os.environ | environment)


def start(data: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        table = Path(data, "german.csv").resolve(strict=True)
        job = ["-m", "crsom", "map", table, "--target", "credit_risk", "--out", f"{folder}/m.html"]
        demo = ["-m", "crsom", "demo", "--out", f"{folder}/demo.html"]
        rivals = {
            "import sklearn.neural_network, pandas": partial(
                python, "-c", "import sklearn.neural_network, pandas"
            ),
            "crsom map, 1,000 rows": partial(python, *job),
            "the same, compiling its kernels": lambda: python(
                *job, NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=folder)
            ),
            "crsom demo": partial(python, *demo),
            "crsom demo, compiling its kernels": lambda: python(
                *demo, NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=folder)
            ),
            "crsom --help": partial(python, "-m", "crsom", "--help"),
        }
        seconds = pd.Series({name: run.seconds for name, run in race(rivals, threads=2).items()})
    table = pd.DataFrame({"seconds": seconds, "÷ the import": seconds / seconds.iloc[0]})
    print_table("Whole processes", table, ".2f")
