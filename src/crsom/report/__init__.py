"""A fitted model and some rows, as tables, figures and an interactive page."""

from crsom.report.exploring import check_image_shape, explore
from crsom.report.report import Report, check_suffix

__all__ = ["Report", "check_image_shape", "check_suffix", "explore"]
