"""One model and some rows: every finding of a report, as numbers and as sentences."""
