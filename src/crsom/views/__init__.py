"""Figures and the interactive page. They draw what `analysis` found."""
