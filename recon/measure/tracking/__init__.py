"""Cells followed through a time-lapse, and their growth."""
