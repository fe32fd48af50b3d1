"""Logic that several drivers share."""
