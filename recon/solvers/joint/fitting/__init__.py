"""Descent on one thickness map, from a start that is already on the right fringe."""
