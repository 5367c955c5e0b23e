"""Figures and the interactive page, which draw what a study has found."""
