"""Repeat the papers' experiments: python -m benchmarks.papers --data DIR [--full]

Tables go to standard output, and figures to benchmarks/papers/out. Each model's results are kept
there too, and are used again until --refresh names them.
"""

import argparse
import warnings
from pathlib import Path

from sklearn.exceptions import ConvergenceWarning

import crsom
from benchmarks.papers import rrbf_2015, srrbf_2019
from benchmarks.papers.run import PARTS, Run

PAPERS = {"2015": rrbf_2015, "2019": srrbf_2019}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.papers", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public tables")
    parser.add_argument("--full", action="store_true", help="all the runs, folds and rows")
    parser.add_argument("--paper", choices=PAPERS, help="only this paper")
    parser.add_argument(
        "--refresh", nargs="+", default=[], choices=[*PARTS, "all"], help="measure these again"
    )
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "out")
    options = parser.parse_args()
    # The deep baselines stop at a set number of epochs, and images have constant pixels.
    warnings.simplefilter("ignore", ConvergenceWarning)
    warnings.simplefilter("ignore", crsom.DataWarning)
    folder = options.out / ("full" if options.full else "quick")
    refreshed = PARTS if "all" in options.refresh else options.refresh
    run = Run(options.data, folder, options.full, refreshed)
    for year in [options.paper] if options.paper else PAPERS:
        PAPERS[year].repeat(run)
    print(f"\nFigures are in {folder}.")
    if run.reused:
        print(f"Kept from an earlier run (see --refresh): {', '.join(sorted(run.reused))}.")


if __name__ == "__main__":
    main()
