"""The rows that a page holds, with their cells exactly as the user wrote them.

No cell is rounded. A table that is too large gives fewer rows instead.
"""

import re
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from crsom.data.rows import sample_positions
from crsom.study.explained_rows import Contributions, within_budget
from crsom.study.findings import Study
from crsom.views.framing import Framing
from crsom.views.packing import pack
from crsom.views.series import Series, column_series

#: A page holds at most this many of the most relevant columns, unless they are a picture's pixels.
MAX_COLUMNS = 5_000
# The rows may take this many bytes, which keeps the file under 10 MB.
_BYTE_BUDGET = 9_500_000
# Besides its cells, a row takes this many bytes for its position and prediction, and at most this
# many for each of its contributions.
_ROW_BYTES, _CONTRIBUTION_BYTES = 19, 1.9
# A range takes at most this many more, and so does each weight or time at risk.
_NUMBER_BYTES = 11
# The packed size of a row's cells is estimated from a sample of about this many cells.
_PROBE_CELLS = 100_000
# That sample, and the page itself, have at least this many rows if the table does.
_MIN_ROWS = 200
# A page without rows holds only mean contributions, and this many rows are enough for those.
_AVERAGED_ROWS = 10_000

# A number in fixed-point notation, with its decimals as the group.
_FIXED = re.compile(r"-?(?:0|[1-9]\d*)(?:\.(\d+))?")
# JavaScript writes a number without an exponent between these magnitudes.
_PLAIN = (1e-6, 1e21)
# This is the most that `toFixed` is sure to accept in JavaScript.
_MAX_DECIMALS = 20


class Extract:
    """The study's rows at the sorted positions `index`, from which a page is made.

    A page that is not `with_rows` uses them only to compute its means.
    """

    def __init__(self, study: Study, framing: Framing, index: np.ndarray, with_rows: bool) -> None:
        self.study, self.framing, self.index, self.with_rows = study, framing, index, with_rows
        surplus = [] if framing.image_shape else study.relevance.index[MAX_COLUMNS:]
        self.cells = study.rows.cells(index, set(surplus) - {framing.id_column})
        sources = zip(framing.sources * with_rows, by_table(study, index), strict=False)
        parts = [read(at) if read else pd.DataFrame(index=at) for read, at in sources if len(at)]
        if len(parts) > 1 and not parts[0].dtypes.equals(parts[1].dtypes):
            # Joining them as they are would turn one table's whole numbers into floats.
            shared = parts[0].columns.intersection(parts[1].columns)
            parts = [part[shared].astype(object) for part in parts]
        #: The same cells as the user wrote them, as far as that is known.
        self.written = pd.concat(parts) if parts else pd.DataFrame()

    @cached_property
    def columns(self) -> list[Series]:
        """The user's columns as the page's series. Each finding about a column is added to its."""
        columns = column_series(self.study, self.index, self.cells, self.with_rows)
        return list(map(self.spelled, columns))

    @cached_property
    def places(self) -> dict[str, int]:
        """The position among `columns` of each one that the model reads."""
        return {column["name"]: at for at, column in enumerate(self.columns) if column["used"]}

    @cached_property
    def explained(self) -> Contributions | None:
        """The contributions of as many rows as there is time for. At chance they would be noise."""
        if not self.study.model.explainer or self.study.at_chance:
            return None
        evaluation, most = self.study.evaluation, None if self.with_rows else _AVERAGED_ROWS
        return Contributions.of(evaluation, within_budget(evaluation, self.index, most), None)

    def spelled(self, series: Series) -> Series:
        """Add to a series how its cells were written, if it is one of the user's columns."""
        if series["name"] not in self.written:
            return series
        return series | {"written": _spelling(self.written[series["name"]], series)}

    def row_bytes(self) -> float:
        """About how many bytes each of these rows takes on a page."""
        study, cells, columns = self.study, self.cells, []
        for at, name in enumerate(cells.names):
            column = {"name": name, "kind": cells.kinds[at], "values": cells.values[:, at]}
            columns.append(self.spelled(column | {"levels": cells.levels.get(at)}) | {"name": 0})
        n_ranges = 0 if study.evaluation.ends is None else study.target.n_outputs
        results = _ROW_BYTES + _CONTRIBUTION_BYTES * cells.used.sum() * study.predicts
        results += _NUMBER_BYTES * (n_ranges + len(study.rows.weighting.keywords))
        return len(pack(columns)) / len(self.index) + results


