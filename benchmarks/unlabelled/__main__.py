from benchmarks.parts import run_parts
from benchmarks.unlabelled import clusters, gaps

PARTS = {"steadiness": clusters.steadiness, "groups": clusters.groups, "gaps": gaps.gaps}

if __name__ == "__main__":
    run_parts("unlabelled", PARTS)
