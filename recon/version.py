"""The release number, stored with every result."""

__version__ = "0.1.0"
