"""Print the results table by table, their summaries, and how they were measured."""

import pandas as pd

from benchmarks.accuracy import measure, peers
from benchmarks.accuracy.targets import Target, by_model, table_targets, verdicts
from benchmarks.datasets import CATALOGUE, SET_ASIDE, TUNING
from benchmarks.markdown import print_table

FIGURES = {
    "Accuracy": ("score", "classification"),
    "R²": ("score", "regression"),
    "Log loss": ("log_loss", "classification"),
    "Fit, CPU seconds": ("cpu", None),
    "Fit, wall seconds": ("wall", None),
}
MAP_FIGURES = [
    "fidelity",
    "territories",
    "classes_without_territory",
    "topographic_error",
    "trustworthiness",
    "winner_r2",
]
STEP_CAPS = "; ".join(f"{name} {steps:,}" for name, steps in peers.MOST_STEPS.items())
NOTES = f"""
## Notes

- Every figure is held-out and averaged over the same folds, on one thread. crsom's models and
  scikit-learn's have default settings, except linear (1,000 iterations; RidgeCV for regression).
- Set aside from tuning: {", ".join(SET_ASIDE)}.
- crsom is MapClassifier or MapRegressor; rrbf and srrbf are the papers' classifiers. They get raw
  tables. The others get standardised numbers, filled gaps, one-hot categories, no free text, and
  a standardised target for regression. Fit times include this preprocessing.
- svm trains on at most {measure.SVM_ROWS:,} rows. Its time includes Platt scaling's inner folds.
- SOM peers have about {peers.UNITS_PER_ROOT_ROW} √rows units, at most one a row and \
{peers.LONGEST_SIDE} a side. They train for {peers.EPOCHS} epochs,
  but at most these steps: {STEP_CAPS}. xyf's time includes starting R.
- umap is supervised UMAP with 5-NN on its two dimensions.
- Trustworthiness uses 5 neighbours among at most {measure.TRUSTWORTHINESS_ROWS:,} held-out rows.
- A mean is a dash when the model lacks one of the tables that others have."""


def print_report(records: dict[tuple[str, str], dict], cases: list[Target]) -> None:
    """Print everything, from the figures of each (table, model) and the special cases."""
    results = pd.DataFrame.from_dict(records, orient="index").rename_axis(["table", "model"])
    results = results.reindex(columns=["score", "log_loss", "cpu", "wall", *MAP_FIGURES])
    frames = {}
    for title, figure in FIGURES.items():
        frames[title] = by_model(results, *figure).filter(measure.MODELS)
        if not frames[title].empty:
            print_table(title, frames[title])
    maps = results.query("model == 'crsom'").droplevel("model")[MAP_FIGURES]
    if not maps.empty:
        print_table("The default network's map", maps)

    for group, names in {"tuning": TUNING, "set-aside": SET_ASIDE, "all": CATALOGUE}.items():
        chosen = results[results.index.isin(list(names), level="table")]
        if chosen.empty:
            continue
        parts = {title: frame.filter(names, axis="index") for title, frame in frames.items()}
        means = {
            f"{title} ({len(part)} tables)": part.mean(skipna=False)
            for title, part in parts.items()
            if not part.empty
        }
        summary = pd.DataFrame(means).T.filter(measure.MODELS)
        print_table(f"Means over {group} tables", summary, ".4f")
        if finished := len(chosen.query("model == 'crsom'")):
            title = f"Targets over {group} tables ({finished} of {len(names)})"
            print_table(title, verdicts(table_targets(chosen)), ".4f")
    if cases:
        print_table("Special cases", verdicts(cases), ".4f")
    print(NOTES)
