"""Drift detection and novelty: whether new rows are like the training rows.

A model keeps no training rows, so each test compares new rows with a summary that was made during
the fit. There are two summaries:

    profile.py      `Profile`: each column's missing values, range, histogram and level counts
    unit_counts.py  `UnitCounts`: the rows that each unit won, and their distances from it

Three things are computed from them:

    column_tests.py  which columns of a batch have drifted, and how (from the profile)
    map_drift.py     one score for how far a batch has moved on the map (from the unit counts)
    novelty.py       one score for each row (from both)

A batch reaches the column tests in these steps:

    values.py        turns each cell into one number, its monitored value
    profile.py       counts those against the fences and edges that `ranges.py` set in training
    column_tests.py  compares these `ColumnCounts` with the training rows', by `proportions.py`
    detector.py      orders the changes by importance, for `column_drift` and `predict`'s warning
    chunks.py        adds up the counts of a file that is read in chunks, for the command line

To add a drift test of columns:

1. Write it as a method of `ColumnTests`, and put it in one of the two lists in `find_changes`. The
   tests of shifts are run on a whole batch or file, and the others on each chunk too. It must share
   one family's `_FALSE_ALARM_RATE`, or be a family of its own. `predict` warns only of a broken
   column, so a test that can call one broken needs a case in `_may_be_broken`.
2. If it needs a count that `ColumnCounts` lacks, add a field there and fill it in `_count_block`.
   `Profile.fits` and `Profile.only` must cover the field. It is saved with the model, so
   `model/migrations` must supply it for older files (also in `profiles.py`), and it must reveal no
   single row's cell.
3. Add a case to tests/monitoring/test_column_drift.py, which also bounds the false alarms.

A new kind of column needs no code here. It says how it is monitored in its `Column` subclass.
"""
