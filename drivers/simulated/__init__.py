"""A simulated microscope. Its optics share no code with the solvers', so tests can take it as the truth."""

from drivers.simulated.bench import Bench, simulate_capture, true_thickness_m
from drivers.simulated.samples import TARGET_PERIOD_PX

__all__ = ["TARGET_PERIOD_PX", "Bench", "simulate_capture", "true_thickness_m"]
