import sys

from benchmarks import results
from benchmarks.reasons import (
    bystanders,
    clusters,
    contributions,
    counterfactuals,
    foreign,
    kinds,
    monotone,
    steadiness,
)

PARTS = {
    "kinds": kinds,
    "clusters": clusters,
    "contributions": contributions,
    "bystanders": bystanders,
    "steadiness": steadiness,
    "foreign": foreign,
    "counterfactuals": counterfactuals,
    "monotone": monotone,
}

if __name__ == "__main__":
    sys.exit(results.run_part("reasons", PARTS))
