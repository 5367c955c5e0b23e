"""What a model says about rows that arrive in chunks."""

from typing import Any

import numpy as np
import pandas as pd

from crsom.analysis.model import outputs, unit_outputs
from crsom.analysis.territories import Territories
from crsom.analysis.verdict import counted

_DECIMALS = 4
_SAMPLE_ROWS = 50_000
_SAMPLE_CELLS = 1 << 21


class Predictor:
    """Gives each chunk its new columns, and counts what the model could not read."""

    def __init__(self, model: Any, probabilities: bool = False) -> None:
        self._model, self._probabilities = model, probabilities
        self._clusters = Territories.of(model, None) if unit_outputs(model) is None else None
        self._unknown: dict[str, tuple[int, str]] = {}
        self.rows = 0

    def predict(self, chunk: pd.DataFrame) -> pd.DataFrame:
        """`predicted` and `confidence`, or else `cluster`; then `map_x`, `map_y` and `novelty`."""
        model, found = self._model, dict[str, Any]()
        landing = model.locate(chunk)
        shares = {}
        if self._clusters:
            names = np.array(self._clusters.names, object)
            found["cluster"] = names[self._clusters.owner[landing.winner]]
        elif hasattr(model, "classes_"):
            proba = outputs(model, chunk)
            found["predicted"] = model.classes_[proba.argmax(axis=1)]
            found["confidence"] = _short(proba.max(axis=1))
            if self._probabilities:
                shares = {f"p_{c}": _short(p) for c, p in zip(model.classes_, proba.T, strict=True)}
        else:
            values = outputs(model, chunk).T
            many = len(values) > 1
            found |= {"predicted" + f"_{at}" * many: v for at, v in enumerate(values, 1)}
        found["map_x"], found["map_y"] = _short(landing.position.T)
        found["novelty"] = _short(model.novelty_at(landing.distance))
        self._count_unknown(chunk)
        self.rows += len(chunk)
        return pd.DataFrame(found | shares)

    def notes(self, *, quote: bool) -> list[str]:
        return [
            f"Column {name!r} has a value that the model does not know in {counted(count, 'row')}"
            + f", such as {example[:40]!r}" * quote
            + ". It counts as missing."
            for name, (count, example) in self._unknown.items()
        ]

    def _count_unknown(self, chunk: pd.DataFrame) -> None:
        for name, levels in self._model.encoding_.columns.categories.items():
            if name in chunk and len(new := chunk[name][~chunk[name].isin(levels)].dropna()):
                count, example = self._unknown.get(name, (0, new.iloc[0]))
                self._unknown[name] = count + len(new), example


def _short(values: np.ndarray) -> np.ndarray:
    return values.astype(np.float64).round(_DECIMALS)


class Reservoir:
    """A bounded, even sample of chunks of rows, in order and indexed by row number from 1."""

    def __init__(self) -> None:
        self.rows = pd.DataFrame()
        self._lots, self._seen, self._rng = np.empty(0), 0, np.random.default_rng(0)

    def add(self, chunk: pd.DataFrame) -> None:
        first, self._seen = self._seen + 1, self._seen + len(chunk)
        chunk = chunk.set_axis(pd.RangeIndex(first, self._seen + 1, name="row"))
        rows = pd.concat([self.rows, chunk]) if len(self.rows) else chunk
        lots = np.concatenate([self._lots, self._rng.random(len(chunk))])
        most = min(_SAMPLE_ROWS, _SAMPLE_CELLS // chunk.shape[1] + 100)
        kept = np.sort(np.argsort(lots)[:most])
        self.rows, self._lots = rows.iloc[kept], lots[kept]
