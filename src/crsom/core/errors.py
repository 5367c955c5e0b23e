"""What crsom raises and warns, so that callers can tell a user's mistake from a bug."""

from importlib import import_module
from types import ModuleType


class InputError(ValueError):
    """A table, setting or file that cannot be used. The message names the cause."""


class DataWarning(UserWarning):
    """Something in the data that the user should know about, such as a column left out."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra installs it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(
            f"This needs {module}. Install crsom's {extra} extra: from a copy of its source, "
            f'run pip install ".[{extra}]"'
        ) from error
