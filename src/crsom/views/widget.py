"""The page in a notebook, with its selection handed back to Python."""

from typing import Any

import pandas as pd
from anywidget import AnyWidget
from traitlets import Instance, List, Unicode, observe

from crsom.views import static
from crsom.views.extract import Extract
from crsom.views.page import page


class MapWidget(AnyWidget):
    """The interactive page. `selection` is the index of the rows that are selected on it."""

    _esm = static.read("widget.js")
    _page = Unicode().tag(sync=True)
    #: The selection, as positions among the page's rows.
    _selected: Any = List().tag(sync=True)
    selection: Any = Instance(pd.Index, read_only=True)

    def __init__(self, extract: Extract) -> None:
        super().__init__(_page=page(extract))
        self._labels = extract.study.rows.index[extract.index]
        self._update_selection()

    @observe("_selected")
    def _update_selection(self, _: Any = None) -> None:
        self.set_trait("selection", self._labels.take(self._selected))

    def __repr__(self) -> str:
        return f"<MapWidget: {len(self.selection):,} of {len(self._labels):,} rows selected>"
