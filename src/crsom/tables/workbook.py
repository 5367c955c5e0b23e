"""A workbook's sheet. Its layout is found as a text table's is, but its cells keep their types."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from crsom.errors import InputError, listing
from crsom.schema import Notes
from crsom.tables.delimited import DelimitedFile, write_rows
from crsom.tables.names import Names
from crsom.tables.sources import Blocks, ReadOptions, open_bytes

#: How a workbook starts: as a zip archive (.xlsx, .ods), or as an OLE compound file (.xls).
MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


class Sheet(DelimitedFile):
    """A sheet is copied to a text file, `scratch`, in which its header and data rows are found.

    The blocks then take those rows from the sheet's typed cells.
    """

    def __init__(self, path: Path, scratch: Path, how: ReadOptions, expected: list[str]) -> None:
        title, rows = _read_sheet(path, how.sheet)
        write_rows(scratch, rows)
        super().__init__(scratch, replace(how, sep="\t", decimal=".", encoding="UTF-8"), expected)
        self._cells = pd.DataFrame(rows, range(1, len(rows) + 1), dtype=object)[self.layout.used]
        self.decimal, self.description = None, f"{title}, {self.header}"

    def blocks(self, text: Collection[str], notes: Notes, written: bool = False) -> Blocks:
        typed = self._cells.set_axis(self.columns, axis=1).loc[self.layout.first_line :]
        if empty := listing(typed.columns[typed.count() == 0]):
            notes.add(f"Nothing is in {empty}. If formulas are, open and save the workbook first")
        for _, cells in super().blocks((), notes, written):
            self.needs_rereading = False  # How the text copy was parsed does not matter.
            yield typed.loc[cells.index].infer_objects(), cells


def _read_sheet(path: Path, sheet: str | int | None) -> tuple[str, list[list[Any]]]:
    """Return a description of the chosen sheet, and its rows.

    The default is the visible sheet with the most cells, since notes often come before the data.
    """
    import python_calamine as calamine

    try:
        with open_bytes(path) as file:
            # calamine cannot list the merged cells of an OpenDocument file.
            merges = b"opendocument" not in file.peek(100)[:100]
            book = calamine.CalamineWorkbook.from_filelike(file)
        names, visible = Names(book.sheet_names), calamine.SheetVisibleEnum.Visible
        candidates = [each.name for each in book.sheets_metadata if each.visible == visible]
        candidates = candidates if sheet is None else [names.choose(sheet, "sheet")]
        sheets = (book.get_sheet_by_name(n, load_merged_cells=merges) for n in candidates or names)
        # One column counts for only a tenth, so that a long list of notes loses to a small table.
        chosen = max(sheets, key=lambda each: each.height * (each.width - 0.9))
        cells = chosen.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)
    except calamine.CalamineError as error:
        raise InputError(f"It is a damaged workbook, or an archive ({error}).") from error
    rows = [[_cell_value(cell) for cell in row] for row in cells]
    ranges = chosen.merged_cell_ranges if merges else []
    # A cell that is merged down the rows is repeated in each. The exception is a cell of two rows
    # beside one that spans columns, since that is a name in a header of two lines.
    headers = {(top, top + 1) for (top, left), (_, right) in ranges if right > left}
    for (top, left), (bottom, _) in ranges:
        for row in () if (top, bottom) in headers else rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    among = f" of {len(names)}" if len(names) > 1 else ""
    return f"sheet {chosen.name!r}{among}", rows


def _cell_value(cell: Any) -> Any:
    """Return a whole number as an integer, and an error as its text, such as #DIV/0!."""
    whole = isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53
    return int(cell) if whole else getattr(cell, "value", cell)
