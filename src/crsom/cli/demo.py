"""`crsom demo`: `crsom map` on a table that scikit-learn ships."""

from sklearn import datasets

from crsom.cli.mapping import MapJob
from crsom.cli.options import Output, Roles, Testing, Training
from crsom.cli.terminal import Terminal

_TABLES = {
    "digits": (datasets.load_digits, "digit", "Handwritten digits"),
    "wine": (datasets.load_wine, "cultivar", "Italian wines"),
    "cancer": (datasets.load_breast_cancer, "diagnosis", "Breast tumours"),
    "diabetes": (lambda **how: datasets.load_diabetes(scaled=False, **how), "progress", "Diabetes"),
}


def run_demo(name: str, output: Output, terminal: Terminal) -> None:
    load, target, title = _TABLES[name]
    data = load(as_frame=True)
    labels = data.target_names[data.target] if "target_names" in data else data.target
    output.image_shape = "8x8" if "images" in data else None
    roles = Roles(target=target, task="classification" if "target_names" in data else "regression")
    frame = data.data.assign(**{target: labels})
    terminal.heading(title, f"{len(frame):,} rows, {frame.shape[1]} columns, from scikit-learn")
    MapJob(roles, Testing(), Training(), output, terminal).run(frame, title)
    terminal.fact("Next", "Open the report, then try: crsom map YOUR-TABLE.csv --target COLUMN")
