"""Whether new rows are like the training rows: column profiles, drift tests and novelty."""
