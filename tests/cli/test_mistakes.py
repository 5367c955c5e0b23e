import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture
def untrained(monkeypatch):
    """Fail the test if it gets as far as training."""
    monkeypatch.setattr("crsom.MapClassifier.fit", lambda *_, **__: pytest.fail("trained"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--out trees.txt", ".html"),
        ("--out nowhere/a.html", "no folder nowhere"),
        ("--save .", "a folder"),
        ("--save -", "a file's name"),
        ("--save trees.csv", "overwrite the input"),
        ("--save a.html --out ./a.html", "overwrite the file of --out"),
        ("--holdout 1", "--holdout"),
        ("--topology round", "--topology"),
        ("--targt x", "Did you mean --target"),
        ("--image-shape 8by8", "--image-shape"),
        ("--image-shape 8x8", "64 number columns"),
        ("--model rrbf --compactness 1", "--compactness is only for"),
        ("--task regression", "should hold numbers"),
        ("--unlabelled fir", "No row"),
        ("--drop tree", "is the target"),
        ("--drop length,mass,site", "No column is left"),
        ("--order site", "dates or numbers"),
        ("--order tree", "is the target"),
        ("--test gone.csv", "gone.csv"),
        ("--test trees.csv --holdout 0.5", "--test"),
    ],
)
def test_a_bad_option_is_refused_before_training(map_of, table, untrained, options, message):
    assert message in map_of(table, *options.split()).error
    assert [path.name for path in Path().iterdir()] == ["trees.csv"]


def test_a_bad_table_gets_one_message(crsom, map_of, table):
    assert "No such file" in crsom("map", "gone.csv").error
    assert "Did you mean 'tree'" in map_of(table, target="trees").error
    assert "only one class, 'ash'" in map_of(table[:40]).error
    assert "no rows" in map_of(table[:0]).error
    assert "is empty" in map_of(table.assign(tree=None)).error
    assert "trees.csv" in crsom("predict", "trees.csv", "trees.csv").error


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_no_link_gets_an_input_overwritten(crsom, link):
    Path("a.csv").write_text("x\n1\n")
    link("a.csv", "b.csv")
    assert "overwrite" in crsom("predict", "m.crsom", "a.csv", "--out", "b.csv").error


def test_a_redirected_input_is_not_overwritten(crsom, monkeypatch):
    Path("a.csv").write_text("x\n1\n")
    with Path("a.csv").open() as file:
        monkeypatch.setattr("sys.stdin", file)
        assert "overwrite" in crsom("predict", "m.crsom", "-", "--out", "a.csv").error


def raising(error):
    def fail(*_, **__):
        raise error

    return fail


def test_a_read_only_folder_is_refused_before_training(map_of, table, untrained, monkeypatch):
    denied = PermissionError(errno.EACCES, "Permission denied")
    monkeypatch.setattr("tempfile.TemporaryFile", raising(denied))
    assert "Cannot write trees.map.html: Permission denied" in map_of(table).error


@pytest.mark.parametrize(
    ("fault", "status", "message"),
    [
        (OSError(errno.ENOSPC, "No space left"), 1, "Cannot write trees.map.html: No space left"),
        (KeyboardInterrupt(), 130, "Interrupted"),
    ],
)
def test_a_fault_in_writing_leaves_the_old_file(map_of, table, monkeypatch, fault, status, message):
    Path("trees.map.html").write_text("old")
    monkeypatch.setattr("os.fsync", raising(fault))
    run = map_of(table)
    assert message in run.error
    assert run.status == status
    assert sorted(path.name for path in Path().iterdir()) == ["trees.csv", "trees.map.html"]
    assert Path("trees.map.html").read_text() == "old"


def test_a_closed_pipe_ends_with_one_message(map_of, table):
    map_of(table, "--save", "m.crsom")
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "crsom", "predict", "m.crsom", "trees.csv"]
    run = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert run.returncode == 141
    assert run.stderr.splitlines()[-1].startswith("Error: The output was closed")
