"""Thorlabs KDC101 controllers, over the Kinesis (APT) serial protocol."""
