"""Cutting a map into clusters, and describing each by a rule and a name."""
