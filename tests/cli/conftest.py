import json
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from crsom.cli import main

QUICK = ("--grid", "4x4", "--epochs", "30")


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    @property
    def error(self):
        """The one message of a run that failed."""
        [line] = [line for line in self.err.splitlines() if line.startswith("Error: ")]
        assert self.status != 0
        assert self.err.endswith(line + "\n")
        return line


@pytest.fixture
def crsom(tmp_path, monkeypatch, capfd):
    """Run the command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        return Result(main(list(map(str, arguments))), *capfd.readouterr())

    return run


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    kind = np.repeat([0, 1, 2], 40)
    return pd.DataFrame(
        {
            "length": (rng.normal(size=120) + 3 * (kind == 1)).round(3),
            "mass": (rng.normal(size=120) + 3 * (kind == 2)).round(3),
            "site": rng.choice(["north", "south", "east"], 120),
            "tree": np.array(["ash", "elm", "oak"])[kind],
        }
    )


@pytest.fixture
def map_of(crsom):
    """Save a table as trees.csv, and map it quickly."""

    def run(frame, *options, target="tree"):
        frame.to_csv("trees.csv", index=False)
        wanted = ["--target", target] if target else []
        return crsom("map", "trees.csv", *wanted, "--json", *QUICK, *options)

    return run
