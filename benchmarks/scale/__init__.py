"""Beyond one labelled table in memory: few labels, streams, large tables and a cluster."""
