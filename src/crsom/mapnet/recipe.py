"""The settings that users should not need, derived from the size of the table.

There are two recipes. The flexible one suits tables whose labels follow closely from the columns;
the restrained one is nearly linear, and suits noisy ones. `selection.py` chooses a blend of them.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

_MOST_RAMPS = 480


@dataclass(frozen=True)
class Recipe:
    """How to build and train one network."""

    steps: int
    batch: int
    #: The hidden layers' sizes, or None for no encoder.
    widths: tuple[int, ...] | None
    #: How many quantile ramps each many-valued column gets, and their strength beside it.
    ramps: int
    ramp_gain: float
    #: The strength of the whitened principal scores beside the columns.
    whitening: float
    #: The input noise at the start, in spreads, and the share of the loss that it may cost.
    noise: float
    noise_price: float
    dropout: float
    #: Per step: the pull of the encoder towards its linear start, and of hidden weights to zero.
    decay: float
    hidden_decay: float
    relevance_rate: float

    @classmethod
    def flexible(cls, n_rows: int, n_labelled: int, width: int, encoder: Any) -> "Recipe":
        """For `n_rows` of `width` features, of which `n_labelled` have a target."""
        size = int(np.searchsorted([1_000, 10_000], n_labelled))
        batch = min(n_rows, 64 if n_rows < 500 else 128 if n_rows * width < 10**7 else 256)
        epochs = np.clip(60 * (2_500 / n_rows) ** 0.47, 2, 60)
        ramps = int(min(np.clip(n_labelled**0.5 / 3.5, 8, 48), _MOST_RAMPS / width))
        large = (256, 128) if width > 256 else (192, 192)
        return cls(
            steps=max(int(epochs * n_rows / batch), 300),
            batch=batch,
            widths=[(128,), (128, 128), large][size] if encoder == "auto" else encoder,
            ramps=ramps if ramps > 3 else 0,
            ramp_gain=max(4 / max(ramps, 6) ** 0.5, 1.3),
            whitening=1.3,
            noise=min(0.15, 3 / n_labelled**0.5),
            noise_price=0.07 / (n_labelled * max(width / 60, 1)) ** 0.5,
            dropout=[0.4, 0.2, 0.05][size],
            decay=min(6 / n_labelled, 0.03),
            hidden_decay=min(10 / n_labelled, 0.01),
            relevance_rate=0.012,
        )

    def restrained(self, restraint: float) -> "Recipe":
        """This recipe at 0, the restrained one at 1, and a geometric blend in between."""

        def towards(own: float, other: float) -> float:
            return float(own ** (1 - restraint) * other**restraint)

        def cut(own: int, most: int) -> int:
            return round(towards(own, min(own, most)))

        return replace(
            self,
            steps=cut(self.steps, max(220, min(self.steps // 6, 500))),
            widths=self.widths and tuple(cut(width, 48) for width in self.widths),
            ramps=cut(self.ramps, max(self.ramps // 4, 4)),
            ramp_gain=towards(self.ramp_gain, 0.7),
            whitening=towards(self.whitening, 0.1),
            noise=towards(self.noise, min(4 * self.noise, 0.3)),
            noise_price=towards(self.noise_price, 4 * self.noise_price),
            dropout=towards(self.dropout, 0.4),
            decay=towards(self.decay, min(20 * self.decay, 0.12)),
            relevance_rate=towards(self.relevance_rate, 0.02),
        )


def auto_side(n_rows: int, n_outputs: int) -> int:
    """The side of the default grid: finer for more rows, with room for every class."""
    for_classes = min(np.sqrt(15 * n_outputs), 48)
    return int(np.ceil(max(np.clip(1.3 * n_rows**0.25, 12, 20), for_classes)))
