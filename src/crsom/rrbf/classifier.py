"""The classifier of Hartono, Hollensen and Trappenberg (2015)."""

from dataclasses import dataclass
from typing import Any, Self

from crsom.rrbf.classes import RestrictedClassifier


@dataclass(eq=False, repr=False, kw_only=True)
class RRBFClassifier(RestrictedClassifier):
    """The restricted radial basis function network, whose hidden layer is the CRSOM.

    The error of its sigmoid outputs attracts and repels the prototypes, so the classes draw apart
    on the map. `predict_proba` gives the sigmoids, normalised to sum to 1.

    The "loss" in `history_` is the paper's E, for each row.

    Parameters
    ----------
    hidden : {"crsom", "som", "random"}
        The paper's rule, or one of its baselines: δ = 1, which is Kohonen's rule, or η2 = 0.
    squared : bool
        Whether g in the neighbourhood exp(−g / s) is the squared distance on the grid.
    steps : int or None
        t_end: how many rows to present in all, if `epochs` is "auto".
    """

    _link = "sigmoids"

    hidden: str = "crsom"
    squared: bool = False
    steps: int | None = None

    @classmethod
    def as_published(cls, **overrides: Any) -> Self:
        """The paper's map size and schedule, with the reading of the rest that comes closest to it.

        docs/papers.md says what had to be assumed. `overrides` replace any of the settings.
        """
        published = {"grid": "sqrt", "neighbourhood": (200, 0.01), "steps": 30_000}
        assumed = {"scale": (0.03, 0.17), "start": "origin", "squared": True}
        rates = {"output_rate": 0.55, "map_rate": 0.025}
        return cls(**{**published, **assumed, **rates, "tune": False, **overrides})
