"""A robot's map of "safe" and "dangerous", after Figure 13 of the 2015 paper.

A small round robot wanders among three obstacles. Its eight proximity sensors are the columns, and
a moment is dangerous if anything is close to its body. Run: python examples/robot.py [robot.png]
"""

import sys

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle

import crsom

# Lengths are in metres, in a square arena of side 1. Each obstacle is x, y and a radius.
OBSTACLES = np.array([[0.28, 0.3, 0.1], [0.72, 0.4, 0.08], [0.45, 0.74, 0.12]])
BODY, STRIDE, SENSOR_RANGE, DANGER = 0.035, 0.02, 0.2, 0.04
SENSOR_DEGREES = np.array([15, 45, 90, 150, -150, -90, -45, -15])


def clearance(place: np.ndarray) -> float:
    """The gap between the robot's body and the nearest wall or obstacle."""
    to_obstacles = np.linalg.norm(OBSTACLES[:, :2] - place, axis=1) - OBSTACLES[:, 2]
    return min(*place, *(1 - place), *to_obstacles) - BODY


def sense(place: np.ndarray, heading: float) -> np.ndarray:
    """Each sensor's reading: 1 when touching, falling to 0 at the end of its range."""
    angles = heading + np.radians(SENSOR_DEGREES)
    rays = np.column_stack([np.cos(angles), np.sin(angles)])
    to_walls = (((rays > 0) - place) / rays).min(axis=1)
    centres = OBSTACLES[:, :2] - place
    along = rays @ centres.T
    chord = OBSTACLES[:, 2] ** 2 - np.sum(centres**2, axis=1) + along**2
    to_obstacles = np.where((chord > 0) & (along > 0), along - np.sqrt(np.abs(chord)), np.inf)
    distances = np.minimum(to_walls, to_obstacles.min(axis=1)) - BODY
    return np.clip(1 - distances / SENSOR_RANGE, 0, 1)


def drive(moments: int, seed: int) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """The noisy readings, the labels and the (moments, 2) path of one wander."""
    rng = np.random.default_rng(seed)
    place, heading = np.array([0.5, 0.5]), rng.uniform(0, 2 * np.pi)
    path, readings = [], []
    while len(path) < moments:
        heading += rng.normal(0, 0.3)
        ahead = place + STRIDE * np.array([np.cos(heading), np.sin(heading)])
        if clearance(ahead) < 0:
            heading = rng.uniform(0, 2 * np.pi)
            continue
        place = ahead
        path.append(place)
        readings.append(sense(place, heading) + rng.normal(0, 0.02, len(SENSOR_DEGREES)))
    labels = np.array(["dangerous" if clearance(place) < DANGER else "safe" for place in path])
    columns = [f"sensor {degrees:+d}°" for degrees in SENSOR_DEGREES]
    return pd.DataFrame(readings, columns=columns), labels, np.array(path)


def draw_arena(ax: Axes, path: np.ndarray, labels: np.ndarray) -> None:
    """The obstacles and the path, with its dangerous moments marked."""
    for x, y, radius in OBSTACLES:
        ax.add_patch(Circle((x, y), radius, color="0.35"))
    ax.plot(*path.T, color="0.75", linewidth=0.6)
    ax.scatter(*path[labels == "dangerous"].T, s=5, zorder=3)
    ax.set(xlim=(0, 1), ylim=(0, 1), xticks=[], yticks=[], aspect="equal")
    ax.set_title("The held-out drive; dots are dangerous", loc="left", fontsize="medium")


def compare() -> Figure:
    """Learn from one drive, and draw another on the CRSOM and on Kohonen's map."""
    X, y, _ = drive(3000, seed=0)
    X_new, y_new, path = drive(1500, seed=1)
    figure = Figure((12, 4.4), layout="constrained")
    arena, *maps = figure.subplots(1, 3)
    draw_arena(arena, path, y_new)
    for ax, hidden in zip(maps, ["crsom", "som"], strict=True):
        model = crsom.RRBFClassifier(hidden=hidden, tune=False, random_state=0).fit(X, y)
        crsom.explore(model, X_new, y_new).plot("markers", ax=ax)
        title = f"{hidden.upper()}: held-out accuracy {model.score(X_new, y_new):.1%}"
        ax.set_title(title, loc="left", fontsize="medium")
    return figure


if __name__ == "__main__":
    out = sys.argv[1] if len(sys.argv) > 1 else "robot.png"
    compare().savefig(out, dpi=110)
    print(f"Wrote {out}")
