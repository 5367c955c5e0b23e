"""Type inference and parsing for a table's columns, shared by files, models and reports."""

from crsom.schema.cells import Cells, Style
from crsom.schema.column import Column
from crsom.schema.notes import Notes
from crsom.schema.table import Schema

__all__ = ["Cells", "Column", "Notes", "Schema", "Style"]
