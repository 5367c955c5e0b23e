from benchmarks.parts import run_parts
from benchmarks.speed import chain, commands, growth, maps, network, options, page, reading

PARTS = {
    "chain": chain.chain,
    "contributions": chain.contributions,
    "online": maps.online,
    "batch": maps.batch,
    "lookup": maps.lookup,
    "threads": maps.threads,
    "fashion": network.fashion,
    "one-row": network.one_row,
    "memory": network.memory,
    "start": commands.start,
    "reading": reading.reading,
    "page": page.page,
    "growth": growth.growth,
    "tenfold": growth.tenfold,
    "options": options.options,
}

if __name__ == "__main__":
    run_parts("speed", PARTS)
