"""Colours and shapes, shared by the figures and the page."""

from collections import Counter

import numpy as np

from crsom.study.findings import Study

#: Each colour on a light background and on a dark one. The first six follow Okabe and Ito, and stay
#: distinct for colour-blind readers. A class is always shown by its shape or name too.
COLOURS = [
    ("#1f77c0", "#4ea3ee"),
    ("#e89a0c", "#f4b13d"),
    ("#109c76", "#35c49b"),
    ("#cc6ba5", "#e48fc2"),
    ("#d5501a", "#f47748"),
    ("#4dbbe0", "#8edcf5"),
    ("#5b44b2", "#9a86f0"),
    ("#9aa11f", "#cbd14f"),
    ("#8a2a4e", "#d2557f"),
    ("#66727f", "#9ba7b4"),
]
#: The colours of things that should recede, and of errors.
QUIET = ("#aab2bc", "#68727e")
ALARM = COLOURS[4]
#: The styles of two classes, neither of which is known to be the bad one. A style is a place in
#: `COLOURS` and one in `SHAPES`.
NEGATIVE, POSITIVE = (9, 0), (6, 1)

#: Colour scales from low to high, for a light background.
RAMPS = {
    "value": ["#f5eea6", "#b2dfa8", "#5cbfba", "#2f93bf", "#2c58a4", "#1e2768"],
    "heat": ["#fdf4e3", "#f9cd8b", "#f08f56", "#cd4a5e", "#852573", "#381455"],
    "risk": ["#f3f5f7", "#d5ecee", "#a6d9e6", "#7dbbe8", "#7f99e6"],
    "signed": ["#a85a08", "#ecb060", "#e9e9e7", "#a596dc", "#4a3399"],
}
#: The same for a dark background, where the brighter colour is the higher or the further from 0.
DARK_RAMPS = {name: stops[::-1] for name, stops in RAMPS.items()} | {
    "risk": ["#212832", "#1f3d49", "#20566b", "#2a6596", "#4266bd"],
    "signed": ["#f7c476", "#b07a30", "#39404a", "#7565c0", "#c2b6fa"],
}
#: The colours of contributions that lower a prediction, and of those that raise it.
DOWN, UP = COLOURS[1], COLOURS[6]


def _polygon(radii: list[float], corners: int, turn: float) -> np.ndarray:
    """A regular polygon, or a star if it has two `radii`, rotated by `turn` of a full circle."""
    angles = 2 * np.pi * (np.arange(corners) / corners + turn)
    return np.resize(radii, corners)[:, None] * np.column_stack([np.sin(angles), -np.cos(angles)])


# One of the four arms of a plus sign.
_ARM = np.array([[-0.42, -1.2], [0.42, -1.2], [0.42, -0.42]])
#: Markers of about equal area, with y downward. Their number is coprime to that of the colours, so
#: that 70 levels get distinct styles.
SHAPES = [
    _polygon([1.0], 24, 0),
    _polygon([1.42], 3, 0),
    _polygon([1.24], 4, 1 / 8),
    _polygon([1.3], 4, 0),
    _polygon([1.42], 3, 1 / 2),
    np.vstack([_ARM @ np.linalg.matrix_power([[0, 1], [-1, 0]], turn) for turn in range(4)]),
    _polygon([1.5, 0.72], 10, 0),
]


def styles(count: int, touching: np.ndarray | None = None) -> list[tuple[int, int]]:
    """A (colour, shape) for each of `count` levels.

    Once colours must repeat, the pairs of levels in `touching` (pairs, 2) get different ones.
    """
    pairs = np.empty((0, 2), int) if touching is None else np.vstack([touching, touching[:, ::-1]])
    chosen: list[tuple[int, int]] = []
    uses: Counter[int] = Counter()
    for level in range(count):
        near = {chosen[other][0] for other in pairs[pairs[:, 0] == level, 1] if other < level}
        colour = min(range(len(COLOURS)), key=lambda colour: (colour in near, uses[colour]))
        chosen.append((colour, (colour + uses[colour] * len(COLOURS)) % len(SHAPES)))
        uses[colour] += 1
    return chosen


def level_styles(count: int) -> list[tuple[int, int]]:
    """Styles for a column's first levels, starting with the colours that classes use least."""
    order = [6, 7, 5, 8, 3, 4, 2, 9, 0, 1]
    return [(order[colour], shape) for colour, shape in styles(min(count, 70))]


def territory_styles(study: Study) -> list[tuple[int, int]]:
    """Styles for a map's territories and, after them, for any classes that it never saw."""
    if target := study.risk_target:  # the positive class stands out, whichever comes first
        return [POSITIVE if code == target.positive else NEGATIVE for code in range(2)]
    count = len(study.class_names if study.classifies else study.territories.names)
    return styles(count, study.territories.owner[study.grid.sides])


def cluster_styles(study: Study) -> list[tuple[int, int]]:
    return styles(int(study.unit_clusters.max()) + 1, study.unit_clusters[study.grid.sides])


def class_styles(study: Study) -> list[tuple[int, int]]:
    return territory_styles(study) if study.classifies else styles(len(study.class_names))
