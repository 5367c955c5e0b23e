from benchmarks.parts import run_parts
from benchmarks.scale import large, streams

PARTS = {
    "chunks": streams.chunks,
    "streams": streams.streams,
    "long": large.long_tables,
    "memory-map": large.memory_map,
    "cluster": large.cluster,
}

if __name__ == "__main__":
    run_parts("scale", PARTS)
