"""Atomic writing: a file is either replaced whole or left untouched."""

import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from crsom.errors import InputError

PathLike = str | os.PathLike[str]


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path of the same name that becomes `path` only if the block succeeds."""
    path = Path(path).resolve()
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path.name}: there is no folder {path.parent}.")
    if path.exists() and not path.is_file():
        raise InputError(f"Cannot write {path}: it is a folder or a device, not a file.")
    # The scratch file is made inside a private folder, so that the file itself can have the user's
    # usual permissions. On Windows a file inherits its folder's, so there the folder is ordinary.
    folder = path.parent / f".crsom-{secrets.token_hex(8)}"
    folder.mkdir(0o777 if sys.platform == "win32" else 0o700)
    try:
        scratch = Path(folder, path.name)
        yield scratch
        if path.exists():
            shutil.copymode(path, scratch)
        with scratch.open("r+b") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    finally:
        shutil.rmtree(folder, ignore_errors=True)
