"""Checks of the installation and of each device, for a lab to run on first contact."""