def choose_rows(study: Study, framing: Framing, *, with_rows: bool) -> Extract:
    """As many rows as a page has room for."""
    rows, index = study.rows, study.rows.sample
    n_probed = max(_PROBE_CELLS // rows.tables[0].width, _MIN_ROWS)
    if with_rows and len(index) > n_probed:
        probe = Extract(study, framing, index[sample_positions(len(index), n_probed)], with_rows)
        index = rows.subsample(index, max(int(_BYTE_BUDGET / probe.row_bytes()), _MIN_ROWS))
    if with_rows and len(index) < rows.total:
        # Suspects may fill a quarter of a sample. They replace other rows, so its size is kept.
        listed = suspects(study)[: len(index) // 4]
        n_kept = len(index) - len(np.setdiff1d(listed, index))
        index = np.union1d(rows.subsample(index, n_kept), listed)
    return Extract(study, framing, index, with_rows)


def suspects(study: Study) -> np.ndarray:
    """The rows whose labels look wrong, the most suspect first."""
    flagged = np.flatnonzero(study.evaluation.suspect)
    return flagged[np.argsort(-study.evaluation.suspicion[flagged], kind="stable")]


def candidates(study: Study) -> np.ndarray:
    """Every row that a page might hold."""
    if len(sample := study.rows.sample) == study.rows.total:
        return sample
    return np.union1d(sample, suspects(study)[: len(sample) // 4])


def by_table(study: Study, index: np.ndarray) -> list[np.ndarray]:
    """Turn sorted positions among the study's rows into positions within each of its tables."""
    count = study.rows.count
    return [index[index < count], index[index >= count] - count][: len(study.rows.tables)]


def _spelling(cells: pd.Series, series: Series) -> dict[str, Any] | None:
    """Tell the page how to reproduce each of the `cells` from the series' value.

    Each cell gets a form: NaN if the value prints as the cell by default, −n if it does so with n
    decimals, or else a position among the texts. Return None if every cell has the default form.
    """
    values, levels = series["values"], series.get("levels")
    numeric = series["kind"] == "number"
    if numeric and cells.dtype.kind in "iuf":
        numbers = cells.to_numpy(np.float64, na_value=np.nan)
        exact = cells.dtype.kind == "f" or not (np.abs(numbers) >= 2**53).any()
        if exact and np.array_equal(numbers, values, equal_nan=True):
            return None
    codes, spellings = pd.factorize(cells.astype(str).mask(cells.isna(), ""))
    # Equal cells have equal values, so one of each will do.
    distinct = values[np.unique(codes, return_index=True)[1]].tolist()
    forms, texts = np.full(len(distinct), np.nan), list[str]()
    for at, (text, value) in enumerate(zip(spellings.tolist(), distinct, strict=True)):
        if value != value:
            printable = not text
        elif levels is not None:
            printable = text == levels[int(value)]
        elif printable := numeric and (decimals := _decimals(text, value)) is not None:
            forms[at] = -decimals if decimals else np.nan
        if not printable:
            forms[at] = len(texts)
            texts.append(text)
    return None if np.isnan(forms).all() else {"forms": forms[codes], "texts": texts}


def _decimals(text: str, value: float) -> int | None:
    """How many decimals print `value` as `text`: 0 if its shortest form does, None if none do."""
    plain = _PLAIN[0] <= abs(value) < _PLAIN[1] or (value == 0 and not text.startswith("-"))
    if not (plain and (match := _FIXED.fullmatch(text))):
        return None
    if text == repr(value).removesuffix(".0"):
        return 0
    # A text of under 17 characters has at most 15 digits, which always survive in a float64.
    decimals, round_trips = len(match[1] or ""), float(text) == value and len(text) < 17
    return decimals if round_trips and 0 < decimals <= _MAX_DECIMALS else None
