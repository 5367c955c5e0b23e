"""crsom's exception and warning, which let callers tell a user's mistake from a bug.

This module imports nothing of crsom's, and every layer may use it.
"""

from collections.abc import Collection
from importlib import import_module
from types import ModuleType
from typing import Any

#: The largest problems that crsom takes on. Anything larger is refused before work starts.
LIMITS = {"columns": 100_000, "classes": 1_000, "units": 10_000, "categories": 50_000}


class InputError(ValueError):
    """A table, setting or file that cannot be used. The message names the cause."""


class DataWarning(UserWarning):
    """Something in the data that the user should know about, such as a column left out."""


def listing(names: Collection[Any], most: int = 8) -> str:
    """Quote and join names for a message. Any beyond the first `most` are only counted."""
    shown = ", ".join(map(repr, list(names)[:most]))
    return shown + (f" and {len(names) - most:,} more" if len(names) > most else "")


def within_limit(what: str, count: int, owner: str, advice: str) -> None:
    """Raise an `InputError` if `count` exceeds `LIMITS[what]`. `owner` is the message's subject."""
    if count > LIMITS[what]:
        raise InputError(f"{owner} has {count:,} {what}; the limit is {LIMITS[what]:,}. {advice}")


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra installs it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(
            f"This needs {module}. Install crsom's {extra} extra: from a copy of its source, "
            f'run pip install ".[{extra}]"'
        ) from error
