"""Cutting a map into clusters, and describing each by a rule and a name.

There are three kinds of `Clustering` (clustering.py). choosing.py picks one of the first two for a
map of reasons.

    rule_tree.py  clusters that are rules, grown by growing.py and laid on the map by zoning.py
    districts.py  regions of the map, for which approximating.py seeks a rule that comes close
    partition.py  k-means among unlabelled rows, joined where valleys.py finds no gap

A rule is built from these, in order:

    aspects.py     what can be asked of a column: its value, its weekday, its hour
    table.py       rows, as conditions read them
    conditions.py  one question about one column; candidates.py lists those that are tried
    rules.py       conditions joined by "and" and "or"

territories.py gives the regions that a drawn map names: its classes, or else its clusters.
"""
