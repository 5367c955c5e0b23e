"""What training returns, and an estimator stores: all that is needed to place and predict rows."""

from collections.abc import Callable
from dataclasses import field, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from crsom.clusters.clustering import Clustering
from crsom.clusters.districts import Districts
from crsom.clusters.partition import Partition
from crsom.clusters.rule_tree import RuleTree
from crsom.clusters.table import RuleTable
from crsom.data.blocks import map_features
from crsom.data.encoding import Encoding
from crsom.data.rows import Rows
from crsom.data.weighting import Weighting
from crsom.explain.choices import Choices
from crsom.explain.explainer import Explainer, Query
from crsom.explain.reason_sample import ReasonSample
from crsom.explain.sampling import SamplingExplainer
from crsom.lattice.search import Placement
from crsom.monitoring.detector import DriftDetector
from crsom.monitoring.profile import Profile
from crsom.monitoring.unit_counts import UnitCounts
from crsom.networks.kohonen import Network
from crsom.predictors.spread import Spread
from crsom.runtime.deferred import deferrable
from crsom.runtime.records import record
from crsom.runtime.threads import serial_blas
from crsom.runtime.training_log import History
from crsom.tasks import Target

# A network that is explained by sampling gets its clusters from this many synthetic rows.
_SYNTHETIC_ROWS = 400
# A sample must have this many rows to be clustered, or a quarter of a smaller table's.
_FEWEST_SAMPLED = 250


