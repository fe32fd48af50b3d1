"""Cells, lenses and plateaus in the window: on the map, in a table, in plots and over time."""
