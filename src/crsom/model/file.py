"""The model file: a NumPy .npz archive of plain arrays and one JSON entry, with no pickle.

docs/model-file.md describes the format.
"""

import datetime
import json
import math
import zipfile
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from crsom.errors import InputError
from crsom.model.migrations import FORMAT_VERSION, migrate
from crsom.model.migrations.profiles import rough_profile
from crsom.model.state import Model
from crsom.runtime.files import PathLike, replacing
from crsom.runtime.records import from_state, to_state

_HEADER = "model.json"
# A value that JSON has no type for is written as {tag: content}. These read each tag's content.
_DECODERS: dict[str, Callable[[Any], Any]] = {
    "dict": dict,
    "tuple": tuple,
    "labels": partial(np.array, dtype=object),
    "interval": lambda parts: pd.Interval(*parts),
    "timestamp": pd.Timestamp,
    "date": datetime.date.fromisoformat,
    "period": lambda parts: pd.Period(*parts),
}


def _pack(value: Any, name: str, arrays: dict[str, np.ndarray]) -> Any:
    """Return `value` as JSON, and move its arrays of numbers to `arrays`, named by their paths."""
    if isinstance(value, np.ndarray):
        if value.dtype.kind not in "biuf":
            return {"labels": _pack(value.tolist(), name, arrays)}
        arrays[name] = np.ascontiguousarray(value)
        return {"array": name}
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, pd.Interval):
        return {"interval": _pack([value.left, value.right, value.closed], name, arrays)}
    if isinstance(value, datetime.datetime):
        return {"timestamp": value.isoformat()}
    if isinstance(value, datetime.date):
        return {"date": value.isoformat()}
    if isinstance(value, pd.Period):
        return {"period": [str(value), value.freqstr]}
    if isinstance(value, dict):  # It is written as pairs, since JSON would turn keys into text.
        pairs = ((_pack(k, name, arrays), _pack(value[k], f"{name}.{k}", arrays)) for k in value)
        return {"dict": list(pairs)}
    if isinstance(value, list | tuple):
        items = [_pack(item, f"{name}.{at}", arrays) for at, item in enumerate(value)]
        return items if isinstance(value, list) else {"tuple": items}
    if value is None or isinstance(value, str | int | float):
        return value
    raise InputError(f"Cannot save {name}: a model file holds numbers and text, not {value!r}.")


def _unpack(packed: Any, read: Callable[[str], np.ndarray]) -> Any:
    """Undo `_pack`. `read` loads an array by its name in the archive."""
    if isinstance(packed, list):
        return [_unpack(item, read) for item in packed]
    if not isinstance(packed, dict):
        return packed
    ((tag, content),) = packed.items()
    if tag == "array":
        return read(f"{content}.npy")
    content = _unpack(content, read)
    return _DECODERS[tag](content) if tag in _DECODERS else content


def _read_array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    """Read one array, checking its header first so that a false one cannot exhaust memory."""
    with archive.open(name) as entry:
        np.lib.format.read_magic(entry)
        shape, _, dtype = np.lib.format.read_array_header_1_0(entry)
        size = archive.getinfo(name).file_size - entry.tell()
        if dtype.kind not in "biuf" or math.prod(shape) * dtype.itemsize != size:
            raise ValueError(f"{name} claims a size or type that it does not have")
        array = np.frombuffer(entry.read(), dtype).reshape(shape).copy()
    if not np.isfinite(array).all():
        raise ValueError(f"{name} holds numbers that are not finite")
    return array


def write_model(path: PathLike, estimator: str, settings: dict[str, Any], model: Model) -> None:
    """Save an estimator's name, its settings and its model."""
    if not isinstance(settings["random_state"], int | np.integer):
        settings = settings | {"random_state": None}
    arrays: dict[str, np.ndarray] = {}
    header: dict[str, Any] = {"format": "crsom", "version": FORMAT_VERSION, "estimator": estimator}
    for part, content in ("settings", settings), ("state", to_state(model)):
        header[part] = {name: _pack(value, name, arrays) for name, value in content.items()}
    with replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        # ZipInfo's fixed date makes equal models equal files.
        archive.writestr(zipfile.ZipInfo(_HEADER), json.dumps(header))
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as entry:
                np.lib.format.write_array(entry, array, version=(1, 0), allow_pickle=False)


def _read_header(archive: zipfile.ZipFile, path: Path) -> dict[str, Any]:
    foreign = InputError(f"{path} is not a crsom model file.")
    if _HEADER not in archive.namelist():
        raise foreign
    # Entries are stored, not compressed, so an honest file is larger than all of them together.
    entries = archive.infolist()
    if any(entry.compress_type != zipfile.ZIP_STORED for entry in entries):
        raise ValueError("it has been compressed")
    if sum(max(entry.file_size, entry.compress_size) for entry in entries) > path.stat().st_size:
        raise ValueError("it claims to hold more than its own size")
    header = json.loads(archive.read(_HEADER))
    if not isinstance(header, dict) or header.get("format") != "crsom":
        raise foreign
    if header["version"] > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {header['version']}, and this crsom reads up to "
            f"{FORMAT_VERSION}. Upgrade crsom to open it."
        )
    return header


def read_model(path: PathLike, estimators: Collection[type]) -> Any:
    """Open a file written by `write_model`, of any version, as one of `estimators`."""
    path = Path(path)
    if not path.is_file():
        raise InputError(f"There is no model file {path}.")
    with path.open("rb") as file:
        if file.read(2) != b"PK":  # Every zip archive starts with these letters.
            raise InputError(f"{path} is not a crsom model file.")
        try:
            with zipfile.ZipFile(file) as archive:
                header = _read_header(archive, path)
                kind = {kind.__name__: kind for kind in estimators}[header["estimator"]]
                return _read_estimator(archive, header, kind)
        except InputError:
            raise
        except KeyError as error:
            raise InputError(f"{path} is damaged or cut short: it lacks {error}.") from error
        except Exception as error:  # A damaged archive can fail in any way, at any step.
            raise InputError(f"{path} is damaged or cut short: {error}.") from error


def _read_estimator(archive: zipfile.ZipFile, header: dict[str, Any], kind: type) -> Any:
    # An array is read only once, however often a file names it.
    read = cache(partial(_read_array, archive))
    settings = {name: _unpack(value, read) for name, value in header["settings"].items()}
    state = {name: _unpack(value, read) for name, value in header["state"].items()}
    model = from_state(Model, migrate(header["version"], kind.__name__, settings, state), "model")
    if not model.profile:
        n_rows = round(model.counts.hits.sum())
        model = replace(model, profile=rough_profile(model.encoding, n_rows))
    model.check()
    estimator = kind(**settings)
    estimator.model_, estimator.snapshots_ = model, []
    return estimator
