"""Thorlabs' one-channel motor controllers, over the Kinesis (APT) serial protocol."""
