"""Reading and writing users' table files."""

from crsom.tables.file import TableFile, read_table
from crsom.tables.spilling import spill_table
from crsom.tables.writing import write_table

__all__ = ["TableFile", "read_table", "spill_table", "write_table"]
