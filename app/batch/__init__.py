"""Reconstruct many holograms in one run, on this machine's GPUs or on a cluster."""
