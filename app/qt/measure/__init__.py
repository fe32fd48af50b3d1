"""Measuring and exporting in the window. The numbers all come from `recon.measure`."""

from app.qt.measure.panel import MeasurePanel

__all__ = ["MeasurePanel"]
