"""A job's output files: checking their paths before any work is done, and writing them."""

import os
import stat
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from crsom.errors import InputError
from crsom.runtime.files import PathLike
from crsom.workflow.progress import Progress


def check_paths(
    inputs: Sequence[PathLike], outputs: Mapping[str, PathLike | None], piped: str | None = None
) -> None:
    """Raise unless each option's output can be written without harming an input or another.

    The option `piped` may be "-", for standard output.
    """
    if list(inputs).count("-") > 1:
        raise InputError("Only one file can come from standard input.")
    in_use = {_file_identity(path, sys.stdin): f"the input {path}" for path in inputs}
    for option, path in outputs.items():
        if path is None:
            continue
        identity = _file_identity(path, sys.stdout)
        if identity and identity in in_use:
            raise InputError(f"{option} {path} would overwrite {in_use[identity]}.")
        in_use[identity] = f"the file of {option}"
        if path != "-":
            _check_writable(os.fspath(path))
        elif option != piped:
            raise InputError(f"{option} needs a file's name.")


def deliver(report: Any, out: PathLike | None, no_rows: bool, progress: Progress) -> None:
    """Show a report's verdict, and save the report if `out` names a file."""
    progress.result(report)
    if out:
        with progress.busy("Drawing the map"), writing(out):
            report.save(out, rows=not no_rows)
        progress.fact("Report", str(out))


@contextmanager
def writing(path: PathLike) -> Iterator[None]:
    """Turn a failure to write, such as a full disk, into an `InputError` that names the file."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        name = "to standard output" if path == "-" else path
        raise InputError(f"Cannot write {name}: {error.strerror or error}.") from error


def _file_identity(path: PathLike, stream: IO[str]) -> object:
    """Return a key that is equal for two names of one file, through any link or redirection.

    The path "-" means `stream`. A pipe or device cannot be overwritten, and has the key None.
    """
    try:
        status = os.fstat(stream.fileno()) if path == "-" else Path(path).expanduser().stat()
    except OSError:
        return None if path == "-" else os.path.realpath(path)
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


def _check_writable(name: str) -> None:
    path = Path(os.path.realpath(name))
    with writing(name):
        if not path.parent.is_dir():
            raise InputError(f"Cannot write {name}: there is no folder {Path(name).parent}.")
        if name.endswith(os.sep) or (os.path.lexists(path) and not path.is_file()):
            raise InputError(f"Cannot write {name}: it is a folder or a device, not a file.")
        if path.exists() and not os.access(path, os.W_OK):
            raise InputError(f"Cannot write {name}: the file is read-only.")
        tempfile.TemporaryFile(dir=path.parent).close()
