"""Recognising columns that sample one curve, such as absorbance at many wavelengths."""

import re
from typing import NamedTuple

import numpy as np

from crsom.data.sample import Sample

_NUMBERED = re.compile(r"(\D*)(\d+(?:\.\d+)?)(\D*)")
_FEWEST_BANDS = 20
# The median correlation of neighbouring columns. Numbered questions or genes come nowhere near it.
_SMOOTH = 0.9
_INSPECTED_ROWS = 500


class Spectrum(NamedTuple):
    #: Places among the cells' columns, by rising `position`.
    columns: np.ndarray
    #: The number in each one's name.
    position: np.ndarray


def find_spectrum(cells: Sample) -> Spectrum | None:
    """The most columns whose names differ only by a number, if neighbours vary together."""
    families: dict[tuple[str, str], dict[float, int]] = {}
    for at, name in enumerate(cells.names):
        if cells.used[at] and cells.kinds[at] == "number" and (found := _NUMBERED.fullmatch(name)):
            families.setdefault((found[1], found[3]), {})[float(found[2])] = at
    bands = max(families.values(), key=len, default={})
    if len(bands) < _FEWEST_BANDS:
        return None
    position, columns = map(np.array, zip(*sorted(bands.items()), strict=True))
    values = np.nan_to_num(cells.values[:_INSPECTED_ROWS, columns], posinf=0, neginf=0)
    values -= values.mean(axis=0)
    values /= np.linalg.norm(values, axis=0) + 1e-300
    alike = np.median((values[:, 1:] * values[:, :-1]).sum(axis=0))
    return Spectrum(columns, position) if alike >= _SMOOTH else None
