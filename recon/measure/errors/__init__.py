"""From a result's error model to the standard uncertainty of what is read from its map."""
