"""Measure whatever is not stored yet, then print every stored result for the chosen tables."""

import argparse
import json
import sys
from pathlib import Path

import pandas as pd
from sklearn.utils.parallel import Parallel, delayed

from benchmarks.accuracy.cases import special_cases
from benchmarks.accuracy.measure import MODELS, PAPERS, measure
from benchmarks.accuracy.peers import PEERS, is_installed
from benchmarks.accuracy.report import print_report
from benchmarks.datasets import CATALOGUE, load_each


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    add = parser.add_argument
    models = {"nargs": "*", "choices": MODELS, "metavar": "MODEL"}
    add("--data", type=Path, required=True, help="folder of tables: see docs/datasets.md")
    add("--models", **models, default=MODELS, help=f"models to run: {', '.join(MODELS)}")
    add("--fresh", **models, default=[], help="measure these models again")
    add("--tables", nargs="+", choices=CATALOGUE, metavar="TABLE", help="only these; no cases")
    add("--out", type=Path, default=Path(__file__).with_name("out"), help="folder of results")
    add("--jobs", type=int, default=1, help="tables to run at once")
    return parser.parse_args()


def stored(out: Path, table: str, model: str) -> Path:
    return out / f"{table}.{model}.json"


def run_table(name: str, models: list[str], data: Path, out: Path) -> list[str]:
    """Store the results that one table lacks, and return a line for each model that failed."""
    if CATALOGUE[name].task == "regression":
        models = [model for model in models if model not in PAPERS]
    models = [model for model in models if not stored(out, name, model).exists()]
    failures = []
    for table in load_each([name] if models else [], data):
        for model in models:
            print(f"{name}: {model}", file=sys.stderr, flush=True)
            try:
                folds = measure(model, table)
            except Exception as error:  # one model's fault should not cost the rest of a long run
                failures.append(f"Failed: {model} on {name}: {error!r}")
                print(failures[-1], file=sys.stderr, flush=True)
            else:
                stored(out, name, model).write_text(json.dumps(folds))
    return failures


def main() -> int:
    options = parse_arguments()
    out, tables = options.out, options.tables or list(CATALOGUE)
    wanted = list(dict.fromkeys([*options.models, *options.fresh]))
    absent = [model for model in wanted if model in PEERS and not is_installed(model)]
    models = [model for model in wanted if model not in absent]

    out.mkdir(parents=True, exist_ok=True)
    for model in set(options.fresh) - set(absent):
        for name in [*tables, "cases"]:
            stored(out, name, model).unlink(missing_ok=True)
    jobs = (delayed(run_table)(name, models, options.data, out) for name in tables)
    failures = [line for lines in Parallel(options.jobs)(jobs) for line in lines]
    cases = stored(out, "cases", "crsom")
    if "crsom" in models and not options.tables and not cases.exists():
        cases.write_text(json.dumps(special_cases(options.data)))

    records = {
        (name, model): pd.DataFrame(json.loads(path.read_text())).mean(skipna=False).to_dict()
        for name in tables
        for model in MODELS
        if (path := stored(out, name, model)).exists()
    }
    if records:
        print_report(records, json.loads(cases.read_text()) if cases.exists() else [])
    for line in [*(f"Skipped {model}: it is not installed." for model in absent), *failures]:
        print(f"- {line}")
    return 1 if failures or not records else 0


if __name__ == "__main__":
    sys.exit(main())
