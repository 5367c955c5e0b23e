"""Each feature, timed beside the fastest peer in one run."""
