import sys

from benchmarks import results
from benchmarks.decisions import ranges, rates, survival

PARTS = {"ranges": ranges, "rates": rates, "survival": survival}

if __name__ == "__main__":
    sys.exit(results.run_part("decisions", PARTS))
