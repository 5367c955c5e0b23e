"""Learning from a stream of chunks, which is what `partial_fit` does after its first call.

replay.py        trains the default network on a chunk, mixed with the latest earlier rows
growth.py        extends the encoding, when a chunk has new levels or new ranges
resizing.py      adapts a trained network to that larger encoding
target_shift.py  follows a regression target whose mean or scale moves
summaries.py     adds a chunk to the unit counts and the profile, in which earlier rows fade
"""
