"""Print a benchmark's results as Markdown."""

import pandas as pd


def print_table(title: str, frame: pd.DataFrame, number_format: str = ".3f") -> None:
    """Print `frame` under a heading, with its index first and a dash for each missing value."""

    def cell(value: object) -> str:
        if pd.isna(value):
            return "–"
        return format(value, number_format) if isinstance(value, float) else str(value)

    rows = [[frame.index.name or "", *map(str, frame.columns)]]
    rows += [[cell(value) for value in row] for row in frame.itertuples()]
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    print(f"\n## {title}\n")
    for row in rows:
        print("|", " | ".join(map(str.ljust, row, widths)), "|")
