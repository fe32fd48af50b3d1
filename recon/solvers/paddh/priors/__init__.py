"""Pretrained diffusion networks: finding them, loading them, and running them on tiles."""
