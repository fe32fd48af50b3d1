"""Calibrating a rig, free of Qt: the arithmetic here, and the steps that work the devices in `steps`."""
