from benchmarks.parts import run_parts
from benchmarks.production import drift, novelty, serving

PARTS = {
    "novelty": novelty.novelty,
    "false-alarms": drift.false_alarms,
    "faults": drift.faults,
    "broken": drift.broken,
    "serving": serving.serving,
}

if __name__ == "__main__":
    run_parts("production", PARTS)
