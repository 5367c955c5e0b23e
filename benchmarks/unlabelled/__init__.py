"""The map without labels: its clusters beside k-means', and its imputation beside KNNImputer's."""
