"""Refusing, before any work is done, to write where it would fail or do harm."""

import os
import stat
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from crsom.errors import InputError
from crsom.runtime.files import PathLike


def check_paths(
    inputs: Sequence[PathLike], outputs: Mapping[str, PathLike | None], piped: str | None = None
) -> None:
    """Raise unless each option's output can be written without harming an input or another.

    The option `piped` may be "-", for standard output.
    """
    if list(inputs).count("-") > 1:
        raise InputError("Only one file can come from standard input.")
    taken = {_identity(path, sys.stdin): f"the input {path}" for path in inputs}
    for option, path in outputs.items():
        if path is None:
            continue
        identity = _identity(path, sys.stdout)
        if identity and identity in taken:
            raise InputError(f"{option} {path} would overwrite {taken[identity]}.")
        taken[identity] = f"the file of {option}"
        if path != "-":
            _check_writable(os.fspath(path))
        elif option != piped:
            raise InputError(f"{option} needs a file's name.")


@contextmanager
def writing(path: PathLike) -> Iterator[None]:
    """Name the file in a failure such as a full disk."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        name = "to standard output" if path == "-" else path
        raise InputError(f"Cannot write {name}: {error.strerror or error}.") from error


def _identity(path: PathLike, stream: IO[str]) -> object:
    """What is equal for two names of one file, through any link or redirection."""
    try:
        found = os.fstat(stream.fileno()) if path == "-" else Path(path).expanduser().stat()
    except OSError:
        return None if path == "-" else os.path.realpath(path)
    return (found.st_dev, found.st_ino) if stat.S_ISREG(found.st_mode) else None


def _check_writable(given: str) -> None:
    path = Path(os.path.realpath(given))
    with writing(given):
        if not path.parent.is_dir():
            raise InputError(f"Cannot write {given}: there is no folder {Path(given).parent}.")
        if given.endswith(os.sep) or (os.path.lexists(path) and not path.is_file()):
            raise InputError(f"Cannot write {given}: it is a folder or a device, not a file.")
        if path.exists() and not os.access(path, os.W_OK):
            raise InputError(f"Cannot write {given}: the file is read-only.")
        tempfile.TemporaryFile(dir=path.parent).close()
