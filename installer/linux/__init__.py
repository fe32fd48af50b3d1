"""The parts of the Linux bundle."""
