"""The parts of the Windows installer."""
