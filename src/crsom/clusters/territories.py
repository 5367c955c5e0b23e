"""The named regions of a map: a classifier's territories, or any other map's clusters."""

from dataclasses import dataclass, replace

import numpy as np

from crsom.lattice.grid import Grid
from crsom.lattice.regions import connected_regions
from crsom.networks.kohonen import Network
from crsom.tasks import Classes, Target


@dataclass(frozen=True)
class Territories:
    """Who owns each unit."""

    names: list[str]
    #: (units,): places among `names`.
    owner: np.ndarray
    #: (units,): its connected pieces, numbered from 0. A class may own several.
    piece: np.ndarray
    #: (units,): the owner's probability; None if the owners are not classes.
    confidence: np.ndarray | None
    #: (units,): the nearest territory other than the unit's own; -1 if there is none.
    rival: np.ndarray
    #: For each class that leads nowhere, a mask of the units where it is most enriched.
    enriched_units: dict[int, np.ndarray]
    #: Whether they mean anything, and so may be drawn and named.
    claimed: bool = True

    @classmethod
    def of(cls, network: Network, target: Target | None, clusters: np.ndarray) -> "Territories":
        grid, shares = network.grid, network.unit_outputs
        if not isinstance(target, Classes) or shares is None:
            names = [f"cluster {number}" for number in range(clusters.max() + 1)]
            return cls(names, clusters, clusters, None, _rivals(grid, clusters), {})
        owner, confidence = target.decisions(shares), target.confidence(shares)
        landless = np.setdiff1d(np.arange(shares.shape[1]), owner).tolist()
        # A class is enriched beyond halfway from its usual share to its greatest.
        level = (shares.max(axis=0) + np.median(shares, axis=0)) / 2
        enriched = {code: shares[:, code] > level[code] for code in landless}
        piece, rival = connected_regions(grid, owner), _rivals(grid, owner)
        return cls(target.class_names, owner, piece, confidence, rival, enriched)

    def unclaimed(self) -> "Territories":
        """Those of a map that is no better than chance. Its units still predict their classes."""
        alone = np.zeros_like(self.owner)
        bare = replace(self, piece=alone, rival=alone - 1, enriched_units={}, claimed=False)
        return replace(bare, names=["no pattern"], owner=alone) if self.confidence is None else bare

    def rival_of(self, winners: np.ndarray) -> int:
        """The territory nearest to the one where most of these rows lie, as seen from them."""
        at_home = winners[self.owner[winners] == np.bincount(self.owner[winners]).argmax()]
        return int(np.bincount(self.rival[at_home] + 1).argmax()) - 1


def _rivals(grid: Grid, owner: np.ndarray) -> np.ndarray:
    """Each border unit's neighbour across the border, spread inland a step at a time."""
    here, there = np.concatenate([grid.sides, grid.sides[:, ::-1]]).T
    rival, border = np.full(grid.n_units, -1), owner[here] != owner[there]
    rival[here[border]] = owner[there[border]]
    return grid.filled(rival)
