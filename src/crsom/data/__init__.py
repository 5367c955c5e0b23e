"""A table's rows as models read them: blocks, features, folds and Dask partitions."""
