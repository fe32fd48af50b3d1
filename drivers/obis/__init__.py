"""Coherent OBIS lasers, through pyvisa."""
