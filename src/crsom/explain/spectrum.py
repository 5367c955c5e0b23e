"""Recognising columns that sample one curve, such as absorbance at many wavelengths."""

import re
from typing import NamedTuple

import numpy as np

from crsom.data.sample import Sample

_NUMBERED = re.compile(r"(\D*)(\d+(?:\.\d+)?)(\D*)")
# A spectrum has at least this many columns.
_MIN_BANDS = 20
# The median correlation of neighbouring columns must reach this. Numbered survey questions or
# genes come nowhere near it.
_MIN_CORRELATION = 0.9
# That correlation is measured on this many rows.
_INSPECTED_ROWS = 500


class Spectrum(NamedTuple):
    #: Places among the cells' columns, by rising `position`.
    columns: np.ndarray
    #: The number in each one's name.
    position: np.ndarray


def find_spectrum(cells: Sample) -> Spectrum | None:
    """Find the largest set of columns named alike but for a number, if neighbours correlate."""
    families: dict[tuple[str, str], dict[float, int]] = {}
    for at, name in enumerate(cells.names):
        if cells.used[at] and cells.kinds[at] == "number" and (match := _NUMBERED.fullmatch(name)):
            families.setdefault((match[1], match[3]), {})[float(match[2])] = at
    bands = max(families.values(), key=len, default={})
    if len(bands) < _MIN_BANDS:
        return None
    position, columns = map(np.array, zip(*sorted(bands.items()), strict=True))
    values = np.nan_to_num(cells.values[:_INSPECTED_ROWS, columns], posinf=0, neginf=0)
    values -= values.mean(axis=0)
    values /= np.linalg.norm(values, axis=0) + 1e-300
    correlation = np.median((values[:, 1:] * values[:, :-1]).sum(axis=0))
    return Spectrum(columns, position) if correlation >= _MIN_CORRELATION else None
