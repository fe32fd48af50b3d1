"""Commands that work with the devices and their rig profile."""
