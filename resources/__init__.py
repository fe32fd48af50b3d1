"""The icons."""
