"""The fits behind the table of a lens array."""
