"""Optics, solvers, measurements and files. No Qt and no devices."""
