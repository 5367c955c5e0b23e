"""The record of guesses: what was decided about a table's columns without the user's say.

A schema holds the record, so it is saved with a model. Unlike `Notes`, which say what became of
particular cells, a guess quotes no row's own cell. So a page without rows can show it too.
"""

import shlex
import warnings
from collections.abc import Iterable
from dataclasses import replace

from crsom.errors import DataWarning, listing
from crsom.runtime.records import record


@record("column decision remedy warns flatters")
class Guess:
    """One decision about one column. In both of its texts, {} stands for the column's name."""

    column: str
    decision: str
    #: How to overrule it.
    remedy: str = ""
    #: Whether data was left out or the doubt is real, so that Python gives a `DataWarning`.
    warns: bool = False
    #: Whether the scores may be far too good because of it, so that a page says so beside them.
    flatters: bool = False


def by_kind(*kinds: str) -> str:
    """Word the remedy of declaring a column to be of one of these kinds."""
    return f"To overrule this, give --kind {{}}={' or '.join(kinds)} (kinds= in Python)."


def left_out(column: str, reason: str, remedy: str = "") -> Guess:
    """Record that a model does not read a column."""
    return Guess(column, f"Left out of the model: {{}} ({reason}).", remedy, warns=True)


def sentences(guesses: Iterable[Guess]) -> list[str]:
    """Write each decision once, with all of its columns. The remedy has the first as an example."""
    alike: dict[Guess, list[str]] = {}
    for guess in guesses:
        alike.setdefault(replace(guess, column=""), []).append(guess.column)
    return [
        f"{guess.decision.replace('{}', listing(names), 1)} "
        f"{guess.remedy.replace('{}', shlex.quote(names[0]))}".strip()
        for guess, names in alike.items()
    ]


def warn(guesses: Iterable[Guess]) -> None:
    """Give a `DataWarning` for each decision that deserves one."""
    for sentence in sentences(guess for guess in guesses if guess.warns):
        warnings.warn(sentence, DataWarning, stacklevel=3)