@deferrable("unit_counts", "profile", "explainer", "related", "choices")
@record(
    "encoding network target history unit_counts profile explainer importances clustering "
    "n_clusters fitted_with related choices spread"
)
class Model:
    """A fitted model. It never changes: more training returns a new one.

    It holds the learned state, and runs rows through its network. `queries.py` computes the other
    results for rows, and `fitting/summaries.py` fills in the summaries of the training rows.
    Those would be much of a quick fit's time, so it may defer them until they are first read.
    """

    encoding: Encoding
    network: Network
    #: None for a map without labels.
    target: Target | None = None
    history: History = field(default_factory=dict)
    #: Where the training rows landed, for each of the network's maps.
    unit_counts: list[UnitCounts] = field(default_factory=list)
    #: What the columns were like in training. It is None only while a model is being fitted.
    profile: Profile | None = None
    #: None if the model cannot give contributions.
    explainer: Explainer | None = None
    #: (columns,): each column's share of the mean absolute contributions.
    importances: np.ndarray | None = None
    clustering: Clustering | None = None
    #: How many clusters the user asked for, or None to choose that automatically.
    n_clusters: int | None = None
    #: The keywords of `fit`, such as "groups", with which a copy of the model must be fitted too.
    fitted_with: list[str] = field(default_factory=list)
    #: The positions of each set of columns that say nearly the same.
    related: list[list[int]] = field(default_factory=list)
    #: The values that a counterfactual may give the columns.
    choices: list[Choices] = field(default_factory=list)
    #: What gives a regressor its prediction intervals, if it has them.
    spread: Spread | None = None
    #: The features of some training rows, in which a map without labels finds its clusters when
    #: they are needed. No file or pickle holds them.
    sample: np.ndarray | None = field(default=None, compare=False, repr=False)

    def __getstate__(self) -> dict[str, Any]:
        model = self if self.sample is None else self.completed
        return {each.name: getattr(model, each.name) for each in fields(self)} | {"sample": None}

    @property
    def counts(self) -> UnitCounts:
        """The unit counts of the map that the network shows."""
        return self.unit_counts[self.network.depth]

    def noting(self, weighting: Weighting, groups: Any, earlier: "Model | None" = None) -> Self:
        """Record what this model, and any `earlier` one that it continues, was fitted with."""
        keywords = weighting.keywords + ["groups"] * (groups is not None)
        return replace(self, fitted_with=sorted({*keywords, *(earlier or self).fitted_with}))

    @property
    def has_sample(self) -> bool:
        """Whether `sample` can stand for the training rows. A loaded model collects it anew."""
        fewest = min(_FEWEST_SAMPLED, self.counts.hits.sum() / 4)
        return self.sample is not None and len(self.sample) >= fewest

    def over_blocks(self, X: Any, compute: Callable[[np.ndarray], Any], n_jobs: int | None) -> Any:
        """Apply `compute` to the features of each block of rows, and concatenate the results."""
        return self.over_rows(X, lambda features, _: compute(features), n_jobs)

    def over_rows(self, X: Any, compute: Callable[..., Any], n_jobs: int | None) -> Any:
        """Do as `over_blocks` does, but also give `compute` each block's `Rows`."""
        network = self.network

        def of_block(features: np.ndarray, rows: Rows | None) -> Any:
            return compute(network.inputs(features, rows), rows)

        return map_features(self.encoding, X, of_block, n_jobs, network.grid.n_units // 2)

    def over_points(self, X: Any, compute: Callable[..., Any], n_jobs: int | None) -> Any:
        """Apply `compute` to each block's points in the prototypes' space, and its barred units."""
        embed = self.network.embed
        return self.over_rows(
            X, lambda features, rows: compute(embed(features), self.barred(rows)), n_jobs
        )

    def barred(self, rows: Rows | None) -> np.ndarray | None:
        """(n, units): the units outside each row's district, if clusters are defined by rules."""
        if rows is None or not isinstance(self.clustering, RuleTree):
            return None
        return self.clustering.barred(RuleTable(self.encoding.schema, [rows]))

    def outputs(self, X: Any, n_jobs: int | None = None) -> np.ndarray:
        """Return each row's class probabilities or predicted values, of shape (n, outputs)."""
        return self.over_blocks(X, self.network.outputs, n_jobs)

    def locate(self, X: Any, n_jobs: int | None = None) -> Placement:
        """Return where each row lands on the map."""
        return Placement(*self.over_points(X, self.network.place, n_jobs))

    @cached_property
    def completed(self) -> Self:
        """This model with its importances and clusters, which a quick fit leaves until needed."""
        encoding, network, target = self.encoding, self.network, self.target
        grid, hits, explainer = network.grid, self.counts.hits, self.explainer
        importances, clustering = self.importances, self.clustering
        if not clustering and target and isinstance(explainer, SamplingExplainer):
            features = explainer.synthetic_rows(encoding, _SYNTHETIC_ROWS)
            weights = np.ones(len(features))
            sample = ReasonSample.of(explainer, network, encoding, target, features, weights)
            importances, clustering = sample.importances, Districts.of_reasons(grid, sample, hits)
            clustering = clustering.measured(grid, sample, self.n_clusters, hits)
        is_stale = isinstance(clustering, Partition) and clustering.requested != self.n_clusters
        if self.has_sample and (is_stale or not clustering):
            assert self.sample is not None
            with serial_blas:
                clustering = Partition.of(network, encoding, self.sample, self.n_clusters)
        elif is_stale or not clustering:  # Without rows, only the prototypes can be clustered.
            districts = Districts.of_prototypes(grid, network.prototypes, hits)
            clustering = replace(
                districts, natural=getattr(clustering, "natural", districts.natural)
            )
        clustering = clustering.cut(grid, self.n_clusters, hits)
        return replace(self, importances=importances, clustering=clustering)

    @cached_property
    def detector(self) -> DriftDetector:
        """What tests new rows' columns for drift."""
        assert self.profile
        return DriftDetector(self.encoding, self.profile, self.importances)

    def check(self) -> None:
        """Raise unless the parts fit one another. Kernels do not check bounds, so loading does."""
        encoding, network = self.encoding, self.network
        n_outputs = self.target.n_outputs if self.target else 0
        shapes = {name: weights.shape for name, weights in network.weights.items()}
        units, colours, clustering = network.grid.n_units, network.unit_outputs, self.clustering
        fits = {
            "weights": shapes == network.shapes(encoding.width, n_outputs),
            "target": (0 if colours is None else colours.size) == units * n_outputs,
            "intervals": not self.spread or self.spread.fits(encoding.width, n_outputs),
            "hits": self.counts.fits(units),
            "profile": not self.profile or self.profile.fits(encoding.schema),
            "clusters": not clustering or clustering.unit_clusters.shape == (units,),
            "centres": not isinstance(clustering, Partition) or clustering.fits(encoding.width),
        }
        if misfits := [part for part in fits if not fits[part]]:
            raise ValueError(f"its map does not fit its {misfits[0]}")
        if explainer := self.explainer:  # A damaged one fails safely, so it is tried on one row.
            row, first = np.zeros((1, encoding.width), np.float32), np.zeros(1, np.intp)
            with np.errstate(all="ignore"):
                outputs = network.outputs(row)
                explainer.contributions(Query(network, encoding, row, outputs, first, rough=True))
