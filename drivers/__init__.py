"""Cameras, stages and lasers behind three small protocols."""
