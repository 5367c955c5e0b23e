import sys

from benchmarks import results
from benchmarks.verdicts import chance, intervals, suspects

PARTS = {"chance": chance, "intervals": intervals, "suspects": suspects}

if __name__ == "__main__":
    sys.exit(results.run_part("verdicts", PARTS))
