"""Building blocks that every panel shares."""
