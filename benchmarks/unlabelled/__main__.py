from benchmarks.parts import run_parts
from benchmarks.unlabelled import clusters

PARTS = {"steadiness": clusters.steadiness, "groups": clusters.groups}

if __name__ == "__main__":
    run_parts("unlabelled", PARTS)
